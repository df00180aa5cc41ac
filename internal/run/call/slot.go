// Package call moves values between Go's memory and a module's frames: the one mechanism under typed calls, dynamic
// calls and host functions.
//
// A Go value is reached through a place, which points to a scalar's bytes or to a buffer's Array.
package call

import (
	"fmt"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

// Form is a Go type, as far as it matters to a call. The zero Elem fits nothing.
type Form struct {
	// Name spells the type in errors.
	Name   string
	Elem   artifact.Scalar
	Buffer bool
	// Traced marks a pointer that the garbage collector follows.
	Traced bool
}

func (f Form) fits(t artifact.Type) bool {
	return t.Kind != artifact.Opaque && f.Buffer == t.IsBuffer() && holds(f.Elem, t.Elem)
}

// holds reports whether values of type given stand for those of type declared with no conversion.
func holds(given, declared artifact.Scalar) bool {
	if given == declared {
		return true
	}
	if !given.IsInteger() || !declared.IsInteger() || given.Bits == 1 || declared.Bits == 1 {
		return given.Bits == 1 && declared.Bits == 1
	}
	// Only a whole number of bytes can be a container for an odd width.
	if given.Bits != 8*declared.Size() {
		return false
	}
	switch declared.Class {
	case artifact.Signed:
		return given.Class != artifact.Unsigned
	case artifact.Unsigned:
		return given.Class != artifact.Signed
	default:
		return true
	}
}

// slot is an argument or a result: where it lies in a frame, and how it gets there.
type slot struct {
	artifact.Type
	at, words int
	// size is the bytes of a Go element.
	size int
	// narrow marks an integer that does not fill its Go element, and signed one that is extended with its sign.
	narrow, signed bool
	// ranged marks a narrow scalar whose Go type can hold values that it cannot.
	ranged         bool
	buffer, traced bool
}

// signature is a function's slots: the arguments, then the results.
type signature struct {
	name   string
	slots  []slot
	params int
	words  int
}

// match checks Go's forms against the types that a function declares.
func match(name string, declared artifact.Signature, params, results []Form) (signature, error) {
	if len(params) != len(declared.Params) || len(results) != len(declared.Results) {
		return signature{}, fmt.Errorf("%s is %s, with %s and %s, but Go has %s and %s", name, declared,
			count(len(declared.Params), "argument"), count(len(declared.Results), "result"),
			count(len(params), "argument"), count(len(results), "result"))
	}
	s := signature{name: name, params: len(params), slots: make([]slot, 0, len(params)+len(results))}
	if err := s.add(declared.Params, params); err != nil {
		return s, err
	}
	return s, s.add(declared.Results, results)
}

func (s *signature) add(types []artifact.Type, forms []Form) error {
	for i, t := range types {
		form := forms[i]
		if !form.fits(t) {
			return fmt.Errorf("%s is %s, but its Go type is %s", s.position(len(s.slots)), t, form.Name)
		}
		size := t.Elem.Size()
		narrow := t.Elem.IsInteger() && t.Elem.Bits < 8*size
		s.slots = append(s.slots, slot{
			Type: t, at: s.words, words: t.Words(), size: size, narrow: narrow,
			signed: t.Elem.Bits > 1 && form.Elem.Class != artifact.Unsigned,
			ranged: narrow && form.Elem.Bits == 8*size,
			buffer: t.IsBuffer(), traced: form.Traced,
		})
		s.words += t.Words()
	}
	return nil
}

// position names a slot, counting from 1.
func (s *signature) position(index int) string {
	if index < s.params {
		return fmt.Sprintf("%s: argument %d", s.name, index+1)
	}
	return fmt.Sprintf("%s: result %d", s.name, index-s.params+1)
}

func (s *signature) refuse(index int, reason error) error {
	return fmt.Errorf("%s is %s, but %w", s.position(index), s.slots[index].Type, reason)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// putScalar moves a scalar from its place into frame.
func (s *slot) putScalar(frame []uint64, place unsafe.Pointer) {
	switch s.size {
	case 4:
		frame[s.at] = uint64(*(*uint32)(place))
	case 8:
		frame[s.at] = *(*uint64)(place)
	default:
		copy(s.bytes(frame), unsafe.Slice((*byte)(place), s.size))
	}
}

// checkRange refuses a ranged scalar in frame that would lose bits.
func (s *slot) checkRange(frame []uint64) error {
	spare, lost := 64-8*s.size, 64-s.Elem.Bits
	word := frame[s.at] << spare
	if value := int64(word) >> spare; s.signed && value<<lost>>lost != value {
		return fmt.Errorf("%d is out of its range", value)
	}
	if value := word >> spare; !s.signed && value<<lost>>lost != value {
		return fmt.Errorf("%d is out of its range", value)
	}
	return nil
}

// getScalar moves a scalar from frame to its place.
func (s *slot) getScalar(frame []uint64, place unsafe.Pointer) {
	switch {
	case s.size == 4 && !s.narrow:
		*(*uint32)(place) = uint32(frame[s.at])
	case s.traced:
		*(*unsafe.Pointer)(place) = pointer(frame[s.at])
	case s.size == 8 && !s.narrow:
		*(*uint64)(place) = frame[s.at]
	default:
		value := unsafe.Slice((*byte)(place), s.size)
		copy(value, s.bytes(frame))
		s.widen(value)
	}
}

// widen turns elements as native code leaves them into Go's.
func (s *slot) widen(data []byte) {
	if s.narrow {
		extend(data, s.size, s.Elem.Bits, s.signed)
	}
}

func (s *slot) bytes(frame []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&frame[s.at])), 8*s.words)
}

// pointer turns an address that native code gave into a pointer. It is outside Go's heap, or in a pinned argument.
func pointer(address uint64) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&address)) }

func address(data []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(data)))) }
