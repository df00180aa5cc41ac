// Package native is where Go enters a module's code and where that code calls back.
package native

import (
	"errors"
	"unsafe"
)

// Import is a C function of the engine as one module imports it. When called it finds Context, which must not be Go
// memory, in mlirjit_context. With a nil Context the module calls Function directly.
type Import struct {
	Function, Context unsafe.Pointer
}

// Module is the C side of a loaded module.
type Module struct{ c unsafe.Pointer }

// Pointer returns the mlirjit_module.
func (m *Module) Pointer() unsafe.Pointer { return m.c }

// Run calls the C function void (void *) on the module's thread, and returns the failure that cut it short, if any.
func (m *Module) Run(function, argument unsafe.Pointer) error { return errors.ErrUnsupported }

// TrapError is a failed assertion, an abort or a fault that the engine detected in a module.
type TrapError struct {
	Message string
	// Place is "file:line:column", or empty.
	Place string
}

func (e *TrapError) Error() string { return e.Message }

// ExitError is a module's call of exit.
type ExitError struct{ Code int }

func (e *ExitError) Error() string { return "exit" }
