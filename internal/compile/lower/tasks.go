package lower

import (
	"fmt"
	"slices"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

var taskOps = []string{"async.execute", "async.func"}

// prepareTasks lets a coroutine suspend or fail inside a loop or a branch, which must be broken into blocks for that.
func prepareTasks(u *stage.Unit) error {
	carryTokens(u)
	var tasks []mlir.Op
	for _, op := range u.Module.Named("cf.assert", "async.await", "async.await_all") {
		if task := op.Enclosing(taskOps...); op.Parent().Dialect() == "scf" && !task.IsNull() && !slices.Contains(tasks, task) {
			tasks = append(tasks, task)
		}
	}
	for _, task := range tasks {
		if task.Is("async.execute") {
			task = moveToFunction(u, task)
		}
		if err := breakUp(task); err != nil {
			return err
		}
	}
	return nil
}

// carryTokens passes tokens, values and groups through loops and branches as pointers that each hold one reference. MLIR
// neither counts references nor converts those types there.
func carryTokens(u *stage.Unit) {
	u.Module.Context().LoadDialect("llvm")
	pointer := u.Module.Context().Type("!llvm.ptr")
	receive := func(values []mlir.Value) {
		for _, v := range values {
			if t := v.Type(); t.Dialect() == "async" {
				retype(v, pointer, func(before mlir.Op) mlir.Value { return reinterpret(before, v, t) })
			}
		}
	}
	for _, op := range inDialects(u, "scf") {
		if op.Is("scf.parallel", "scf.reduce", "scf.reduce.return") {
			continue
		}
		for i, v := range op.Operands() {
			if v.Type().Dialect() == "async" {
				op.Splice("async.runtime.add_ref %in0 {count = 1 : i64} : "+v.Type().String(), v)
				op.SetOperand(i, reinterpret(op, v, pointer))
			}
		}
		receive(op.Results())
		for _, region := range op.Regions() {
			if entry := region.Entry(); !entry.IsNull() {
				receive(entry.Args())
			}
		}
	}
}

// moveToFunction moves the work of an async.execute, which must stay one block, to an async.func that it calls and awaits.
func moveToFunction(u *stage.Unit, task mlir.Op) mlir.Op {
	ops, yield := task.Body().Ops(), task.Body().Terminator()
	captures, results := stage.Captures(ops...), mlir.TypesOf(task.Results())
	name, params := u.FreshName("mlirjit.coroutine"), mlir.TypesOf(captures)
	function := u.Define(name, task, func() string {
		return fmt.Sprintf("async.func private @%s(%s) -> (%s) { async.return }", name, mlir.Params("%a", params), mlir.TypeList(results))
	})
	end := function.Body().Terminator()
	end.SetOperands(yield.Operands()...)
	for _, op := range ops[:len(ops)-1] {
		op.MoveBefore(end)
	}
	for i, v := range captures {
		for _, use := range v.Uses() {
			if function.Contains(use.Op) {
				use.Op.SetOperand(use.Index, function.Body().Args()[i])
			}
		}
	}
	call := yield.Insert("async.call", captures, results...)
	call.SetAttr("callee", task.Context().Attr("@"+name))
	yield.Insert("async.await", call.Results()[:1])
	for i, v := range yield.Operands() {
		yield.SetOperand(i, yield.Convert("async.await", call.Result(1+i), v.Type()))
	}
	return function
}

// breakUp turns the structured control flow of an async.func into branches, but for that of the tasks in it.
func breakUp(function mlir.Op) error {
	for _, task := range function.Named("async.execute") {
		if task.Enclosing(taskOps...) != function {
			continue
		}
		shelf := task.Clone()
		shelf.Regions()[0].TakeBody(task.Regions()[0])
		defer func() {
			task.Regions()[0].TakeBody(shelf.Regions()[0])
			shelf.Erase()
		}()
	}
	return function.RunPasses("convert-scf-to-cf", false)
}
