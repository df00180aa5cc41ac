// Package lifecycle loads a Program with its libraries, lets Go call it, and takes all of it down again in order.
package lifecycle

import (
	"context"
	"errors"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/native"
	"github.com/mlirjit/mlirjit/internal/run/report"
)

// ErrClosed is the error of any use of a module after Close or Shutdown has begun.
var ErrClosed = errors.New("the module is closed")

// After either of these errors a module refuses calls, with an error that wraps it, and can still be closed.
type (
	TrapError = native.TrapError
	ExitError = native.ExitError
)

// UnresolvedError names every import that nothing defines, as the source spells them, sorted.
type UnresolvedError struct{ Names []string }

func (e *UnresolvedError) Error() string { return "unresolved" }

// LoadError is the error of Load. It reads as its cause.
type LoadError struct {
	Err error
	// Report tells what was set up and taken down again.
	Report report.Report
}

func (e *LoadError) Error() string { return e.Err.Error() }
func (e *LoadError) Unwrap() error { return e.Err }

// Module is a loaded Program. Its methods may be called concurrently.
type Module struct{}

// Load opens the libraries, maps the image, binds its imports and runs its constructors. If that fails, it takes down
// what it had set up and returns a *LoadError.
func Load(program *artifact.Program, options Options) (*Module, error) {
	_ = services
	return nil, errors.ErrUnsupported
}

// Call runs a Function's Entry on frame, which it makes escape to the heap. It allocates nothing.
func (m *Module) Call(entry artifact.Offset, frame []uint64) error { return errors.ErrUnsupported }

// Hold keeps a module from being taken down, so that results that point into it can be read after a call.
type Hold struct{}

// Hold fails as Call would if the module refuses calls. The caller must Release what it returns, once.
func (m *Module) Hold() (Hold, error) { return Hold{}, errors.ErrUnsupported }

// Call is Module.Call for a module that is held.
func (h Hold) Call(entry artifact.Offset, frame []uint64) error { return errors.ErrUnsupported }

// Release ends the hold.
func (h Hold) Release() {}

// Free frees a block that the module's malloc returned. The module must be held.
func (m *Module) Free(block unsafe.Pointer) {}

// Close is Shutdown with no limit on the wait.
func (m *Module) Close() error { return m.Shutdown(context.Background()) }

// Shutdown refuses new calls, waits for running calls and tasks, and takes the module down. If ctx ends the wait, the
// module stays as it is, refusing calls, until another Shutdown. The call that does the work returns the failures of exit
// handlers and destructors; any other waits for it and returns nil. It does not flush C's streams.
func (m *Module) Shutdown(ctx context.Context) error { return errors.ErrUnsupported }

// Report returns the events so far and, once the module has closed, what it left behind.
func (m *Module) Report() report.Report { return report.Report{} }

// Flush writes out what C's streams have buffered.
func Flush() error { return errors.ErrUnsupported }

// Exit takes down every live module, runs the destroy hooks of libraries that cannot unload, and ends the process through
// C's exit, which runs those libraries' destructors and flushes C's streams. A command that loaded a module ends with it.
func Exit(code int) {}

// Locate finds the module whose image holds a code address, and returns its Program and load address, or nil.
func Locate(address uintptr) (*artifact.Program, uintptr) { return nil, 0 }
