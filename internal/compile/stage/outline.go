package stage

import (
	"fmt"
	"slices"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
)

// ParallelPrefix starts the name of a private function whose first parameters are (begin, end, cost: index) and which
// returns nothing. The code generator turns each call f(0, n, cost, rest...) into a call of the engine that covers
// [0, n) with calls of f on the module's threads. The cost estimates the CPU cycles of one index.
const ParallelPrefix = "mlirjit.parallel."

// Captures returns the values that the ops, or any op in them, use and that are defined outside them.
func Captures(ops ...mlir.Op) []mlir.Value {
	var inner []mlir.Op
	for _, op := range ops {
		inner = append(inner, op.All()...)
	}
	inside := map[mlir.Op]bool{}
	for _, op := range inner {
		inside[op] = true
	}
	var captures []mlir.Value
	seen := map[mlir.Value]bool{}
	for _, op := range inner {
		for _, v := range op.Operands() {
			if !seen[v] && !inside[v.Def()] && !inside[v.Block().Parent()] {
				captures = append(captures, v)
			}
			seen[v] = true
		}
	}
	return captures
}

// Parallelize runs loop on the module's threads. The loop is an scf.for from 0 by 1 with no results, whose iterations
// are independent; cost is an index that estimates the CPU cycles of one.
func (u *Unit) Parallelize(loop mlir.Op, cost mlir.Value) {
	bounds := loop.Operands()[:2]
	var constants, passed []mlir.Value
	for _, v := range Captures(loop) {
		if v.Def().Is("arith.constant", "index.constant", "memref.get_global") {
			constants = append(constants, v)
		} else {
			passed = append(passed, v)
		}
	}
	args := slices.Concat(bounds, []mlir.Value{cost}, passed)
	types := mlir.TypesOf(args)

	name := u.FreshName(ParallelPrefix + loop.Enclosing("func.func", "llvm.func", "async.func").Symbol())
	symbol := "@" + mlir.Quote(name)
	body := u.Define(name, loop, func() string {
		return fmt.Sprintf("func.func private %s(%s) { return }", symbol, mlir.Params("%a", types))
	}).Body()
	loop.Splice(fmt.Sprintf("func.call %s(%s) : (%s) -> ()", symbol, mlir.Names("%in", len(args)), mlir.TypeList(types)), args...)
	loop.MoveBefore(body.Terminator())

	params := body.Args()
	inside := map[mlir.Value]mlir.Value{}
	for _, v := range constants {
		inside[v] = v.Def().CloneBefore(loop).Result(0)
	}
	for i, v := range passed {
		inside[v] = params[3+i]
	}
	for _, op := range loop.All() {
		for i, v := range op.Operands() {
			if replacement, captured := inside[v]; captured {
				op.SetOperand(i, replacement)
			}
		}
	}
	loop.SetOperand(0, params[0])
	loop.SetOperand(1, params[1])
}
