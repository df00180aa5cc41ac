package lower

import (
	"fmt"
	"slices"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// floatOf is the float type in a scalar, a vector or a complex number, if there is one.
func floatOf(t mlir.Type) mlir.Type {
	if t.IsVector() {
		return t.Elem()
	}
	if t.IsComplex() {
		return t.Part()
	}
	return t
}

func isNarrowFloat(t mlir.Type) bool { return t.IsFloat() && t.Bits() <= 16 }

func hasNarrowFloats(u *stage.Unit) bool {
	return u.HasType(func(t mlir.Type) bool { return isNarrowFloat(floatOf(t)) })
}

// widenFloats makes ops compute in f32 where they cannot in their own narrow type.
func widenFloats(u *stage.Unit) error {
	ctx := u.Module.Context()
	for _, op := range inDialects(u, "arith", "math", "complex", "vector") {
		if op.Is("arith.constant", "arith.bitcast", "arith.select", "arith.extf", "arith.truncf", "arith.scaling_extf", "arith.scaling_truncf",
			"complex.constant", "complex.create", "complex.re", "complex.im", "complex.bitcast") ||
			op.Dialect() == "vector" && !op.Is("vector.fma", "vector.reduction", "vector.outerproduct", "vector.contract") {
			continue
		}
		// LLVM itself does plain arithmetic on f16 and bf16.
		mustWiden := isSmallFloat
		if isOneOf(op.Dialect(), "math", "complex") && !op.Is("math.fma", "math.absf", "math.copysign") {
			mustWiden = isNarrowFloat
		}
		wide := ctx.Type("f32")
		if op.Is("arith.sitofp", "arith.uitofp") {
			wide = ctx.Type("f64")
		}
		isNarrow := func(v mlir.Value) bool { return mustWiden(floatOf(v.Type())) }
		if !slices.ContainsFunc(slices.Concat(op.Operands(), op.Results()), isNarrow) || op.Parent().Is("vector.mask") {
			continue
		}
		for i, v := range op.Operands() {
			if isNarrow(v) {
				op.SetOperand(i, resizeFloats(op, v, wide))
			}
		}
		for _, v := range op.Results() {
			if narrow := floatOf(v.Type()); isNarrow(v) {
				retype(v, withFloat(ctx, v.Type(), wide), func(before mlir.Op) mlir.Value { return resizeFloats(before, v, narrow) })
			}
		}
	}
	return nil
}

// withFloat is t with another type for its floats.
func withFloat(ctx mlir.Context, t, float mlir.Type) mlir.Type {
	if t.IsComplex() {
		return ctx.Type(fmt.Sprintf("complex<%s>", float))
	}
	return t.WithElem(float)
}

// resizeFloats extends or rounds the floats in a scalar, a vector or a complex number.
func resizeFloats(before mlir.Op, v mlir.Value, float mlir.Type) mlir.Value {
	before.Context().LoadDialect("arith")
	switch to := withFloat(before.Context(), v.Type(), float); {
	case to == v.Type():
		return v
	case to.IsComplex():
		var parts []mlir.Value
		for _, part := range []string{"complex.re", "complex.im"} {
			parts = append(parts, resizeFloats(before, before.Convert(part, v, v.Type().Part()), float))
		}
		return before.Insert("complex.create", parts, to).Result(0)
	case float.Bits() > v.Type().Elem().Bits():
		return before.Convert("arith.extf", v, to)
	default:
		return before.Convert("arith.truncf", v, to)
	}
}
