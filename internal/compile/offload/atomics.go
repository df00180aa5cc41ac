package offload

import (
	"fmt"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
)

// ExpandAtomics rewrites the atomic updates that MLIR cannot lower: LLVM has none that multiplies, and compares and
// exchanges only integers.
func ExpandAtomics(module mlir.Op) {
	const mulf, muli = 12, 13 // of AtomicRMWKind
	for _, op := range module.Named("memref.atomic_rmw") {
		kind := op.Attr("kind").Int()
		if kind != mulf && kind != muli {
			continue
		}
		t, indices := op.Result(0).Type(), strings.TrimPrefix(mlir.Names("%in", len(op.Operands())), "%in0, %in1")
		// The op gives the old value, which memref.generic_atomic_rmw is lowered to give too.
		op.Rewrite(fmt.Sprintf(`%%old = memref.generic_atomic_rmw %%in1[%s] : %s {
			^bb0(%%now: %[3]s):
				%%next = arith.%[4]s %%now, %%in0 : %[3]s
				memref.atomic_yield %%next : %[3]s
			}
			return %%old : %[3]s`, strings.TrimPrefix(indices, ", "), op.Operand(1).Type(), t, map[int64]string{mulf: "mulf", muli: "muli"}[kind]))
	}
	for _, op := range module.Named("memref.generic_atomic_rmw") {
		if op.Result(0).Type().IsFloat() {
			updateBits(op)
		}
	}
}

// updateBits makes an update of a float one of the integer that has its bits.
func updateBits(op mlir.Op) {
	ctx, float, buffer := op.Context(), op.Result(0).Type(), op.Operand(0)
	bits := ctx.Type(fmt.Sprint("i", float.Bits()))
	ofBits := ctx.Type(strings.Replace(buffer.Type().String(), float.String(), bits.String(), 1))
	op.SetOperand(0, op.Convert("builtin.unrealized_conversion_cast", buffer, ofBits))
	yield := op.Body().Terminator()
	yield.SetOperand(0, yield.Convert("arith.bitcast", yield.Operand(0), bits))
	for v, next := range map[mlir.Value]mlir.Op{op.Body().Args()[0]: op.Body().First(), op.Result(0): op.Next()} {
		asFloat := next.Convert("arith.bitcast", v, float)
		v.ReplaceWith(asFloat)
		asFloat.Def().SetOperand(0, v)
		v.SetType(bits)
	}
}
