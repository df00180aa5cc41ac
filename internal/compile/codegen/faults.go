package codegen

import (
	"slices"

	"github.com/mlirjit/mlirjit/internal/compile/llvm"
)

// This file sees that a program's mistake ends in a fault with a whole backtrace, and not in a wrong answer.

func (g *generator) definitions() []llvm.Value {
	return slices.DeleteFunc(g.module.Functions(), llvm.Value.IsDeclaration)
}

// keepFaults runs before the optimiser, which would otherwise delete an access that it can see is to a null pointer.
func (g *generator) keepFaults() {
	for _, f := range g.definitions() {
		f.AddAttribute("null_pointer_is_valid", 0)
	}
}

// keepFrames runs after the optimiser, which may still turn recursion into loops. It lets traps, backtraces, debuggers and
// profilers walk through every call.
func (g *generator) keepFrames() {
	const asynchronous = 2
	for _, f := range g.definitions() {
		f.AddAttribute("uwtable", asynchronous)
		if g.unit.Options.Runner == nil {
			f.AddStringAttribute("disable-tail-calls", "true")
		}
	}
}
