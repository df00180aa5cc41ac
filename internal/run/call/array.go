package call

import (
	"bytes"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

// maxBytes is more than any address space holds, and little enough that sums of such sizes do not overflow.
const maxBytes = 1 << 47

// Array is a strided view of elements whose type is known at run time. A scalar is an Array of rank 0.
type Array struct {
	Elem  artifact.Scalar
	Shape []int
	// Strides and Offset count elements. Nil Strides mean row-major order.
	Strides []int
	Offset  int
	// Data gives each element Elem.Size() bytes, little end first. A narrow integer is extended to fill them.
	Data []byte
}

// NewArray returns a view of data, from its start, that keeps neither shape nor strides. Where strides are negative,
// it is the lowest element that lies at the start, and not the first.
func NewArray(elem artifact.Scalar, data []byte, shape, strides []int) (Array, error) {
	a := Array{Elem: elem, Shape: append([]int{}, shape...), Strides: slices.Clone(strides), Data: data}
	low, _, err := a.span(elem.Size())
	if err != nil {
		return Array{}, err
	}
	a.Offset = -low
	if err := a.validate(elem.Size()); err != nil {
		return Array{}, err
	}
	return a, nil
}

// RowMajor returns the strides of a dense array of that shape.
func RowMajor(shape []int) []int {
	strides := make([]int, len(shape))
	for axis, stride := len(shape)-1, 1; axis >= 0; axis-- {
		strides[axis] = stride
		stride *= shape[axis]
	}
	return strides
}

// Len is the number of elements.
func (a Array) Len() int {
	count := 1
	for _, size := range a.Shape {
		count *= size
	}
	return count
}

// Type spells the shape and the element type, as in "2x3xf32".
func (a Array) Type() string { return shapeText(a.Shape) + a.Elem.String() }

func shapeText(shape []int) string {
	var text strings.Builder
	for _, size := range shape {
		text.WriteString(strconv.Itoa(size) + "x")
	}
	return text.String()
}

// Validate checks that every element of a lies within its Data.
func (a Array) Validate() error {
	a = a.withStrides()
	return a.validate(a.Elem.Size())
}

// Dense returns a, which must be valid, with its elements in row-major order as the whole of Data. It copies them only
// if they are not in that order.
func (a Array) Dense() Array {
	a = a.withStrides()
	if !a.isDense() {
		return a.clone()
	}
	return a.withData(a.denseData())
}

func (a Array) withStrides() Array {
	if a.Strides == nil {
		a.Strides = RowMajor(a.Shape)
	}
	return a
}

// withData returns a dense array of a's type that shares nothing with a.
func (a *Array) withData(data []byte) Array {
	return Array{Elem: a.Elem, Shape: slices.Clone(a.Shape), Strides: RowMajor(a.Shape), Data: data}
}

func (a *Array) denseData() []byte {
	if a.isEmpty() {
		return nil
	}
	size := a.Elem.Size()
	return a.Data[a.Offset*size:][:a.Len()*size]
}

func (a *Array) clone() Array {
	if a.isDense() {
		return a.withData(bytes.Clone(a.denseData())) // which, unlike make, does not clear the memory first
	}
	dense := a.withData(make([]byte, a.Len()*a.Elem.Size()))
	dense.copyFrom(a)
	return dense
}

func (a *Array) isEmpty() bool { return slices.Contains(a.Shape, 0) }

func (a *Array) isDense() bool {
	for axis, stride := len(a.Shape)-1, 1; axis >= 0; axis-- {
		if a.Shape[axis] != 1 && a.Strides[axis] != stride {
			return a.isEmpty()
		}
		stride *= a.Shape[axis]
	}
	return true
}

// span returns the indices of the lowest element and of the one after the highest, relative to the first.
func (a *Array) span(elemSize int) (low, high int, err error) {
	if len(a.Strides) != len(a.Shape) {
		return 0, 0, fmt.Errorf("shape %v has %d strides", a.Shape, len(a.Strides))
	}
	total, empty, fits := elemSize, false, true
	for axis, size := range a.Shape {
		if size < 0 {
			return 0, 0, fmt.Errorf("shape %v has a negative size", a.Shape)
		}
		if size == 0 {
			empty = true
			continue
		}
		stride := a.Strides[axis]
		fits = fits && productFits(total, size) && productFits(max(stride, -stride), size-1)
		total *= size
		low, high = low+min(0, stride*(size-1)), high+max(0, stride*(size-1))
	}
	switch {
	case empty:
		return 0, 0, nil
	case !fits:
		return 0, 0, fmt.Errorf("shape %v with strides %v is too large", a.Shape, a.Strides)
	default:
		return low, high + 1, nil
	}
}

func productFits(a, b int) bool {
	over, product := bits.Mul64(uint64(a), uint64(b))
	return over == 0 && product <= maxBytes
}

func (a *Array) validate(elemSize int) error {
	low, high, err := a.span(elemSize)
	if err != nil {
		return err
	}
	if have := len(a.Data) >> bits.TrailingZeros(uint(elemSize)); a.Offset < -low || a.Offset > have-high {
		return fmt.Errorf("shape %v with strides %v and offset %d reaches outside the %d elements of its data",
			a.Shape, a.Strides, a.Offset, have)
	}
	return nil
}

// copyFrom copies the elements of from, which has a's shape and element size.
func (a *Array) copyFrom(from *Array) {
	if a.isEmpty() {
		return
	}
	c := copier{to: a, from: from, size: a.Elem.Size(), axes: len(a.Shape)}
	run := 1
	for ; c.axes > 0; c.axes-- {
		axis := c.axes - 1
		if a.Shape[axis] != 1 && (a.Strides[axis] != run || from.Strides[axis] != run) {
			break
		}
		run *= a.Shape[axis]
	}
	c.run = run * c.size
	c.copyAxis(0, a.Offset*c.size, from.Offset*c.size)
}

// copier walks the first axes of two arrays. The rest are contiguous in both, and make one run of bytes.
type copier struct {
	to, from        *Array
	size, axes, run int
}

func (c *copier) copyAxis(axis, to, from int) {
	if axis == c.axes {
		copy(c.to.Data[to:to+c.run], c.from.Data[from:])
		return
	}
	toStep, fromStep := c.to.Strides[axis]*c.size, c.from.Strides[axis]*c.size
	for range c.to.Shape[axis] {
		c.copyAxis(axis+1, to, from)
		to, from = to+toStep, from+fromStep
	}
}

// extend fills each element of data, from the given bit up, with its sign or with zeros.
func extend(data []byte, size, width int, signed bool) {
	last, used := (width-1)/8, (width-1)%8+1
	above := byte(0xff) << used
	for element := range slices.Chunk(data, size) {
		var fill byte
		if signed && element[last]>>(used-1)&1 != 0 {
			fill = 0xff
		}
		element[last] = element[last]&^above | fill&above
		for i := last + 1; i < len(element); i++ {
			element[i] = fill
		}
	}
}
