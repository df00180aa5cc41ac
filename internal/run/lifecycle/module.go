// Package lifecycle loads a Program with its libraries, lets Go call it, and takes all of it down again in order.
// load.go and teardown.go each begin with that order.
package lifecycle

import (
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/image"
	"github.com/mlirjit/mlirjit/internal/run/library"
	"github.com/mlirjit/mlirjit/internal/run/native"
	"github.com/mlirjit/mlirjit/internal/run/service"
)

// Module is a loaded Program. Its methods may be called concurrently.
type Module struct {
	gate   gate
	native *native.Module
	image  *image.Image
	// librarysFree is set when the module allocates from a listed library.
	librarysFree unsafe.Pointer

	serial  uint64
	program *artifact.Program
	options Options
	account account

	// closer is held by one Shutdown at a time, for the wait too. work is held by the load and by the teardown, and
	// guards the fields below it.
	closer, work chan struct{}
	down         atomic.Bool
	// exiter is the thread that takes the module down inside exit.
	exiter atomic.Int64

	libraries library.Set
	// libraryCalls is the functions that a kept callback could call in a library that has unloaded.
	libraryCalls []boundImport
	services     []service.Service
	// unreleased is how many of the services are yet to be released.
	unreleased int
	// destructors is those that are yet to run, the next one last.
	destructors []artifact.Structor
	// tasksStuck says that exit gave up waiting for async tasks.
	tasksStuck bool
	// failures is those of module code that a load or a teardown ran.
	failures []error
}

// Call runs a Function's Entry on frame, which it makes escape to the heap. It allocates nothing.
func (m *Module) Call(entry artifact.Offset, frame []uint64) error {
	lane := m.gate.enter()
	defer m.gate.leave(lane)
	if m.refuses() {
		return m.refusal()
	}
	return m.native.Call(uintptr(m.image.At(entry)), frame)
}

// refuses is asked from inside the gate, which keeps the answer good until the caller leaves.
func (m *Module) refuses() bool { return m.gate.shut.Load() || m.native.Stopped() != nil }

func (m *Module) refusal() error {
	if m.gate.shut.Load() {
		return ErrClosed
	}
	return fmt.Errorf("the module takes no calls after this failure: %w", m.native.Stopped())
}

// Hold keeps a module from being taken down, so that results that point into it can be read after a call.
type Hold struct {
	module *Module
	lane   *lane
}

// Hold fails as Call would if the module refuses calls. The caller must Release what it returns, once.
func (m *Module) Hold() (Hold, error) {
	lane := m.gate.enter()
	if m.refuses() {
		m.gate.leave(lane)
		return Hold{}, m.refusal()
	}
	return Hold{m, lane}, nil
}

// Call is Module.Call for a module that is held.
func (h Hold) Call(entry artifact.Offset, frame []uint64) error {
	return h.module.native.Call(uintptr(h.module.image.At(entry)), frame)
}

// Release ends the hold.
func (h Hold) Release() { h.module.gate.leave(h.lane) }

// Free frees a block that the module's malloc returned. The module must be held.
func (m *Module) Free(block unsafe.Pointer) {
	if m.librarysFree == nil {
		m.native.FreeBlock(block)
		return
	}
	_ = m.native.Run(m.librarysFree, block)
}
