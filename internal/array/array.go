// Package array is the data of the command line: numbers and arrays, as literals and as NumPy files.
package array

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/bytesize"
	"github.com/mlirjit/mlirjit/internal/run/call"
)

// Array is dense and row-major. A scalar is an Array of rank 0.
type Array call.Array

// allocate gives a its Data, zeroed and never freed. It lies outside Go's heap, so that native code may keep
// its address and a lack of memory is an error.
func allocate(a Array) (Array, error) {
	size, err := a.size()
	if err != nil {
		return a, err
	}
	if a.Data, err = mapMemory(size); err != nil {
		return a, fmt.Errorf("%s takes %s: %w", a.Type(), bytesize.Format(int64(size)), err)
	}
	return a, nil
}

// size is the length that Data must have.
func (a Array) size() (int, error) {
	size := uint64(a.Elem.Size())
	for _, extent := range a.Shape {
		high, low := bits.Mul64(size, uint64(max(extent, 1)))
		if extent < 0 || high != 0 || low > math.MaxInt/2 {
			return 0, fmt.Errorf("no array can have the shape %v", a.Shape)
		}
		size = low
	}
	if slices.Contains(a.Shape, 0) {
		return 0, nil
	}
	return int(size), nil
}

// Len is the number of elements.
func (a Array) Len() int { return call.Array(a).Len() }

func (a Array) element(i int) []byte {
	size := a.Elem.Size()
	return a.Data[i*size : (i+1)*size]
}

// Type spells the shape and the element type as a literal does: 2x3xf32.
func (a Array) Type() string { return call.Array(a).Type() }

// sameElements is equality, but for the integers that have no sign of their own and so take the bits of any other.
func sameElements(a, b artifact.Scalar) bool {
	signless := func(s artifact.Scalar) bool { return s.Class == artifact.Signless || s.Class == artifact.Index }
	return a == b || a.IsInteger() && b.IsInteger() && a.Bits == b.Bits && (signless(a) || signless(b))
}

// A Source is an array whose type is known, so that it can be checked before its elements cost anything.
type Source struct {
	// empty has no Data.
	empty Array
	fill  func(Array) error
}

// Outline is a valid array of the Source's type, whose elements all lie in one place.
func (s Source) Outline() call.Array {
	outline := call.Array(s.empty)
	outline.Strides, outline.Data = make([]int, len(outline.Shape)), make([]byte, outline.Elem.Size())
	return outline
}

// Load reads the elements.
func (s Source) Load() (Array, error) {
	a, err := allocate(s.empty)
	if err != nil {
		return a, err
	}
	return a, s.fill(a)
}
