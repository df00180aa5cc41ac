package lower

import (
	"fmt"
	"math"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// powerOfTwoFloat has no sign and no mantissa. MLIR's arith-expand converts it.
const powerOfTwoFloat = "f8E8M0FNU"

// specials says what a small float does with the codes that IEEE 754 spends on infinity and NaN.
type specials int

const (
	// likeIEEE: the highest exponent is infinity and the NaNs.
	likeIEEE specials = iota
	// allOnesIsNaN: no infinity.
	allOnesIsNaN
	// minusZeroIsNaN: no infinity, and one zero.
	minusZeroIsNaN
	// allFinite: no infinity and no NaN. What is too large, or not a number, becomes the largest value.
	allFinite
)

type smallFloat struct {
	exponentBits, mantissaBits, bias int
	specials                         specials
}

var smallFloats = map[string]smallFloat{
	"f8E5M2":        {5, 2, 15, likeIEEE},
	"f8E4M3":        {4, 3, 7, likeIEEE},
	"f8E3M4":        {3, 4, 3, likeIEEE},
	"f8E4M3FN":      {4, 3, 7, allOnesIsNaN},
	"f8E5M2FNUZ":    {5, 2, 16, minusZeroIsNaN},
	"f8E4M3FNUZ":    {4, 3, 8, minusZeroIsNaN},
	"f8E4M3B11FNUZ": {4, 3, 11, minusZeroIsNaN},
	"f6E3M2FN":      {3, 2, 3, allFinite},
	"f6E2M3FN":      {2, 3, 1, allFinite},
	"f4E2M1FN":      {2, 1, 1, allFinite},
}

func isSmallFloat(t mlir.Type) bool { return t.IsFloat() && t.Bits() <= 8 }

func hasSmallFloats(u *stage.Unit) bool {
	return u.Has("arith.extf", "arith.truncf") && u.HasType(func(t mlir.Type) bool { return isSmallFloat(floatOf(t)) })
}

func (f smallFloat) signBit() int { return 1 << (f.exponentBits + f.mantissaBits) }

// codes returns those of the largest number, of a number too large, and of NaN.
func (f smallFloat) codes() (largest, overflow, nan int) {
	allOnes := f.signBit() - 1
	switch f.specials {
	case likeIEEE:
		infinity := f.signBit() - 1<<f.mantissaBits
		return infinity - 1, infinity, infinity | 1<<(f.mantissaBits-1)
	case allOnesIsNaN:
		return allOnes - 1, allOnes, allOnes
	case minusZeroIsNaN:
		return allOnes, f.signBit(), f.signBit()
	default:
		return allOnes, allOnes, allOnes
	}
}

func (f smallFloat) value(code int) float64 {
	largest, overflow, _ := f.codes()
	magnitude := code & (f.signBit() - 1)
	exponent, mantissa := magnitude>>f.mantissaBits, magnitude&(1<<f.mantissaBits-1)
	if exponent > 0 {
		mantissa += 1 << f.mantissaBits
	}
	v := math.Ldexp(float64(mantissa), max(exponent, 1)-f.bias-f.mantissaBits)
	switch {
	case f.specials == likeIEEE && magnitude == overflow:
		v = math.Inf(1)
	case magnitude > largest, f.specials == minusZeroIsNaN && code == f.signBit():
		return math.NaN()
	}
	if code != magnitude {
		return -v
	}
	return v
}

// decoder spells a function that looks a code up in a table of all values.
func (f smallFloat) decoder(name string, t mlir.Type) string {
	values := make([]string, 2*f.signBit())
	for code := range values {
		values[code] = fmt.Sprintf("0x%08X", math.Float32bits(float32(f.value(code))))
	}
	return fmt.Sprintf(`memref.global "private" constant @%[1]s.table : memref<%[2]dxf32> = dense<[%[3]s]>
	func.func private @%[1]s(%%x: %[4]s) -> f64 {
		%%code = arith.bitcast %%x : %[4]s to i%[5]d
		%%at = arith.index_castui %%code : i%[5]d to index
		%%table = memref.get_global @%[1]s.table : memref<%[2]dxf32>
		%%value = memref.load %%table[%%at] : memref<%[2]dxf32>
		%%wide = arith.extf %%value : f32 to f64
		return %%wide : f64
	}`, name, len(values), strings.Join(values, ", "), t, t.Bits())
}

// encoder spells a function that rounds an f64 to the nearest code, ties to even. It scales the magnitude so that one
// step of the target's mantissa is 1, rounds that to an integer, and adds the exponent above it; a carry, and the step
// from subnormal to normal numbers, then come out right by themselves.
func (f smallFloat) encoder(name string, t mlir.Type) string {
	const f64Bias = 1023
	largest, overflow, nan := f.codes()
	signOfZero := f.signBit()
	if f.specials == minusZeroIsNaN {
		signOfZero = 0
	}
	var constants strings.Builder
	for _, c := range []struct {
		name  string
		value int
	}{
		{"zero", 0}, {"f64Mantissa", 52}, {"mantissaBits", f.mantissaBits}, {"lowest", f64Bias + 1 - f.bias}, {"toScale", 2*f64Bias + f.mantissaBits},
		{"largest", largest}, {"overflow", overflow}, {"nan", nan}, {"signBit", f.signBit()}, {"signOfZero", signOfZero},
	} {
		fmt.Fprintf(&constants, "%%%s = arith.constant %d : i64\n", c.name, c.value)
	}
	return fmt.Sprintf(`func.func private @%s(%%x: f64) -> %s {
		%s
		%%huge = arith.constant 1.0e30 : f64
		%%absolute = math.absf %%x : f64
		%%tame = arith.cmpf olt, %%absolute, %%huge : f64
		%%magnitude = arith.select %%tame, %%absolute, %%huge : f64
		%%bits = arith.bitcast %%magnitude : f64 to i64
		%%own = arith.shrui %%bits, %%f64Mantissa : i64
		%%exponent = arith.maxsi %%own, %%lowest : i64
		%%scaleExponent = arith.subi %%toScale, %%exponent : i64
		%%scaleBits = arith.shli %%scaleExponent, %%f64Mantissa : i64
		%%scale = arith.bitcast %%scaleBits : i64 to f64
		%%scaled = arith.mulf %%magnitude, %%scale : f64
		%%rounded = math.roundeven %%scaled : f64
		%%steps = arith.fptosi %%rounded : f64 to i64
		%%binades = arith.subi %%exponent, %%lowest : i64
		%%base = arith.shli %%binades, %%mantissaBits : i64
		%%exact = arith.addi %%base, %%steps : i64
		%%fits = arith.cmpi sle, %%exact, %%largest : i64
		%%number = arith.select %%fits, %%exact, %%overflow : i64
		%%isNumber = arith.cmpf ord, %%x, %%x : f64
		%%unsigned = arith.select %%isNumber, %%number, %%nan : i64
		%%isZero = arith.cmpi eq, %%unsigned, %%zero : i64
		%%minus = arith.select %%isZero, %%signOfZero, %%signBit : i64
		%%all = arith.bitcast %%x : f64 to i64
		%%negative = arith.cmpi slt, %%all, %%zero : i64
		%%sign = arith.select %%negative, %%minus, %%zero : i64
		%%signed = arith.ori %%unsigned, %%sign : i64
		%%code = arith.trunci %%signed : i64 to i%d
		%%result = arith.bitcast %%code : i%[4]d to %[2]s
		return %%result : %[2]s
	}`, name, t, &constants, t.Bits())
}

// convertSmallFloats routes each conversion from or to a small float through f64, which holds all of them exactly.
func convertSmallFloats(u *stage.Unit) error {
	f64 := u.Module.Context().Type("f64")
	for _, op := range onHost(u.Module.Named("arith.extf", "arith.truncf")) {
		v, to := op.Operand(0), op.Result(0).Type()
		from, fromSmall := smallFloats[v.Type().Elem().String()]
		into, toSmall := smallFloats[to.Elem().String()]
		if !fromSmall && !toSmall {
			continue
		}
		if small := v.Type().Elem(); fromSmall {
			name := "mlirjit.from." + small.String()
			u.Define(name, op, func() string { return from.decoder(name, small) })
			v = callOnElements(op, name, v, f64)
		}
		if small := to.Elem(); toSmall {
			name := "mlirjit.to." + small.String()
			u.Define(name, op, func() string { return into.encoder(name, small) })
			v = callOnElements(op, name, resizeFloats(op, v, f64), small)
		}
		op.ReplaceWith(resizeFloats(op, v, to.Elem()))
	}
	return nil
}
