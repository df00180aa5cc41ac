package lower

import (
	"slices"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// MLIR's deallocation pipeline refuses a program that frees anything itself, and copies each memref that a function
// returns but did not allocate. So we free only the temporaries that bufferization makes, and change nothing else.

// programsBuffer marks an allocation that was there before bufferization.
const programsBuffer = "mlirjit.programs"

func markProgramsBuffers(u *stage.Unit) {
	for _, op := range u.Module.Named("memref.alloc") {
		op.Mark(programsBuffer)
	}
}

func unmarkProgramsBuffers(u *stage.Unit) {
	for _, op := range u.Module.Named("memref.alloc") {
		op.RemoveAttr(programsBuffer)
	}
}

// claimBuffers runs before bufferization. It marks the program's own buffers, and drops the program's frees of dense
// tensors: those were written for one particular bufferization, and ours may share or fold what that one copied.
func claimBuffers(u *stage.Unit) error {
	markProgramsBuffers(u)
	markReaders(u)
	snapshotBuffers(u)
	separateResults(u)
	densifyPads(u)
	hideComputedSizes(u)
	freeSparseTensors(u)
	// Then a tensor may be the program's own buffer, and only dropFrees can tell.
	if anyOp(u, "bufferization.to_tensor", func(op mlir.Op) bool { return !op.HasAttr(sharedTensor) }) {
		return nil
	}
	for _, op := range u.Module.Named("bufferization.dealloc_tensor", "memref.dealloc") {
		freed := op.Operand(0)
		for freed.Def().Is("memref.cast") {
			freed = freed.Def().Operand(0)
		}
		if freed.Def().Is("bufferization.to_buffer") {
			freed = freed.Def().Operand(0)
		}
		if freed.Type().IsTensor() && !isSparse(freed.Type()) {
			op.Erase()
		}
	}
	return nil
}

// freeBuffers runs after bufferization, and frees each temporary once.
func freeBuffers(u *stage.Unit) error {
	functions := slices.DeleteFunc(onHost(u.Module.Named(functionOps...)), func(f mlir.Op) bool { return f.Body().IsNull() })
	plain := slices.DeleteFunc(slices.Clone(functions), func(f mlir.Op) bool { return !f.Is("func.func") })
	o := newOwnership(u)
	o.summarize(plain)
	if u.Has("memref.dealloc") && o.dropFrees(plain) {
		o.summarize(plain)
	}

	// Everything is decided before anything is changed, since a free looks like the program's own.
	var frees []func()
	for _, f := range functions {
		var tracked []buffer
		for _, b := range o.buffers(f) {
			a := o.follow(b.value)
			if !b.ours() || a.taken() || b.alwaysOurs() && o.isAlwaysReturned(f, b, a) {
				continue
			}
			waits, finished := backgroundUses(b.value, a.users)
			last := lastUse(b.value, slices.Concat(a.users, waits))
			switch task := lastTask(b.value, a.users); {
			case b.alwaysOurs() && !task.IsNull():
				frees = append(frees, func() { task.Body().Terminator().Insert("memref.dealloc", []mlir.Value{b.value}) })
			case !finished:
			case b.alwaysOurs() && !last.IsNull():
				frees = append(frees, func() { last.Next().Insert("memref.dealloc", []mlir.Value{b.value}) })
			case waits == nil:
				tracked = append(tracked, b)
			}
		}
		frees = append(frees, func() { trackBuffers(u, tracked) })
	}
	u.Module.Context().LoadDialect("memref")
	for _, free := range frees {
		free()
	}
	unmarkProgramsBuffers(u)
	return nil
}

// dropFrees erases the program's frees that can only reach our temporaries and constants, and reports whether it found any.
func (o *ownership) dropFrees(functions []mlir.Op) (dropped bool) {
	needed := map[mlir.Op]bool{}
	for _, f := range functions {
		buffers := o.buffers(f)
		for _, param := range f.Body().Args() {
			if param.Type().IsMemRef() {
				buffers = append(buffers, buffer{param, origins{program: true}})
			}
		}
		for _, b := range buffers {
			a := o.follow(b.value)
			for _, free := range a.frees {
				needed[free] = needed[free] || b.program || a.kept
			}
		}
	}
	for free, isNeeded := range needed {
		if !isNeeded {
			free.Erase()
			dropped = true
		}
	}
	return dropped
}

// isAlwaysReturned reports whether f hands b to its caller on every path.
func (o *ownership) isAlwaysReturned(f mlir.Op, b buffer, a aliases) bool {
	return b.value.Block() == f.Body() && f.Body().Terminator().Is("func.return") && slices.ContainsFunc(a.returned, func(j int) bool {
		result := o.functions[f].results[j]
		return result.temporaries == 1 && result.params == nil && !result.global && !result.program
	})
}

// lastUse returns the op in the buffer's own block after which it is dead, or null if it may live beyond that block.
func lastUse(buffer mlir.Value, users []mlir.Op) mlir.Op {
	block, last := buffer.Block(), buffer.Def()
	for _, user := range users {
		holder := block.Holder(user)
		if holder.IsNull() || holder.Next().IsNull() {
			return mlir.Op{}
		}
		if last.IsBefore(holder) {
			last = holder
		}
	}
	return last
}

// lastTask returns the async.execute that uses a buffer last, if nothing else may use it at the same time.
func lastTask(buffer mlir.Value, users []mlir.Op) mlir.Op {
	task := lastUse(buffer, users)
	if !task.Is("async.execute") {
		return mlir.Op{}
	}
	for _, user := range users {
		for op := user; !op.Contains(buffer.Def()); op = op.Parent() {
			if op != task && (op.Is("omp.task") || slices.ContainsFunc(op.Results(), isToken)) {
				return mlir.Op{}
			}
		}
	}
	return task
}

// backgroundUses returns the ops that wait for the tasks and device operations which use a buffer, and whether each of
// those is waited for.
func backgroundUses(buffer mlir.Value, users []mlir.Op) (waits []mlir.Op, finished bool) {
	for _, user := range users {
		for op := user; !op.Contains(buffer.Def()) || op == buffer.Def(); op = op.Parent() {
			if op.Is("omp.task") {
				return nil, false
			}
			if !slices.ContainsFunc(op.Results(), isToken) {
				continue
			}
			found := findWaits(op, map[mlir.Op]bool{})
			if found == nil {
				return nil, false
			}
			waits = append(waits, found...)
		}
	}
	return waits, true
}

func isToken(v mlir.Value) bool { return isOneOf(v.Type().Dialect(), "async", "gpu") }

// findWaits returns the ops that block until op has finished.
func findWaits(op mlir.Op, seen map[mlir.Op]bool) (waits []mlir.Op) {
	tokens := slices.DeleteFunc(op.Results(), func(v mlir.Value) bool { return !isToken(v) })
	if op.Is("async.add_to_group") {
		tokens = op.Operands()[1:]
	}
	for _, token := range tokens {
		for _, use := range token.Uses() {
			user := use.Op
			switch {
			case seen[user], user.Is("async.add_to_group") && use.Index == 1:
			case user.Is("async.await", "async.await_all", "async.runtime.await"), user.Is("gpu.wait") && len(user.Results()) == 0:
				waits = append(waits, user)
			case user.Is("async.execute", "async.add_to_group"), user.Dialect() == "gpu":
				seen[user] = true
				waits = append(waits, findWaits(user, seen)...)
			}
		}
	}
	return waits
}
