package lower

import (
	"slices"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

var serialLoopOps = []string{"scf.for", "scf.while", "scf.parallel", "omp.loop_nest"}

// boundStack keeps the stack flat in loops. LLVM gives stack back only when a function returns, so a buffer of fixed size
// is moved out of its loops, where it can also live in registers, and any other is given back at the end of each turn.
func boundStack(u *stage.Unit) error {
	for _, scope := range u.Module.Named("memref.alloca_scope") {
		inlineScope(scope)
	}
	boundStackOfBranches(u)
	restored := map[mlir.Block]bool{}
	for _, op := range u.Module.All() {
		if !takesStack(op) {
			continue
		}
		loop := op.Enclosing(serialLoopOps...)
		if loop.IsNull() || outlivesTurn(u, op, loop) {
			continue
		}
		if op.Is("memref.alloca") && len(op.Operands()) == 0 {
			hoist(op)
			if loop = op.Enclosing(serialLoopOps...); loop.IsNull() {
				continue
			}
		}
		for _, region := range loop.Regions() {
			if blocks := region.Blocks(); len(blocks) == 1 && !blocks[0].Holder(op).IsNull() && !restored[blocks[0]] {
				restored[blocks[0]] = true
				restoreStack(blocks[0].First(), blocks[0].Terminator())
			}
		}
	}
	return nil
}

// boundStackOfBranches gives back, at the end of each block of a loop of branches, the stack that only the block uses.
func boundStackOfBranches(u *stage.Unit) {
	// A coroutine's stack does not last across its blocks.
	for _, f := range slices.DeleteFunc(onHost(u.Module.Named("func.func")), func(f mlir.Op) bool { return f.HasAttr("passthrough") }) {
		for i, block := range f.Regions()[0].Blocks() {
			if i == 0 {
				continue
			}
			var takers []mlir.Op
			for _, op := range block.Ops() {
				takers = append(takers, slices.DeleteFunc(op.All(), func(inner mlir.Op) bool { return !takesStack(inner) })...)
			}
			if len(takers) > 0 && !slices.ContainsFunc(takers, func(op mlir.Op) bool { return leavesBlock(u, op, block) }) &&
				reachable(block.Terminator().Successors())[block] {
				restoreStack(block.First(), block.Terminator())
			}
		}
	}
}

func leavesBlock(u *stage.Unit, op mlir.Op, block mlir.Block) bool {
	return slices.ContainsFunc(op.Results(), func(v mlir.Value) bool {
		a := newOwnership(u).follow(v)
		return !v.Type().IsMemRef() || a.kept || slices.ContainsFunc(a.users, func(user mlir.Op) bool {
			return block.Holder(user).IsNull() || user == block.Terminator()
		})
	})
}

// takesStack reports whether op allocates on the stack, as the descriptor of every unranked memref does.
func takesStack(op mlir.Op) bool {
	return op.Is("memref.alloca", "llvm.alloca") || op.Dialect() != "scf" && slices.ContainsFunc(mlir.TypesOf(op.Results()), isUnranked)
}

func isUnranked(t mlir.Type) bool { return t.IsMemRef() && !t.IsRanked() }

// outlivesTurn reports whether the stack that op takes may be handed on to the loop's next turn.
func outlivesTurn(u *stage.Unit, op, loop mlir.Op) bool {
	if !op.Is("memref.alloca") {
		carried := slices.Concat(loop.Operands(), loop.Results())
		return slices.ContainsFunc(mlir.TypesOf(carried), func(t mlir.Type) bool { return isUnranked(t) || t.Dialect() == "llvm" })
	}
	aliases := newOwnership(u).follow(op.Result(0))
	return slices.ContainsFunc(aliases.users, func(user mlir.Op) bool { return user.Parent() == loop && user.Next().IsNull() })
}

// hoist moves op out of all the structured control flow around it, which one thread runs.
func hoist(op mlir.Op) {
	outermost := op
	for outermost.Parent().Dialect() == "scf" {
		outermost = outermost.Parent()
	}
	if parent := outermost.Parent(); parent.Is(functionOps...) {
		outermost = parent.Body().First()
	}
	if outermost != op {
		op.MoveBefore(outermost)
	}
}

func restoreStack(first, end mlir.Op) {
	top := first.Splice("%top = llvm.intr.stacksave : !llvm.ptr\nreturn %top : !llvm.ptr")
	end.Splice("llvm.intr.stackrestore %in0 : !llvm.ptr", top...)
}

// inlineScope dissolves a memref.alloca_scope, whose single block could hold no branches.
func inlineScope(scope mlir.Op) {
	body := scope.Body()
	end := body.Terminator()
	restoreStack(body.First(), end)
	for _, op := range body.Ops() {
		if op != end {
			op.MoveBefore(scope)
		}
	}
	scope.ReplaceWith(end.Operands()...)
}
