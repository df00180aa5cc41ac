package mlirjit

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/run/call"
)

// Element is the types that a [MemRef] can hold.
type Element interface {
	~bool | ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr |
		~float32 | ~float64 | ~complex64 | ~complex128
}

// MemRef is a memref or a tensor: a shape and strides over a slice. Like a slice, a copy of it shares its elements. The
// zero value views nothing, and is no valid argument.
type MemRef[T Element] struct {
	_     [0]T
	array call.Array
}

// View returns a MemRef over all of data, in row-major order, with no copy. With no shape it has rank 0, and one element.
func View[T Element](data []T, shape ...int) (MemRef[T], error) {
	if len(shape) == 0 && len(data) != 1 {
		return MemRef[T]{}, fmt.Errorf("a View with no shape has one element; for a vector, give its length, %d", len(data))
	}
	m, err := StridedView(data, shape, call.RowMajor(shape))
	if err == nil && m.array.Len() != len(data) {
		return MemRef[T]{}, fmt.Errorf("shape %v has %d elements, and its data has %d", shape, m.array.Len(), len(data))
	}
	return m, err
}

// StridedView returns a MemRef over data, with no copy, in which a step along an axis moves by that axis's stride, in
// elements. The lowest element is data[0]: for an offset, pass data[offset:].
func StridedView[T Element](data []T, shape, strides []int) (MemRef[T], error) {
	t := reflect.TypeFor[T]()
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*int(t.Size()))
	array, err := call.NewArray(scalarOf(t), bytes, shape, strides)
	return MemRef[T]{array: array}, err
}

// Data returns the slice that m views, from its lowest element on. For a result, and for what View made, that is just the
// elements in row-major order.
func (m MemRef[T]) Data() []T { return elements[T](m.array.Data) }

func elements[T Element](data []byte) []T {
	if len(data) == 0 {
		return []T{}
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&data[0])), len(data)/int(unsafe.Sizeof(*new(T))))
}

// Shape returns the size of each axis.
func (m MemRef[T]) Shape() []int { return slices.Clone(m.array.Shape) }

// Strides returns the distance, in elements, between neighbours along each axis.
func (m MemRef[T]) Strides() []int { return slices.Clone(m.array.Strides) }

// At returns the element that has one index for each axis. As a slice does, it panics if one is out of range.
func (m MemRef[T]) At(indices ...int) T { return m.Data()[m.locate(indices)] }

// Set stores the element that At returns.
func (m MemRef[T]) Set(value T, indices ...int) { m.Data()[m.locate(indices)] = value }

func (m MemRef[T]) locate(indices []int) int {
	a := &m.array
	at, inRange := a.Offset, a.Shape != nil && len(indices) == len(a.Shape)
	for axis := 0; inRange && axis < len(indices); axis++ {
		inRange = uint(indices[axis]) < uint(a.Shape[axis])
		at += indices[axis] * a.Strides[axis]
	}
	if !inRange {
		panic(fmt.Sprintf("mlirjit: index %v is out of range for shape %v", slices.Clone(indices), a.Shape))
	}
	return at
}

// String gives the shape and then the elements in row-major order, as in "[2 2]: [1 2 3 4]".
func (m MemRef[T]) String() string {
	if m.array.Shape == nil {
		return "<nil>"
	}
	return fmt.Sprintf("%v: %v", m.array.Shape, elements[T](m.array.Dense().Data))
}
