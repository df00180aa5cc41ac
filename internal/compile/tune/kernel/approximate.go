package kernel

import (
	"fmt"
	"math"
	"strconv"
)

// Approximated names the ops that Approximate knows.
func Approximated() []string { return []string{"math.exp", "math.log", "math.tanh", "math.erf"} }

// Approximate computes an op on a vector of f32 or f64 with no branch and no call. The error is at most 4 units in the
// last place; zeros, infinities and NaNs give what libm gives.
func (b *Builder) Approximate(op string, x Value) (Value, bool) {
	f := floats{b: b, elem: x.elem, lanes: x.lanes}
	switch x.elem {
	case f32:
		f.format = format{integer: i32, fraction: 23, bias: 127, expTerms: 7, logTerms: 4, erfTerms: 11, erfcTerms: 7, erfOne: 4}
	case f64:
		f.format = format{integer: i64, fraction: 52, bias: 1023, expTerms: 13, logTerms: 10, erfTerms: 18, erfcTerms: 16, erfOne: 6}
	default:
		return x, false
	}
	return map[string]func(Value) Value{"math.exp": f.exp, "math.log": f.log, "math.tanh": f.tanh, "math.erf": f.erf}[op](x), true
}

// format is a floating-point format, and the length of each series that reaches its precision.
type format struct {
	integer                                 Type
	fraction, bias                          int
	expTerms, logTerms, erfTerms, erfcTerms int
	// erfOne is where erf has rounded to 1.
	erfOne float64
}

// floats writes arithmetic on one type of vector.
type floats struct {
	format
	b     *Builder
	elem  Type
	lanes int
}

