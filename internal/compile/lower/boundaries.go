package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// This file tells bufferization what it cannot see for itself, where tensors meet libraries, buffers, threads and
// function values.

// markReaders says that a library only reads a tensor that it prints or takes unranked. Bufferization would assume a
// write, and cannot copy an unranked tensor that is needed again.
func markReaders(u *stage.Unit) {
	const access = "bufferization.access"
	for _, f := range u.Module.Body().Ops() {
		if !f.Is("func.func") || !f.Body().IsNull() {
			continue
		}
		params, _ := f.Attr("function_type").Type().Signature()
		given := f.Attr("arg_attrs").Elements()
		for i, t := range params {
			if t.IsTensor() && (isPrinter(f.Symbol()) || !t.IsRanked()) && (given == nil || given[i].Get(access).IsNull()) {
				f.SetArgAttr(i, access, f.Context().StringAttr("read"))
			}
		}
	}
}

// snapshotBuffers copies each buffer that becomes a tensor without `restrict`, which bufferization demands.
func snapshotBuffers(u *stage.Unit) {
	if !u.Has("bufferization.to_tensor") {
		return
	}
	for _, op := range u.Module.Named("bufferization.to_tensor") {
		tensor := op.Result(0)
		if op.HasAttr("restrict") {
			continue
		}
		op.Mark("restrict")
		if !isDense(tensor.Type()) {
			continue
		}
		uses := tensor.Uses()
		snapshot := copyTensor(op.Next(), tensor)
		for _, use := range uses {
			if !use.Op.Is("bufferization.dealloc_tensor") {
				use.Op.SetOperand(use.Index, snapshot)
			}
		}
	}
}

// separateResults copies a called function's result that may be a constant, or is a view of an earlier result.
// Bufferization lets the caller update any result in place.
func separateResults(u *stage.Unit) {
	if !u.Has("func.call") {
		return
	}
	called := map[string]bool{}
	for _, call := range u.Module.Named("func.call") {
		called[call.Attr("callee").Text()] = true
	}
	for _, end := range u.Module.Named("func.return") {
		seen := map[mlir.Value]bool{}
		for i, v := range end.Operands() {
			if !isDense(v.Type()) || !called[end.Parent().Symbol()] {
				continue
			}
			whole := v
			for whole.Def().Is(tensorViewOps...) {
				whole = whole.Def().Operand(0)
			}
			if seen[whole] || mayBeConstant(u, whole, map[mlir.Value]bool{}) {
				end.SetOperand(i, copyTensor(end, v))
			}
			seen[whole] = true
		}
	}
}

var tensorViewOps = []string{"tensor.cast", "tensor.extract_slice", "tensor.collapse_shape", "tensor.expand_shape", "tensor.reshape"}

// mayBeConstant reports whether a tensor may lie in read-only memory.
func mayBeConstant(u *stage.Unit, v mlir.Value, seen map[mlir.Value]bool) bool {
	def := v.Def()
	if seen[v] || def.IsNull() || !v.Type().IsTensor() {
		return false
	}
	seen[v] = true
	var sources []mlir.Value
	switch {
	case def.Is("arith.constant", "ml_program.global_load"):
		return true
	case def.Is(tensorViewOps...), def.Is("arith.select"):
		sources = def.Operands()
	case def.Is("func.call"):
		// What linalg makes is never the callee's argument as it came.
		returns := u.Symbol(def.Attr("callee").Text()).Named("func.return")
		if slices.ContainsFunc(returns, func(end mlir.Op) bool {
			made := end.Operand(v.Index()).Def()
			return made.IsNull() || made.Dialect() != "linalg"
		}) {
			sources = def.Operands()
		}
	case def.Dialect() == "scf":
		sources = def.Operands()
		for _, region := range def.Regions() {
			for _, block := range region.Blocks() {
				sources = append(sources, block.Terminator().Operands()...)
			}
		}
	}
	return slices.ContainsFunc(sources, func(source mlir.Value) bool { return mayBeConstant(u, source, seen) })
}

func isDense(t mlir.Type) bool { return t.IsTensor() && t.IsRanked() && t.Encoding().IsNull() }

func copyTensor(before mlir.Op, tensor mlir.Value) mlir.Value {
	return before.Splice(fmt.Sprintf("%%copy = bufferization.alloc_tensor() copy(%%in0) : %s\nreturn %%copy : %[1]s", tensor.Type()), tensor)[0]
}

// concurrentOps run their bodies many times at once, or beside the code that follows them. Bufferization knows that of
// scf.forall alone.
var concurrentOps = []string{"scf.parallel", "async.execute", "omp.parallel", "omp.loop_nest", "omp.task"}

// sharedTensor marks a to_tensor that shareTensors made.
const sharedTensor = "mlirjit.shared"

func sharesTensors(u *stage.Unit) bool { return u.Has(concurrentOps...) && hasTensors(u) }

