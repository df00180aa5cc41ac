package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// isPrinter reports whether a function is named like the printers of MLIR's runner libraries.
func isPrinter(name string) bool { return strings.HasPrefix(name, "print") }

func isOddPrint(op mlir.Op) bool {
	return slices.ContainsFunc(mlir.TypesOf(op.Operands()), func(t mlir.Type) bool { return t.Bits() > 64 || isSmallFloat(t) })
}

func hasOddPrint(u *stage.Unit) bool {
	return anyOp(u, "vector.print", isOddPrint)
}

// lowerPrints rewrites the prints of scalars that MLIR cannot convert.
func lowerPrints(u *stage.Unit) error {
	for _, op := range onHost(u.Module.Named("vector.print")) {
		if !isOddPrint(op) {
			continue
		}
		v := op.Operand(0)
		if v.Type().IsFloat() {
			// Only six digits are printed anyway.
			op.SetOperand(0, resizeFloats(op, v, op.Context().Type("f64")))
			continue
		}
		printWide(u, op, v)
		if op.Attr("punctuation").String() == "#vector.punctuation<no_punctuation>" {
			op.Erase()
		} else {
			op.SetOperands()
		}
	}
	return nil
}

func printWide(u *stage.Unit, op mlir.Op, v mlir.Value) {
	bits, signed := v.Type().Bits(), 1
	// One word more than it needs, so that extending it is never a no-op.
	words, extend := bits/64+1, "llvm.sext"
	if v.Type().IsUnsigned() {
		signed, extend = 0, "llvm.zext"
	}
	u.Define(artifact.PrintWide, op, func() string { return "llvm.func @" + artifact.PrintWide + "(!llvm.ptr, i64, i64)" })
	op.Splice(fmt.Sprintf(`%%words = llvm.mlir.constant(%d) : i64
		%%signed = llvm.mlir.constant(%d) : i64
		%%memory = llvm.alloca %%words x i64 : (i64) -> !llvm.ptr
		%%whole = %s %%in0 : i%d to i%d
		llvm.store %%whole, %%memory {alignment = 8} : i%[5]d, !llvm.ptr
		llvm.call @%s(%%memory, %%words, %%signed) : (!llvm.ptr, i64, i64) -> ()`, words, signed, extend, bits, 64*words, artifact.PrintWide),
		reinterpret(op, v, op.Context().Type(fmt.Sprint("i", bits))))
}
