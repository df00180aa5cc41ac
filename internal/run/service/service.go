// Package service is the contract between a module's lifecycle and the runtimes that keep state for it: the worker
// pool, the async runtime and the devices. Their C side is ../native/native.h.
package service

import (
	"context"
	"time"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/native"
	"github.com/mlirjit/mlirjit/internal/run/report"
)

// Module is what a service sees of the module that it serves.
type Module struct {
	Program *artifact.Program
	// Native runs C functions on the module's thread, and its Pointer is the mlirjit_module of native.h.
	Native *native.Module
	// Base is the image's load address.
	Base unsafe.Pointer
	// Record adds to the report an event that began at start and ends now. Any thread may call it.
	Record func(action, subject string, start time.Time)
}

// New makes a module's service once the image is mapped, or returns nil if the Program has no use for one. It runs on
// every load, so it must be quick to say no.
type New func(*Module) Service

// Service is one runtime's state for one module. Its methods stand in the order of their first call. Those from Drain
// on are called after a failed load too, whether or not Start was. They run on a Go thread: what must run on the
// module's thread goes through Module.Native.Run.
type Service interface {
	// Provide offers an import at the rank of the built-in support, below the listed libraries. The zero Import declines.
	Provide(name string) native.Import
	// Interpose may replace what the import order chose for name, and so outranks all of it. The chosen address is nil
	// if nothing defines the name, or if a service provides it. The zero Import leaves the choice alone.
	Interpose(name string, chosen unsafe.Pointer) native.Import
	// Start runs when every import is bound, before the constructors. An error fails the load.
	Start() error
	// Drain waits for work in flight, or until ctx ends. It runs in phase 1 and again after each exit handler and
	// destructor. Inside exit it may be called on one of the service's own threads, and must not wait for that one.
	Drain(ctx context.Context) error
	// Release is phase 4: it ends threads and gives back what libraries hold for the module. The imports must stay
	// callable, because a library may still call into the module. When exiting, other threads may be in the middle of a
	// call, so it neither joins threads nor frees what they use. Services are released in reverse order.
	Release(exiting bool)
	// Report adds the service's leftovers. It may be called at any time and on any thread, but not after Free.
	Report(*report.Report)
	// Free follows the unmapping of the module's code, which may be long after Close, or never.
	Free()
}

// Base does nothing at each step. A service embeds it and overrides what it needs.
type Base struct{}

func (Base) Provide(string) native.Import                   { return native.Import{} }
func (Base) Interpose(string, unsafe.Pointer) native.Import { return native.Import{} }
func (Base) Start() error                                   { return nil }
func (Base) Drain(context.Context) error                    { return nil }
func (Base) Release(bool)                                   {}
func (Base) Report(*report.Report)                          {}
func (Base) Free()                                          {}
