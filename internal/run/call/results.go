package call

import (
	"slices"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

// resultMode says what becomes of the results of a call.
type resultMode int

const (
	copyResults resultMode = iota
	adoptResults
	discardResults
)

// listBlocks finds the heap blocks that the results own, each once.
func (f *Frame) listBlocks() {
	own := func(block uint64) {
		if block != 0 && block != artifact.StaticBuffer && !slices.Contains(f.blocks, block) {
			f.blocks = append(f.blocks, block)
		}
	}
	for i := f.params; i < len(f.slots); i++ {
		s := &f.slots[i]
		if !s.buffer {
			continue
		}
		if words := s.descriptor(f.words); words != nil {
			own(words[allocatedWord])
		}
		if s.Unranked {
			own(f.words[s.at+1])
		}
	}
}

// viewResults comes before any result is written, so that a call that fails writes none.
func (f *Frame) viewResults() (err error) {
	for i := f.params; i < len(f.slots); i++ {
		if s := &f.slots[i]; s.buffer {
			if f.buffers[i].Array, err = s.view(f.words); err != nil {
				return f.refuse(i, err)
			}
		}
	}
	return nil
}

func (f *Frame) getResults(mode resultMode) {
	// A result may be a view of an argument that is also where this or another result goes.
	for i := f.params; i < len(f.slots); i++ {
		if f.slots[i].buffer && f.wouldBeOverwritten(i) {
			f.buffers[i].Array = f.buffers[i].clone()
		}
	}
	for i := f.params; i < len(f.slots); i++ {
		s := &f.slots[i]
		if !s.buffer {
			s.getScalar(f.words, f.places[i])
			continue
		}
		view, place := &f.buffers[i].Array, (*Array)(f.places[i])
		switch {
		case mode == adoptResults && f.adopt(s, view):
			*place = view.Dense()
		case !receives(place, view):
			*place = s.copyOut(view)
		case s.narrow:
			dense := s.copyOut(view)
			place.copyFrom(&dense)
		case !sameView(place, view):
			place.copyFrom(view)
		}
	}
}

// receives reports whether the elements of a result can go into the Array at its place.
func receives(place, result *Array) bool {
	return place.Data != nil && slices.Equal(place.Shape, result.Shape) && place.isDense()
}

func sameView(a, b *Array) bool {
	size := a.Elem.Size()
	return address(a.Data)+uint64(a.Offset*size) == address(b.Data)+uint64(b.Offset*size) && slices.Equal(a.Strides, b.Strides)
}

func (f *Frame) wouldBeOverwritten(index int) bool {
	view := &f.buffers[index].Array
	for i := f.params; i < len(f.slots); i++ {
		if !f.slots[i].buffer {
			continue
		}
		place, result := (*Array)(f.places[i]), &f.buffers[i].Array
		if receives(place, result) && overlap(place.Data, view.Data) && (i != index || !sameView(place, result)) {
			return true
		}
	}
	return false
}

// adopt reports whether a result's memory outlasts the module, and if so sees to it that it is not freed.
func (f *Frame) adopt(s *slot, view *Array) bool {
	if s.narrow && s.Elem.Bits > 1 || !view.isDense() {
		return false
	}
	if block := s.descriptor(f.words)[allocatedWord]; block != 0 && block != artifact.StaticBuffer {
		f.blocks = slices.DeleteFunc(f.blocks, func(b uint64) bool { return b == block })
		return true
	}
	for i := range f.params {
		if f.slots[i].buffer && overlap((*Array)(f.places[i]).Data, view.Data) {
			return true
		}
	}
	return false
}
