package array

import (
	"math/rand/v2"
	"slices"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

// Random is the Source of an array of floats in [-1, 1), or of the integers 0 and 1: a wider range could index out of
// bounds. A scalar integer is 1, since it may be a divisor or a step.
func Random(elem artifact.Scalar, shape []int, seed uint64) Source {
	return Source{Array{Elem: elem, Shape: shape}, func(a Array) error {
		random, number := rand.New(rand.NewPCG(seed, 0)), elem
		if elem.Class == artifact.Complex {
			number = part(elem)
		}
		for data := range slices.Chunk(a.Data, number.Size()) {
			switch {
			case isFloat(number):
				storeFloat(number, data, 2*random.Float64()-1)
			case number.IsInteger() && len(shape) == 0:
				data[0] = 1
			case number.IsInteger():
				data[0] = byte(random.UintN(2))
			}
		}
		return nil
	}}
}

// RandomOf is Random for a type as a literal spells it.
func RandomOf(typeText string, seed uint64) (Source, error) {
	a, err := parseType(typeText)
	return Random(a.Elem, a.Shape, seed), err
}
