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
		if len(blocks) < 2 {
			continue
		}
		reached, seen := blocks[:1:1], map[mlir.Block]bool{blocks[0]: true}
		for i := 0; i < len(reached); i++ {
			for _, next := range reached[i].Terminator().Successors() {
				if !seen[next] {
					reached, seen[next] = append(reached, next), true
				}
			}
		}
		if len(reached) < len(blocks) {
			return true
		}
	}
	return false
}

func declaresRuntimeFunction(u *stage.Unit) bool {
	return slices.ContainsFunc(u.Module.Body().Ops(), func(op mlir.Op) bool {
		name := op.Symbol()
		return op.Is("func.func") && (isPrinter(name) && u.Has("vector.print") || name == "malloc" || name == "free" || name == "memrefCopy")
	})
}
