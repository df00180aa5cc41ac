package mlirjit

import (
	"errors"
	"fmt"

	"github.com/mlirjit/mlirjit/internal/driver"
	"github.com/mlirjit/mlirjit/internal/protocol"
	"github.com/mlirjit/mlirjit/internal/run/lifecycle"
)

// ErrClosed matches, by errors.Is, the error of any use of a Module or a Compiler once its Close has begun.
var ErrClosed = lifecycle.ErrClosed

// CompileError is the compiler's refusal of a source or of an option.
type CompileError struct {
	// Diagnostics is all that the compiler said. A note follows the message that it belongs to.
	Diagnostics []Diagnostic
}

// Error is the first error with its place. Diagnostics has the rest, and the source lines.
func (e *CompileError) Error() string {
	for _, d := range e.Diagnostics {
		if d.Severity == protocol.Error {
			return d.internal().Headline()
		}
	}
	return "the compiler failed, and gave no reason"
}

// Diagnostic is one message of the compiler.
type Diagnostic struct {
	// Severity is "error", "warning", "note" or "remark".
	Severity string
	Message  string
	File     string
	// Line and Column count from 1, and are 0 when the place is unknown.
	Line, Column int

	excerpt, caret string
}

// String is the message with its place and, under it, the source line.
func (d Diagnostic) String() string { return d.internal().String() }

func (d Diagnostic) internal() protocol.Diagnostic {
	return protocol.Diagnostic{
		Severity: d.Severity, Message: d.Message, File: d.File, Line: d.Line, Column: d.Column,
		Excerpt: d.excerpt, Caret: d.caret,
	}
}

// TrapError is a failed cf.assert, a failed bounds check or a call of abort. The module refuses calls after it, with
// errors that wrap it.
type TrapError struct {
	Message string
	// Place is "file:line:column", or empty if it is unknown.
	Place string
}

// Error is the message with its place.
func (e *TrapError) Error() string {
	return (&lifecycle.TrapError{Message: e.Message, Place: e.Place}).Error()
}

// ExitError is a module's call of exit, which ends the call and not the process. The module refuses calls after it,
// with errors that wrap it.
type ExitError struct {
	Code int
}

// Error gives the code.
func (e *ExitError) Error() string { return (&lifecycle.ExitError{Code: e.Code}).Error() }

// matching reads as its error, and also matches the public forms of errors that that wraps.
type matching struct {
	error
	public []error
}

func (e *matching) Unwrap() []error { return append([]error{e.error}, e.public...) }

func publicCompileError(err error) error {
	if errors.Is(err, driver.ErrPoolClosed) {
		return &matching{err, []error{ErrClosed}}
	}
	refusal, ok := errors.AsType[*driver.CompileError](err)
	if !ok || len(refusal.Diagnostics) == 0 {
		return err
	}
	public := &CompileError{}
	for _, d := range refusal.Diagnostics {
		public.Diagnostics = append(public.Diagnostics, Diagnostic{d.Severity, d.Message, d.File, d.Line, d.Column, d.Excerpt, d.Caret})
	}
	return public
}

func publicRunError(err error) error {
	if err == nil {
		return nil
	}
	return withPublicFailures(err)
}

func withPublicFailures(err error) error {
	var public []error
	if trap, ok := errors.AsType[*lifecycle.TrapError](err); ok {
		public = append(public, &TrapError{Message: trap.Message, Place: trap.Place})
	}
	if exit, ok := errors.AsType[*lifecycle.ExitError](err); ok {
		public = append(public, &ExitError{Code: exit.Code})
	}
	switch {
	case len(public) == 0:
		return err
	case len(public) == 1 && public[0].Error() == err.Error():
		return public[0]
	default:
		return &matching{err, public}
	}
}

func errNil(what string) error { return fmt.Errorf("the %s is nil", what) }

func errNotMade(what, maker string) error {
	return fmt.Errorf("the %s did not come from %s", what, maker)
}
