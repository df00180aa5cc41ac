package lower

import (
	"fmt"
	"strings"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// isPrinter reports whether a function is named like the printers of MLIR's runner libraries.
func isPrinter(name string) bool { return strings.HasPrefix(name, "print") }

// lowerPrints rewrites the prints of scalars that MLIR cannot convert. Each leaves its punctuation behind.
func lowerPrints(u *stage.Unit) error {
	for _, op := range onHost(u.Module.Named("vector.print")) {
		operands := op.Operands()
		if len(operands) == 0 {
			continue
		}
		switch v := operands[0]; {
		case v.Type().IsComplex():
			printComplex(op, v)
		case v.Type().IsInteger() && v.Type().Bits() > 64:
			printWide(u, op, v)
		default:
			op.SetOperand(0, printable(op, v))
			continue
		}
		if op.Attr("punctuation").String() == "#vector.punctuation<no_punctuation>" {
			op.Erase()
		} else {
			op.SetOperands()
		}
	}
	return nil
}

// printable converts a float that has no printer to one that has. Only six digits are printed anyway.
func printable(before mlir.Op, v mlir.Value) mlir.Value {
	if t := v.Type(); t.IsFloat() && t.Bits() > 64 || isSmallFloat(t) {
		return resizeFloats(before, v, before.Context().Type("f64"))
	}
	return v
}

func printComplex(op mlir.Op, v mlir.Value) {
	parts := op.Splice(fmt.Sprintf("%%re = complex.re %%in0 : %s\n%%im = complex.im %%in0 : %[1]s\nreturn %%re, %%im : %s, %[2]s", v.Type(), v.Type().Part()), v)
	re, im := printable(op, parts[0]), printable(op, parts[1])
	op.Splice(fmt.Sprintf(`vector.print punctuation <open>
		vector.print %%in0 : %s punctuation <comma>
		vector.print %%in1 : %[1]s punctuation <close>`, re.Type()), re, im)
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
