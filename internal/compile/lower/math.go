package lower

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// libmOps are the math ops that become calls of the libm function of the same name.
var libmOps = []string{"math.acosh", "math.asinh", "math.atanh", "math.cbrt", "math.erf", "math.erfc", "math.expm1", "math.log1p"}

func callLibm(u *stage.Unit) error {
	suffixes := map[string]string{"f32": "f", "f64": "", "f80": "l", "f128": "f128"}
	for _, op := range onHost(u.Module.Named(libmOps...)) {
		elem := op.Result(0).Type().Elem().String()
		suffix, supported := suffixes[elem]
		if !supported {
			continue
		}
		name := stage.LibmPrefix + strings.TrimPrefix(op.Name(), "math.") + suffix
		u.Define(name, op, func() string {
			return fmt.Sprintf("func.func private @%s(%s) -> %[2]s attributes {llvm.readnone}", name, elem)
		})
		op.ReplaceWith(callOnElements(op, name, op.Operand(0), op.Result(0).Type().Elem()))
	}
	return nil
}

var compositeMathOps = []string{"math.isnan", "math.isinf", "math.isfinite", "math.isnormal", "math.sincos", "math.clampf"}

// smallestNormal holds the bits of the smallest normal number of each type that is wider than f64.
var smallestNormal = map[string]string{"f80": "0x00018000000000000000", "f128": "0x00010000000000000000000000000000"}

func expandMath(u *stage.Unit) error {
	for _, op := range u.Module.Named(compositeMathOps...) {
		switch t := op.Operand(0).Type(); op.Name() {
		case "math.sincos":
			op.Rewrite(fmt.Sprintf("%%s = math.sin %%in0 : %s\n%%c = math.cos %%in0 : %[1]s\nreturn %%s, %%c : %[1]s, %[1]s", t))
		case "math.clampf":
			op.Rewrite(fmt.Sprintf("%%low = arith.minimumf %%in0, %%in2 : %s\n%%r = arith.maximumf %%low, %%in1 : %[1]s\nreturn %%r : %[1]s", t))
		default:
			expandFloatTest(op)
		}
	}
	return nil
}

func expandFloatTest(op mlir.Op) {
	ctx, x := op.Context(), op.Operand(0)
	elem := x.Type().Elem()
	lowestExponent := map[string]int{"f16": -14, "bf16": -126, "f32": -126, "f64": -1022, powerOfTwoFloat: -127}[elem.String()]
	if small, ok := smallFloats[elem.String()]; ok {
		lowestExponent = 1 - small.bias
	}
	if isSmallFloat(elem) {
		// Not all of these can spell infinity.
		x = resizeFloats(op, x, ctx.Type("f32"))
	}
	t := x.Type()
	literal := func(value float64) string {
		text, _, _ := strings.Cut(ctx.FloatAttr(t.Elem(), value).String(), " ")
		return text
	}
	least := cmp.Or(smallestNormal[elem.String()], literal(math.Ldexp(1, lowestExponent)))
	constant := "%s"
	if t.IsVector() {
		constant = "dense<%s>"
	}
	test := map[string]string{
		"math.isnan":    "%r = arith.cmpf uno, %in0, %in0 : T",
		"math.isinf":    "%r = arith.cmpf oeq, %size, %infinity : T",
		"math.isfinite": "%r = arith.cmpf olt, %size, %infinity : T",
		"math.isnormal": "%below = arith.cmpf olt, %size, %infinity : T\n%above = arith.cmpf oge, %size, %least : T\n%r = arith.andi %below, %above : B",
	}[op.Name()]
	op.ReplaceWith(op.Splice(fmt.Sprintf("%%infinity = arith.constant "+constant+" : %s\n%%least = arith.constant "+constant+" : %[2]s\n",
		literal(math.Inf(1)), t, least)+strings.NewReplacer("T", t.String(), "B", op.Result(0).Type().String()).
		Replace("%size = math.absf %in0 : T\n"+test+"\nreturn %r : B"), x)...)
}

// wideExtrema returns the minima and maxima of f80 and f128, on which LLVM 22's x86 back end fails.
func wideExtrema(u *stage.Unit) []mlir.Op {
	if !u.Has("arith.maximumf", "arith.minimumf") {
		return nil
	}
	return slices.DeleteFunc(u.Module.Named("arith.maximumf", "arith.minimumf"), func(op mlir.Op) bool { return op.Result(0).Type().Elem().Bits() <= 64 })
}

// expandExtremum chooses by comparing. The sum is NaN if either is, and has the sign of the greater of two zeros.
func expandExtremum(op mlir.Op) {
	t := op.Result(0).Type()
	sum, order := "%sum = arith.addf %in0, %in1 : T", "ogt"
	if op.Is("arith.minimumf") {
		sum, order = "%a = arith.negf %in0 : T\n%d = arith.subf %a, %in1 : T\n%sum = arith.negf %d : T", "olt"
	}
	op.Rewrite(strings.NewReplacer("T", t.String(), "B", t.WithElem(op.Context().Type("i1")).String()).Replace(sum + `
		%first = arith.cmpf ` + order + `, %in0, %in1 : T
		%differ = arith.cmpf one, %in0, %in1 : T
		%chosen = arith.select %first, %in0, %in1 : B, T
		%equal = math.copysign %in0, %sum : T
		%number = arith.select %differ, %chosen, %equal : B, T
		%nan = arith.cmpf uno, %in0, %in1 : T
		%r = arith.select %nan, %sum, %number : B, T
		return %r : T`))
}

var expandedArithOps = []string{"arith.ceildivsi", "arith.ceildivui", "arith.floordivsi", "arith.scaling_extf", "arith.scaling_truncf"}

func needsArithExpand(u *stage.Unit) bool {
	return u.Has(expandedArithOps...) || len(wideExtrema(u)) > 0 ||
		u.HasType(func(t mlir.Type) bool { return t.Elem().Bits() == 8 && t.Elem().String() == powerOfTwoFloat })
}

// expandArith is arith-expand, kept from the minima and maxima: LLVM's own are faster and order the zeros rightly.
func expandArith(u *stage.Unit) error {
	for _, op := range wideExtrema(u) {
		expandExtremum(op)
	}
	spared := []string{"arith.maximumf", "arith.minimumf", "arith.maxnumf", "arith.minnumf"}
	for _, op := range u.Module.Named(spared...) {
		stand := op.Insert("builtin.unrealized_conversion_cast", op.Operands(), op.Result(0).Type())
		stand.SetAttr("mlirjit.spared", op.Context().StringAttr(op.Name()))
		op.ReplaceWith(stand.Results()...)
	}
	err := u.Run("arith-expand{include-f8e8m0}")
	for _, stand := range u.Module.Named("builtin.unrealized_conversion_cast") {
		if name := stand.Attr("mlirjit.spared").Text(); name != "" {
			stand.ReplaceWith(stand.Insert(name, stand.Operands(), stand.Result(0).Type()).Results()...)
		}
	}
	return err
}
