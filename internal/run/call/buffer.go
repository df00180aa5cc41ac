package call

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

// The words of a ranked buffer's descriptor. The strides follow the sizes.
const (
	allocatedWord = iota
	alignedWord
	offsetWord
	sizesWord
)

var errNoView = errors.New("it was given a MemRef that views nothing")

// checkShape refuses an array that is not valid, or whose rank or static sizes are not the slot's.
func (s *slot) checkShape(a *Array) error {
	if a.Shape == nil && a.Data == nil {
		return errNoView
	}
	if !shapeFits(s.Type, a.Shape) {
		return fmt.Errorf("it was given shape %v", a.Shape)
	}
	return a.validate(s.size)
}

func shapeFits(t artifact.Type, shape []int) bool {
	if t.Unranked {
		return true
	}
	if len(shape) != len(t.Shape) {
		return false
	}
	for axis, size := range t.Shape {
		if size != artifact.Dynamic && size != int64(shape[axis]) {
			return false
		}
	}
	return true
}

// acceptsAnyLayout is true of an unranked memref.
func (s *slot) acceptsAnyLayout() bool { return s.Unranked && s.Kind == artifact.MemRef }

// layoutFits ignores the strides that never move to another element, and the offset, which describe can always meet.
func (s *slot) layoutFits(a *Array) bool {
	if s.Layout == nil {
		return s.acceptsAnyLayout() || a.isDense()
	}
	for axis, stride := range s.Layout.Strides {
		if stride != artifact.Dynamic && stride != int64(a.Strides[axis]) && a.Shape[axis] != 1 {
			return a.isEmpty()
		}
	}
	return true
}

// copyInLayout returns a copy of a, in memory from allocate, that has the slot's layout and holds narrow integers as
// native code expects them.
func (s *slot) copyInLayout(a *Array, allocate func(size int) []byte) (Array, error) {
	fresh := Array{Elem: s.Elem, Shape: a.Shape, Strides: s.stridesFor(a.Shape)}
	low, high, err := fresh.span(s.size)
	if err != nil {
		return Array{}, err
	}
	fresh.Offset, fresh.Data = -low, allocate((high-low)*s.size)
	fresh.copyFrom(a)
	if s.narrow {
		extend(fresh.Data, s.size, s.Elem.Bits, false)
	}
	return fresh, nil
}

func allocateInGo(size int) []byte { return make([]byte, size) }

// stridesFor keeps the layout's static strides, and chooses the others so that they step over those.
func (s *slot) stridesFor(shape []int) []int {
	if s.Layout == nil {
		return RowMajor(shape)
	}
	strides, reach := make([]int, len(shape)), 1
	for axis, stride := range s.Layout.Strides {
		if stride != artifact.Dynamic {
			strides[axis] = int(stride)
			reach += max(strides[axis], -strides[axis]) * max(shape[axis]-1, 0)
		}
	}
	for axis := len(shape) - 1; axis >= 0; axis-- {
		if s.Layout.Strides[axis] == artifact.Dynamic {
			strides[axis] = reach
			reach *= shape[axis]
		}
	}
	return strides
}

// describe writes the descriptor of a, whose layout fits. Its allocated pointer is null, so that neither the module nor
// the caller can free what it has only borrowed.
func (s *slot) describe(words []uint64, a *Array) {
	var offset int64
	if s.Layout != nil && s.Layout.Offset != artifact.Dynamic {
		offset = s.Layout.Offset
	}
	words[allocatedWord] = 0
	words[alignedWord] = address(a.Data) + uint64((int64(a.Offset)-offset)*int64(s.size))
	words[offsetWord] = uint64(offset)
	rank := len(a.Shape)
	for axis, dense := rank-1, 1; axis >= 0; axis-- {
		stride := a.Strides[axis]
		if s.Layout == nil && !s.acceptsAnyLayout() {
			stride = dense
		} else if s.Layout != nil && s.Layout.Strides[axis] != artifact.Dynamic {
			stride = int(s.Layout.Strides[axis])
		}
		words[sizesWord+axis], words[sizesWord+rank+axis] = uint64(a.Shape[axis]), uint64(stride)
		dense *= a.Shape[axis]
	}
}

func descriptorWords(rank int) int { return sizesWord + 2*rank }

// descriptor returns the ranked descriptor of the buffer in frame, or nil for an unranked one that was never written.
func (s *slot) descriptor(frame []uint64) []uint64 {
	if !s.Unranked {
		return frame[s.at : s.at+s.words]
	}
	if frame[s.at+1] == 0 {
		return nil
	}
	return unsafe.Slice((*uint64)(pointer(frame[s.at+1])), descriptorWords(int(frame[s.at])))
}

// view returns the buffer in frame as an Array that shares both its elements and its descriptor.
func (s *slot) view(frame []uint64) (Array, error) {
	words := s.descriptor(frame)
	if words == nil {
		return Array{}, errors.New("the module gave no descriptor")
	}
	rank := (len(words) - sizesWord) / 2
	extents := unsafe.Slice((*int)(unsafe.Pointer(&words[0])), len(words))[sizesWord:]
	a := Array{Elem: s.Elem, Shape: extents[:rank:rank], Strides: extents[rank:]}
	low, high, err := a.span(s.size)
	if err != nil || high == low {
		return a, err
	}
	if words[alignedWord] == 0 {
		return a, errors.New("the module gave a null buffer")
	}
	lowest := words[alignedWord] + (words[offsetWord]+uint64(low))*uint64(s.size)
	a.Offset, a.Data = -low, unsafe.Slice((*byte)(pointer(lowest)), (high-low)*s.size)
	return a, nil
}

// copyOut returns a dense copy, in Go's memory, of a view of native memory.
func (s *slot) copyOut(view *Array) Array {
	dense := view.clone()
	s.widen(dense.Data)
	return dense
}

func overlap(a, b []byte) bool {
	return len(a) > 0 && len(b) > 0 && address(a) < address(b)+uint64(len(b)) && address(b) < address(a)+uint64(len(a))
}
