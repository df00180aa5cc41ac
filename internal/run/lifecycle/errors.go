package lifecycle

import (
	"errors"
	"strings"

	"github.com/mlirjit/mlirjit/internal/run/library"
	"github.com/mlirjit/mlirjit/internal/run/native"
	"github.com/mlirjit/mlirjit/internal/run/report"
)

// ErrClosed is the error of any use of a module after Close or Shutdown has begun.
var ErrClosed = errors.New("the module is closed")

var errCloseInside = errors.New("a module cannot be closed from inside one of its own host functions")

// After either of these errors a module refuses calls, with an error that wraps it, and can still be closed.
type (
	TrapError = native.TrapError
	ExitError = native.ExitError
)

// LibraryError is a library that could not be opened.
type LibraryError = library.OpenError

// UnresolvedError names every import that nothing defines, as the source spells them, sorted.
type UnresolvedError struct{ Names []string }

func (e *UnresolvedError) Error() string {
	if len(e.Names) == 1 {
		return "unresolved symbol: " + e.Names[0]
	}
	return "unresolved symbols: " + strings.Join(e.Names, ", ")
}

// LoadError is the error of Load. It reads as its cause.
type LoadError struct {
	Err error
	// Report tells what was set up and taken down again.
	Report report.Report
}

func (e *LoadError) Error() string { return e.Err.Error() }
func (e *LoadError) Unwrap() error { return e.Err }
