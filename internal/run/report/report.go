// Package report is the account of one module's life, as plain data: what happened when, and what was left behind.
package report

import (
	"time"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

// Report is a module's events so far. The leftovers are complete once the module has closed.
type Report struct {
	Events    []Event
	Threads   []Thread
	Libraries []Library
	// Blocks is filled only for a module that was loaded for an audit.
	Blocks []Blocks
	Async  Async
	Images []Image
	// Leftovers are those of kinds that have no field of their own.
	Leftovers []Leftover
	// CodeKept says why the module's code is still mapped after it closed, and is empty if it is not.
	CodeKept string
}

// Stage is a half of the lifecycle.
type Stage string

// The stages.
const (
	Load     Stage = "load"
	Teardown Stage = "teardown"
)

// Event is one step of a load or a teardown.
type Event struct {
	Stage Stage
	// Action is what was done, such as "open", "init hook" or "destructor", and Subject to what, if that needs saying.
	Action   string
	Subject  string
	Start    time.Time
	Duration time.Duration
}

// Thread is a thread that the module or one of its libraries started, and that outlived the module.
type Thread struct {
	ID   int
	Name string
	// Engine marks a worker of a runtime that the engine opened by itself. It is no finding.
	Engine bool
}

// Library is a library that was still loaded after the module closed.
type Library struct {
	Path   string
	Reason string
	// Engine marks a library that the engine opened by itself, and Shared one that another live module uses. Neither is
	// a finding.
	Engine bool
	Shared bool
}

// Blocks is the heap blocks that one place in the module allocated and that were never freed.
type Blocks struct {
	// Caller is the address that the allocation returned to, or 0 if that is outside the image.
	Caller artifact.Offset
	Count  int64
	Bytes  int64
}

// Async counts the async objects that were never released.
type Async struct {
	Tokens, Values, Groups int64
}

// Image is a device image that was registered for the module.
type Image struct {
	// Runtime is "cpu", "cuda", "hip" or "sycl".
	Runtime string
	Name    string
	Kernels []string
	// Repair says what the engine did in the module's place, and is empty if the module did all of it right.
	Repair string
}

// Leftover is something else that outlived the module, such as device memory.
type Leftover struct {
	Kind   string
	Detail string
}
