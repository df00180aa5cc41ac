package native

// #include "internal.h"
import "C"

import (
	"cmp"
	"fmt"
	"runtime/cgo"
	"sync/atomic"
)

// TrapError is a failed assertion, an abort or a fault that the engine detected in a module.
type TrapError struct {
	Message string
	// Place is "file:line:column", or empty.
	Place string
}

func (e *TrapError) Error() string {
	if e.Place == "" {
		return e.Message
	}
	return e.Place + ": " + e.Message
}

// ExitError is a module's call of exit.
type ExitError struct{ Code int }

func (e *ExitError) Error() string { return fmt.Sprintf("the module called exit(%d)", e.Code) }

// posted is a failure on a thread where no call waits for it. Which call caused it is unknown, so each one that it may
// concern returns it.
type posted struct {
	err      error
	returned atomic.Bool
}

func (p *posted) take() error {
	p.returned.Store(true)
	return p.err
}

// Stopped returns the trap or exit after which the module's state cannot be trusted, or nil.
func (m *Module) Stopped() error {
	if err := m.stopped.Load(); err != nil {
		return *err
	}
	return nil
}

// Unreported returns a failure that no call has returned, or nil.
func (m *Module) Unreported() error {
	for _, p := range []*posted{m.posted.Load(), m.failedTask.Load()} {
		if p != nil && !p.returned.Load() {
			return p.take()
		}
	}
	return nil
}

func (m *Module) outcome(failure *C.mlirjit_failure, before *posted) error {
	if failure != nil {
		if err := m.receive(failure); err != nil {
			return err
		}
	}
	if latest := m.posted.Load(); latest != before {
		return latest.take()
	}
	// The call was abandoned, so a task has failed.
	return cmp.Or(m.failedTask.Load(), before).take()
}

// receive frees a failure and returns it as an error, or nil if it only follows from a posted one.
func (m *Module) receive(failure *C.mlirjit_failure) error {
	defer C.mlirjit_free_failure(failure)
	var err error
	switch failure.kind {
	case C.MLIRJIT_HOST_ERROR:
		handle := cgo.Handle(failure.error)
		defer handle.Delete()
		return handle.Value().(error)
	case C.MLIRJIT_ABANDONED:
		return nil
	case C.MLIRJIT_EXIT:
		err = &ExitError{Code: int(failure.status)}
	default:
		err = &TrapError{Message: C.GoString(failure.message), Place: C.GoString(failure.place)}
	}
	m.stopped.CompareAndSwap(nil, &err)
	return err
}

//export mlirjitPost
func mlirjitPost(module C.uintptr_t, failure *C.mlirjit_failure) {
	m := cgo.Handle(module).Value().(*Module)
	to := &m.posted
	if failure.kind == C.MLIRJIT_HOST_ERROR && failure.unwound {
		to = &m.failedTask
	}
	if err := m.receive(failure); err != nil {
		to.Store(&posted{err: err})
	}
}

//export mlirjitDropError
func mlirjitDropError(handle C.uintptr_t) { cgo.Handle(handle).Delete() }