// shareTensors makes the tensors that a concurrent body uses from outside read-only, so that it updates copies.
func shareTensors(u *stage.Unit) error {
	for _, op := range u.Module.Named(concurrentOps...) {
		place := op
		for place.Parent().Is("omp.wsloop", "omp.simd", "omp.distribute", "omp.taskloop") {
			place = place.Parent()
		}
		for _, tensor := range stage.Captures(op) {
			t := tensor.Type()
			if !isDense(t) || tensor.Def().Is("arith.constant") {
				continue
			}
			uses, source := tensor.Uses(), tensor
			outside := func(use mlir.Use) bool { return !op.Contains(use.Op) }
			if op.Is("async.execute", "omp.task") && slices.ContainsFunc(uses, outside) {
				// What follows may update the tensor's buffer while the task still reads it.
				source = copyTensor(place, tensor)
			}
			shared := place.Splice(fmt.Sprintf(`%%buffer = bufferization.to_buffer %%in0 read_only : %s to %s
				%%shared = bufferization.to_tensor %%buffer restrict {%[3]s} : %[2]s to %[1]s
				return %%shared : %[1]s`, t, "memref"+strings.TrimPrefix(t.String(), "tensor"), sharedTensor), source)[0]
			for _, use := range slices.DeleteFunc(uses, outside) {
				use.Op.SetOperand(use.Index, shared)
			}
		}
	}
	return nil
}

func takesTensors(function mlir.Type) bool {
	return slices.ContainsFunc(slices.Concat(function.Signature()), mlir.Type.IsTensor)
}

func hasTensorFunctionValues(u *stage.Unit) bool {
	return anyOp(u, "func.constant", func(op mlir.Op) bool { return takesTensors(op.Result(0).Type()) })
}

// numberFunctions replaces each value that is a function of tensors by a number, and each call of one by a choice among
// direct calls.
func numberFunctions(u *stage.Unit) error {
	ctx := u.Module.Context()
	ctx.LoadDialect("llvm")
	targets := map[mlir.Type][]string{}
	for _, op := range u.Module.Named("func.constant") {
		t, name := op.Result(0).Type(), op.Attr("value").String()
		if !takesTensors(t) {
			continue
		}
		if !slices.Contains(targets[t], name) {
			targets[t] = append(targets[t], name)
		}
		pointer := op.Splice(fmt.Sprintf("%%n = arith.constant %d : i64\n%%p = llvm.inttoptr %%n : i64 to !llvm.ptr\nreturn %%p : !llvm.ptr",
			slices.Index(targets[t], name)))[0]
		op.ReplaceWith(reinterpret(op, pointer, t))
	}
	for _, op := range u.Module.Named("func.call_indirect") {
		t := op.Operand(0).Type()
		if targets[t] == nil {
			continue
		}
		args := strings.TrimPrefix(strings.TrimPrefix(mlir.Names("%in", len(op.Operands())), "%in0"), ", ")
		var define, results, arrow string
		if n := len(op.Results()); n > 0 {
			types := mlir.TypeList(mlir.TypesOf(op.Results()))
			define, results, arrow = mlir.Names("%r", n)+" = ", mlir.Names("%r", n)+" : "+types, " -> "+types
		}
		var choices strings.Builder
		for i, name := range targets[t] {
			label := fmt.Sprint("case ", i)
			if i == len(targets[t])-1 {
				label = "default"
			}
			fmt.Fprintf(&choices, "%s {\n%sfunc.call %s(%s) : %s\nscf.yield %s\n}\n", label, define, name, args, t, results)
		}
		op.SetOperand(0, reinterpret(op, op.Operand(0), ctx.Type("!llvm.ptr")))
		op.Rewrite(fmt.Sprintf(`%%n = llvm.ptrtoint %%in0 : !llvm.ptr to i64
			%%which = arith.index_cast %%n : i64 to index
			%sscf.index_switch %%which%s
			%sreturn %s`, define, arrow, &choices, results))
	}
	return nil
}

// hideComputedSizes keeps bufferization from asking a linalg.generic for a dynamic size of its result that no loop runs
// along. MLIR puts the loops' lengths into the subscript, and so takes the 0 of a kept unit dimension for the size. Behind a
// cast, the size is read from the buffer.
func hideComputedSizes(u *stage.Unit) {
	for _, op := range u.Module.Named("linalg.generic") {
		results, maps := op.Results(), op.Attr("indexing_maps").Elements()
		for i, result := range results {
			t := result.Type()
			for position, dim := range maps[len(maps)-len(results)+i].Dims() {
				if dim < 0 && t.Shape()[position] == mlir.Dynamic {
					op.Context().LoadDialect("tensor")
					retype(result, t, func(before mlir.Op) mlir.Value { return before.Convert("tensor.cast", result, t) })
					break
				}
			}
		}
	}
}
