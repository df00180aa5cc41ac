package array

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"math/cmplx"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/call"
)

// Tolerance lets an element differ from the expected one by Absolute + Relative × |expected|.
type Tolerance struct {
	Absolute, Relative float64
}

// DefaultTolerance allows for sums that were added in another order. Integers must be equal.
//
// The error of a sum goes with the size of its terms, even where they cancel. So the absolute part grows with the
// typical size of the expected elements.
func DefaultTolerance(want Array) Tolerance {
	elem := want.Elem
	if elem.Class == artifact.Complex {
		elem = part(elem)
	}
	switch {
	case !isFloat(elem):
		return Tolerance{}
	case elem.Bits == 64:
		return Tolerance{Absolute: 1e-10 * want.scale(), Relative: 1e-9}
	case elem.Bits == 32:
		return Tolerance{Absolute: 1e-5 * want.scale(), Relative: 1e-4}
	default:
		return Tolerance{Absolute: 1e-2, Relative: 1e-2}
	}
}

// scale is the geometric mean of the magnitudes that are neither 0 nor infinite, rounded down to a power of two, and at
// least 1. Unlike the largest or the plain mean, it is little moved by an outlier.
func (a Array) scale() float64 {
	sum, n := 0, 0
	for i := range a.Len() {
		if magnitude := cmplx.Abs(loadComplex(a.Elem, a.element(i))); magnitude > 0 && magnitude <= math.MaxFloat64 {
			sum, n = sum+math.Ilogb(magnitude), n+1
		}
	}
	return math.Ldexp(1, max(0, sum/max(n, 1)))
}

// Comparison is how an array differs from the expected one.
type Comparison struct {
	// Outside counts the elements that are outside the tolerance.
	Outside int
	// Worst describes the element that is furthest outside it, or nearest to that. It is empty if all are equal.
	Worst string
}

// Compare holds got against want. NaN matches NaN. The error says that their types differ.
func Compare(got, want Array, tolerance Tolerance) (Comparison, error) {
	if !sameElements(got.Elem, want.Elem) || !slices.Equal(got.Shape, want.Shape) {
		return Comparison{}, fmt.Errorf("expected %s, got %s", want.Type(), got.Type())
	}
	want.Elem = got.Elem
	var result Comparison
	var worst struct {
		at                 int
		excess, difference float64
	}
	for i := range got.Len() {
		difference, magnitude := distance(got.Elem, got.element(i), want.element(i))
		if difference == 0 {
			continue
		}
		allowed := tolerance.Absolute + tolerance.Relative*magnitude
		if difference > allowed {
			result.Outside++
		}
		if excess := difference / allowed; excess > worst.excess || excess == worst.excess && difference > worst.difference {
			worst.at, worst.excess, worst.difference = i, excess, difference
		}
	}
	if worst.difference > 0 {
		result.Worst = fmt.Sprintf("%sgot %s, expected %s, off by %.3g", got.place(worst.at),
			formatElement(got.Elem, got.element(worst.at)), formatElement(got.Elem, want.element(worst.at)), worst.difference)
	}
	return result, nil
}

// distance returns |got - want| and |want|. An infinity or NaN is infinitely far from anything else.
func distance(elem artifact.Scalar, got, want []byte) (difference, magnitude float64) {
	if bytes.Equal(got, want) {
		return 0, 0
	}
	if !isFloat(elem) && elem.Class != artifact.Complex {
		a, b := loadInteger(elem, got), loadInteger(elem, want)
		difference, _ = new(big.Int).Sub(a, b).Float64()
		magnitude, _ = b.Float64()
		return math.Abs(difference), math.Abs(magnitude)
	}
	a, b := loadComplex(elem, got), loadComplex(elem, want)
	switch {
	case a == b || cmplx.IsNaN(a) && cmplx.IsNaN(b):
		return 0, 0
	case cmplx.IsNaN(a) || cmplx.IsNaN(b) || cmplx.IsInf(a) || cmplx.IsInf(b):
		return math.Inf(1), 0
	default:
		return cmplx.Abs(a - b), cmplx.Abs(b)
	}
}

// place spells the position of an element as "at [1, 2] ", and is empty for a scalar.
func (a Array) place(element int) string {
	if len(a.Shape) == 0 {
		return ""
	}
	indices := make([]string, len(a.Shape))
	for d, stride := range call.RowMajor(a.Shape) {
		indices[d] = fmt.Sprint(element / stride % a.Shape[d])
	}
	return "at [" + strings.Join(indices, ", ") + "] "
}
