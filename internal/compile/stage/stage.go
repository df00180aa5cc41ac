// Package stage is the vocabulary of lowering: the module on its way down, the rows of the table that takes it there,
// and the passes that mlirjit adds to MLIR's.
package stage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

// LibmPrefix starts the name under which lowering declares a function of libm, so that it cannot clash with one of the
// module's. The code generator takes the prefix off.
const LibmPrefix = "mlirjit.libm."

// Stage is one row of the lowering table.
type Stage struct {
	// Name is a word or two, shown as progress.
	Name string
	// Why is the reason for the stage, in one sentence.
	Why string
	// When looks at the module as the stages before have left it. Nil means always.
	When Condition
	// Passes is pipeline text. Our own passes may stand at its top level, with no options: they read Unit.Options.
	Passes string
}

// Pass is a pass of our own. Its name in a pipeline starts with "mlirjit-".
type Pass func(*Unit) error

// Condition decides whether a stage runs.
type Condition func(*Unit) bool

// Has holds when the module has one of the ops, or an op of one of the dialects.
func Has(names ...string) Condition { return func(u *Unit) bool { return u.Has(names...) } }

// Target is the processor that the host's code is for.
type Target struct {
	// CPU and Features have LLVM's names, such as "znver3" and "avx2".
	CPU      string
	Features []string
}

// Has reports whether the processor has a feature.
func (t Target) Has(feature string) bool { return slices.Contains(t.Features, feature) }

// Unit is one module being compiled.
type Unit struct {
	Module  mlir.Op
	Options protocol.Options
	Target  Target

	// What the module holds, counted when first asked for after a change.
	names   map[string]bool
	types   map[mlir.Type]bool
	symbols map[string]mlir.Op
}

// Changed forgets what the module held. The table calls it after every pass.
func (u *Unit) Changed() { u.names, u.types, u.symbols = nil, nil, nil }

// Has reports whether the module has one of the ops, or an op of one of the dialects.
func (u *Unit) Has(names ...string) bool {
	if u.names == nil {
		u.names = map[string]bool{}
		u.Module.Find(func(name string) bool {
			if !u.names[name] {
				dialect, _, _ := strings.Cut(name, ".")
				u.names[name], u.names[dialect] = true, true
			}
			return false
		})
	}
	return slices.ContainsFunc(names, func(name string) bool { return u.names[name] })
}

// HasType reports whether a value or a function's signature has a type that is wanted.
func (u *Unit) HasType(wanted func(mlir.Type) bool) bool {
	if u.types == nil {
		u.types = map[mlir.Type]bool{}
		for _, op := range u.Module.All() {
			types := mlir.TypesOf(op.Results())
			if op.Is("func.func") {
				params, results := op.Attr("function_type").Type().Signature()
				types = slices.Concat(params, results)
			}
			for _, t := range types {
				u.types[t] = true
			}
		}
	}
	for t := range u.types {
		if wanted(t) {
			return true
		}
	}
	return false
}

// Symbol returns the op that defines name directly in the module, or null.
func (u *Unit) Symbol(name string) mlir.Op {
	if u.symbols == nil {
		u.symbols = map[string]mlir.Op{}
		for _, op := range u.Module.Body().Ops() {
			if symbol := op.Symbol(); symbol != "" {
				u.symbols[symbol] = op
			}
		}
	}
	return u.symbols[name]
}

// Define returns the symbol of that name. If the module has none it first adds text, which defines it, at the location
// of the op that needs it.
func (u *Unit) Define(name string, user mlir.Op, text func() string) mlir.Op {
	if u.Symbol(name).IsNull() {
		for _, op := range u.Module.Append(text(), user.Location()) {
			u.symbols[op.Symbol()] = op
		}
	}
	return u.symbols[name]
}

// FreshName returns prefix with a number after it, which no symbol of the module has.
func (u *Unit) FreshName(prefix string) string {
	u.Symbol(prefix)
	for n := len(u.symbols); ; n++ {
		if name := fmt.Sprint(prefix, ".", n); u.Symbol(name).IsNull() {
			return name
		}
	}
}

// Run runs MLIR's passes from within one of ours.
func (u *Unit) Run(passes string) error {
	defer u.Changed()
	return u.Module.RunPasses(passes, false)
}
