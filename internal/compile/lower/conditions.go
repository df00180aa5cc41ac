package lower

import (
	"slices"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// The conditions of those stages of the table that run only MLIR's passes.

func hasTensors(u *stage.Unit) bool {
	return u.Has("ml_program.global") || u.HasType(mlir.Type.IsTensor)
}

// anyOp reports whether an op of that name is wanted. It walks only a module that has one.
func anyOp(u *stage.Unit, name string, wanted func(mlir.Op) bool) bool {
	return u.Has(name) && slices.ContainsFunc(u.Module.Named(name), wanted)
}

func hasTensorsAndBranches(u *stage.Unit) bool {
	return u.Has("cf.br", "cf.cond_br", "cf.switch") && hasTensors(u)
}

func hasSparse(u *stage.Unit) bool { return u.Has("sparse_tensor") || u.HasType(isSparse) }

func isSparse(t mlir.Type) bool {
	encoding := t.Encoding()
	return !encoding.IsNull() && encoding.Dialect() == "sparse_tensor"
}

func hasElementwiseOnTensors(u *stage.Unit) bool {
	return hasTensors(u) && slices.ContainsFunc(inDialects(u, "arith", "math", "complex"), func(op mlir.Op) bool {
		return !op.Is("arith.constant") && op.Result(0).Type().IsTensor()
	})
}

func hasUnstridedLayout(u *stage.Unit) bool {
	return u.Has("memref") && u.HasType(func(t mlir.Type) bool {
		if !t.IsMemRef() || !t.IsRanked() {
			return false
		}
		_, _, strided := t.Strides()
		return !strided
	})
}

func hasUnreachableBlock(u *stage.Unit) bool {
	for _, function := range u.Module.Named("func.func", "llvm.func") {
		blocks := function.Regions()[0].Blocks()
		if len(blocks) > 1 && len(reachable(blocks[:1])) < len(blocks) {
			return true
		}
	}
	return false
}

// reachable returns some blocks and all that they branch to.
func reachable(blocks []mlir.Block) map[mlir.Block]bool {
	seen := map[mlir.Block]bool{}
	for pending := slices.Clone(blocks); len(pending) > 0; pending = pending[1:] {
		if block := pending[0]; !seen[block] {
			seen[block], pending = true, append(pending, block.Terminator().Successors()...)
		}
	}
	return seen
}

func declaresRuntimeFunction(u *stage.Unit) bool {
	return slices.ContainsFunc(u.Module.Body().Ops(), func(op mlir.Op) bool {
		name := op.Symbol()
		return op.Is("func.func") && (isPrinter(name) && u.Has("vector.print") || name == "malloc" || name == "free" || name == "memrefCopy")
	})
}
