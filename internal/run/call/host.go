package call

// #include <stdlib.h>
import "C"

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

// Host is a function that a module declares, whose types have been checked against those of Go's definition.
type Host struct{ signature }

// BindHost checks that Go's forms fit a declaration.
func BindHost(declared *artifact.Host, params, results []Form) (*Host, error) {
	if declared.Uncallable != "" {
		return nil, fmt.Errorf("%s cannot be defined in Go: %s", declared.Name, declared.Uncallable)
	}
	s, err := match(declared.Name, declared.Signature, params, results)
	if err != nil {
		return nil, err
	}
	return &Host{s}, nil
}

// Serve answers a module's call. It moves the arguments from frame to their places, runs body, and moves the results
// from their places to frame. A memref argument is a view of the module's memory, and a buffer result a copy that the
// module owns.
func (h *Host) Serve(frame []uint64, places []unsafe.Pointer, body func() error) error {
	for i := range h.params {
		if err := h.slots[i].borrow(frame, places[i]); err != nil {
			return h.refuse(i, err)
		}
	}
	err := body()
	for i := range h.params {
		h.slots[i].giveBack(frame, places[i])
	}
	if err != nil {
		return err
	}
	// Nothing is allocated until every result is known to be good.
	for i := h.params; i < len(h.slots); i++ {
		if err := h.slots[i].checkResult(frame, places[i]); err != nil {
			return h.refuse(i, err)
		}
	}
	for i := h.params; i < len(h.slots); i++ {
		if s := &h.slots[i]; s.buffer {
			if err := s.handOver(frame, (*Array)(places[i])); err != nil {
				return h.refuse(i, err)
			}
		}
	}
	return nil
}

// isBorrowedAsCopy is true of a tensor, which may be a constant in read-only memory, and of narrow integers.
func (s *slot) isBorrowedAsCopy() bool {
	return s.Kind == artifact.Tensor || s.narrow && s.Elem.Bits > 1
}

func (s *slot) borrow(frame []uint64, place unsafe.Pointer) error {
	if !s.buffer {
		s.getScalar(frame, place)
		return nil
	}
	view, err := s.view(frame)
	switch {
	case err != nil:
		return err
	case s.isBorrowedAsCopy():
		view = s.copyOut(&view)
	default:
		view.Shape, view.Strides = slices.Clone(view.Shape), slices.Clone(view.Strides)
	}
	*(*Array)(place) = view
	return nil
}

// giveBack brings the host's writes to a memref that it saw through a copy. Without any, it writes nothing, since the
// memref may be a constant.
func (s *slot) giveBack(frame []uint64, place unsafe.Pointer) {
	if s.Kind != artifact.MemRef || !s.isBorrowedAsCopy() {
		return
	}
	view, _ := s.view(frame) // as it was for borrow
	if after := (*Array)(place); !slices.Equal(after.Data, s.copyOut(&view).Data) {
		stored := after.clone()
		extend(stored.Data, s.size, s.Elem.Bits, false)
		view.copyFrom(&stored)
	}
}

// checkResult also moves a scalar into frame.
func (s *slot) checkResult(frame []uint64, place unsafe.Pointer) error {
	if s.buffer {
		return s.checkShape((*Array)(place))
	}
	if s.putScalar(frame, place); s.ranged {
		return s.checkRange(frame)
	}
	return nil
}

func (s *slot) handOver(frame []uint64, a *Array) error {
	owned, err := s.copyInLayout(a, allocateInC)
	if err != nil {
		return err
	}
	if s.Unranked {
		frame[s.at], frame[s.at+1] = uint64(len(a.Shape)), address(allocateInC(8*descriptorWords(len(a.Shape))))
	}
	words := s.descriptor(frame)
	s.describe(words, &owned)
	words[allocatedWord] = address(owned.Data)
	return nil
}

func allocateInC(size int) []byte {
	return unsafe.Slice((*byte)(C.malloc(C.size_t(max(size, 1)))), size)
}