func (f floats) bitsOf(x float64) uint64 {
	if f.elem == f32 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

func (f floats) number(x float64) Value {
	return f.b.constant(fmt.Sprintf("0x%X", f.bitsOf(x)), f.elem, f.lanes)
}
func (f floats) whole(n int64) Value {
	return f.b.constant(strconv.FormatInt(n, 10), f.integer, f.lanes)
}

func (f floats) add(x, y Value) Value       { return f.b.binary("fadd", x, y) }
func (f floats) sub(x, y Value) Value       { return f.b.binary("fsub", x, y) }
func (f floats) mul(x, y Value) Value       { return f.b.binary("fmul", x, y) }
func (f floats) div(x, y Value) Value       { return f.b.binary("fdiv", x, y) }
func (f floats) mulAdd(x, y, z Value) Value { return f.b.multiplyAdd(x, y, z) }
func (f floats) toBits(x Value) Value       { return f.b.convert("llvm.bitcast", x, f.integer) }
func (f floats) fromBits(x Value) Value     { return f.b.convert("llvm.bitcast", x, f.elem) }

func (f floats) test(x Value, predicate string, y float64) Value {
	return f.b.op(i1, f.lanes, `llvm.fcmp "%s" %s, %s : %s`, predicate, x, f.number(y), x.typ())
}

// limit is bound where x is beyond it by the predicate, and else x, NaN included.
func (f floats) limit(x Value, predicate string, bound float64) Value {
	return f.b.choose(f.test(x, predicate, bound), f.number(bound), x)
}

// polynomial is the sum of coefficient(i) * x^i for i below terms.
func (f floats) polynomial(x Value, terms int, coefficient func(i int) float64) Value {
	sum := f.number(coefficient(terms - 1))
	for i := terms - 2; i >= 0; i-- {
		sum = f.mulAdd(sum, x, f.number(coefficient(i)))
	}
	return sum
}

// ln2 splits log(2) into a part so short that its product with any exponent is exact, and the rest.
func (f floats) ln2() (high, low float64) {
	const short, long = 0x1.62ep-1, 0x1.62e42feep-1
	if f.elem == f32 {
		return short, math.Ln2 - short
	}
	return long, math.Ln2 - long
}

// rounder is a number whose sum with a small one holds that one, rounded to an integer, in its low bits.
func (f floats) rounder() Value { return f.number(math.Ldexp(1.5, f.fraction)) }

// power is 2^n, for an n in the normal range.
func (f floats) power(n Value) Value {
	return f.fromBits(f.b.binary("shl", f.b.Add(n, f.whole(int64(f.bias))), f.whole(int64(f.fraction))))
}

func factorial(n int) float64 { return math.Round(math.Gamma(float64(n + 1))) }

// split gives the integer n and the q for which e^x is 2^n * (1 + q).
func (f floats) split(x Value) (n, q Value) {
	shifted := f.mulAdd(x, f.number(math.Log2E), f.rounder())
	rounded := f.sub(shifted, f.rounder())
	high, low := f.ln2()
	r := f.mulAdd(rounded, f.number(-low), f.mulAdd(rounded, f.number(-high), x))
	series := f.polynomial(r, f.expTerms-1, func(i int) float64 { return 1 / factorial(i+2) })
	return f.b.sub(f.toBits(shifted), f.toBits(f.rounder())), f.mulAdd(f.mul(r, r), series, r)
}

func (f floats) exp(x Value) Value {
	// Beyond these bounds the result is 0 or infinite. Scaling in two steps rounds to those, and to subnormals.
	n, q := f.split(f.limit(f.limit(x, "ogt", float64(f.bias+2)*math.Ln2), "olt", -float64(f.bias+f.fraction+2)*math.Ln2))
	half := f.b.binary("ashr", n, f.whole(1))
	return f.mul(f.mul(f.add(q, f.number(1)), f.power(half)), f.power(f.b.sub(n, half)))
}

// log takes x as 2^e * (1 + d), with 1 + d within a factor of √2 of 1, and sums the series of 2 atanh(d / (2 + d)).
func (f floats) log(x Value) Value {
	b := f.b
	subnormal := f.test(x, "olt", math.Ldexp(1, 1-f.bias))
	bits := f.toBits(b.choose(subnormal, f.mul(x, f.number(math.Ldexp(1, f.fraction))), x))
	n := b.binary("ashr", b.sub(bits, f.whole(int64(f.bitsOf(math.Sqrt2/2)))), f.whole(int64(f.fraction)))
	d := f.sub(f.fromBits(b.sub(bits, b.binary("shl", n, f.whole(int64(f.fraction))))), f.number(1))
	e := f.sub(f.fromBits(b.Add(n, f.toBits(f.rounder()))), f.rounder())
	e = b.choose(subnormal, f.sub(e, f.number(float64(f.fraction))), e)

	s := f.div(d, f.add(d, f.number(2)))
	z := f.mul(s, s)
	halfSquare := f.mul(f.mul(d, d), f.number(0.5))
	series := f.mulAdd(z, f.polynomial(z, f.logTerms, func(i int) float64 { return 2 / float64(2*i+3) }), halfSquare)
	high, low := f.ln2()
	small := f.sub(f.mulAdd(s, series, f.mul(e, f.number(low))), halfSquare)
	y := f.mulAdd(e, f.number(high), f.add(small, d))

	y = b.choose(f.test(x, "oeq", math.Inf(1)), x, y)
	y = b.choose(f.test(x, "oeq", 0), f.number(math.Inf(-1)), y)
	return b.choose(f.test(x, "ult", 0), f.number(math.NaN()), y)
}

// tanh is t / (t + 2) for t = e^2x - 1, which split gives without cancellation.
func (f floats) tanh(x Value) Value {
	a := f.limit(f.b.intrinsic("fabs", x), "ogt", 20)
	n, q := f.split(f.add(a, a))
	t := f.mulAdd(f.power(n), q, f.sub(f.power(n), f.number(1)))
	return f.b.intrinsic("copysign", f.div(t, f.add(t, f.number(2))), x)
}

// erf is its Taylor series below 1. Above, it is 1 - e^-x² g(x), and g is nearly a polynomial in 1 / (x + 2).
func (f floats) erf(x Value) Value {
	a := f.limit(f.b.intrinsic("fabs", x), "ogt", f.erfOne)
	square := f.mul(a, a)
	near := f.mulAdd(a, f.polynomial(square, f.erfTerms, func(i int) float64 {
		if i == 0 {
			return 2/math.SqrtPi - 1
		}
		return float64(1-i%2*2) * 2 / math.SqrtPi / factorial(i) / float64(2*i+1)
	}), a)

	least, most := 1/(f.erfOne+2), 1.0/3
	scale, shift := 2/(most-least), (most+least)/(most-least)
	coefficients := interpolate(f.erfcTerms, func(u float64) float64 {
		x := scale/(u+shift) - 2
		return math.Erfc(x) * math.Exp(x*x)
	})
	u := f.sub(f.div(f.number(scale), f.add(a, f.number(2))), f.number(shift))
	g := f.polynomial(u, f.erfcTerms, func(i int) float64 { return -coefficients[i] })
	n, q := f.split(f.sub(f.number(0), square))
	far := f.mulAdd(f.mulAdd(f.power(n), q, f.power(n)), g, f.number(1))
	return f.b.intrinsic("copysign", f.b.choose(f.test(a, "olt", 1), near, far), x)
}

// interpolate gives the coefficients of the polynomial that equals g at so many Chebyshev nodes of [-1, 1].
func interpolate(terms int, g func(float64) float64) []float64 {
	nodes, c := make([]float64, terms), make([]float64, terms)
	for i := range nodes {
		nodes[i] = math.Cos(math.Pi * (float64(i) + 0.5) / float64(terms))
		c[i] = g(nodes[i])
	}
	// Newton's divided differences, and then his form multiplied out.
	for order := 1; order < terms; order++ {
		for i := terms - 1; i >= order; i-- {
			c[i] = (c[i] - c[i-1]) / (nodes[i] - nodes[i-order])
		}
	}
	for order := terms - 2; order >= 0; order-- {
		for i := order; i < terms-1; i++ {
			c[i] -= nodes[order] * c[i+1]
		}
	}
	return c
}
