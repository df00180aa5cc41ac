package call

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/lifecycle"
)

// Function is a module's function whose types have been checked against Go's. It is immutable.
type Function struct {
	signature
	module *lifecycle.Module
	entry  artifact.Offset
	// plain marks a function of scalars that need neither a check nor a pin.
	plain bool
}

// Bind checks that Go's forms fit fn, a function of module.
func Bind(module *lifecycle.Module, fn *artifact.Function, params, results []Form) (*Function, error) {
	if err := Callable(fn); err != nil {
		return nil, err
	}
	s, err := match(fn.Name, fn.Signature, params, results)
	if err != nil {
		return nil, err
	}
	f := &Function{signature: s, module: module, entry: fn.Entry, plain: true}
	for _, s := range f.slots {
		f.plain = f.plain && !s.buffer && !s.traced && !s.ranged
	}
	return f, nil
}

// Callable tells why the host cannot call fn, if it cannot.
func Callable(fn *artifact.Function) error {
	if fn.Uncallable != "" {
		return fmt.Errorf("%s cannot be called: %s", fn.Name, fn.Uncallable)
	}
	return nil
}

// Frame is the room for one call at a time of a Function. It may be used again, and then allocates nothing.
type Frame struct {
	*Function
	// places holds the arguments' and then the results'.
	places []unsafe.Pointer
	words  []uint64
	pinner runtime.Pinner
	// buffers has an entry for each slot.
	buffers []buffer
	blocks  []uint64
	busy    atomic.Bool
}

// buffer is what a call keeps of a buffer while it runs.
type buffer struct {
	// Array is an argument's copy, if it needed one, or a result's view.
	Array
	// original is the memref that the module sees through a copy.
	original *Array
	// unranked is an argument's descriptor.
	unranked []uint64
}

// NewFrame returns a Frame that reads the arguments from, and writes the results to, whatever places holds at the time.
func (f *Function) NewFrame(places []unsafe.Pointer) *Frame {
	return &Frame{Function: f, places: places, words: Unshared[uint64](f.words), buffers: make([]buffer, len(f.slots))}
}

// Unshared makes a slice that fills cache lines of its own, so that calls on other cores do not contend for it.
func Unshared[T any](length int) []T {
	const linePair = 128
	perPair := linePair / int(unsafe.Sizeof(*new(T)))
	return make([]T, length, (length/perPair+1)*perPair)
}

// Do calls the function. A buffer result is copied into the Array at its place if that is dense and has its shape, and
// otherwise replaces it with a dense copy.
func (f *Frame) Do() error {
	if !f.plain {
		return f.doWithState()
	}
	// A host function may come back here: an entry reads the words before it calls anything, and writes them last.
	slots, places, words := f.slots, f.places, f.words
	for i := range f.params {
		slots[i].putScalar(words, places[i])
	}
	if err := f.module.Call(f.entry, words); err != nil {
		return err
	}
	for i := f.params; i < len(slots); i++ {
		slots[i].getScalar(words, places[i])
	}
	return nil
}

// doWithState leaves the Frame alone if it is in use, since two calls would free each other's results.
func (f *Frame) doWithState() error {
	if !f.busy.CompareAndSwap(false, true) {
		return f.NewFrame(f.places).run(copyResults)
	}
	defer f.busy.Store(false)
	return f.run(copyResults)
}

func (f *Frame) run(mode resultMode) error {
	// The module is held until the results are out of it, since one may be a view of a global.
	hold, err := f.module.Hold()
	if err != nil {
		return err
	}
	defer f.release(hold)
	for i := range f.params {
		if err := f.putArgument(i); err != nil {
			return f.refuse(i, err)
		}
	}
	if f.params < len(f.slots) {
		clear(f.words[f.slots[f.params].at:])
	}
	// A call may fail in a host function and still run to its end, with writes to keep and results to free.
	err = hold.Call(f.entry, f.words)
	f.listBlocks()
	if err == nil && mode != discardResults {
		err = f.viewResults()
	}
	f.copyBack()
	if err == nil && mode != discardResults {
		f.getResults(mode)
	}
	return err
}

func (f *Frame) release(hold lifecycle.Hold) {
	for _, block := range f.blocks {
		f.module.Free(pointer(block))
	}
	f.blocks = f.blocks[:0]
	hold.Release()
	f.pinner.Unpin()
	for i := range f.buffers {
		f.buffers[i].Array, f.buffers[i].original = Array{}, nil
	}
}

func (f *Frame) putArgument(index int) error {
	s, place := &f.slots[index], f.places[index]
	if s.buffer {
		return f.putBuffer(s, (*Array)(place), &f.buffers[index])
	}
	s.putScalar(f.words, place)
	if s.traced {
		f.pinner.Pin(*(*unsafe.Pointer)(place))
	}
	if s.ranged {
		return s.checkRange(f.words)
	}
	return nil
}

func (f *Frame) putBuffer(s *slot, a *Array, b *buffer) (err error) {
	if err := s.checkShape(a); err != nil {
		return err
	}
	fits := s.layoutFits(a)
	if !fits && s.Kind == artifact.MemRef {
		return fmt.Errorf("it was given shape %v with strides %v", a.Shape, a.Strides)
	}
	// A tensor has no layout to get wrong. Native code reads a narrow integer as if the bits above it were zero.
	if !fits || s.narrow && s.Elem.Bits > 1 {
		if b.Array, err = s.copyInLayout(a, allocateInGo); err != nil {
			return err
		}
		if s.Kind == artifact.MemRef {
			b.original = new(*a)
		}
		a = &b.Array
	}
	if len(a.Data) > 0 {
		f.pinner.Pin(&a.Data[0])
	}
	if !s.Unranked {
		s.describe(s.descriptor(f.words), a)
		return nil
	}
	if need := descriptorWords(len(a.Shape)); len(b.unranked) < need {
		b.unranked = make([]uint64, need)
	}
	f.pinner.Pin(&b.unranked[0])
	s.describe(b.unranked, a)
	f.words[s.at], f.words[s.at+1] = uint64(len(a.Shape)), uint64(uintptr(unsafe.Pointer(&b.unranked[0])))
	return nil
}

// copyBack brings the module's writes to the memrefs that it saw through a copy.
func (f *Frame) copyBack() {
	for i := range f.params {
		if b := &f.buffers[i]; b.original != nil {
			f.slots[i].widen(b.Data)
			b.original.copyFrom(&b.Array)
		}
	}
}
