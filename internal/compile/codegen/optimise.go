package codegen

import (
	"fmt"
	"slices"

	"github.com/mlirjit/mlirjit/internal/compile/llvm"
	"github.com/mlirjit/mlirjit/internal/compile/tune/kernel"
)

// optimise runs LLVM's pipeline on all but the tuned kernels. Those get the back end's optimisations alone.
func (g *generator) optimise(target *Target) error {
	kernels := func() []llvm.Value {
		return slices.DeleteFunc(g.module.Functions(), func(f llvm.Value) bool { return !kernel.IsKernel(f.Name()) })
	}
	for _, f := range kernels() {
		f.AddAttribute("noinline", 0)
		f.AddAttribute("optnone", 0)
	}
	err := target.machine.RunPasses(g.module, fmt.Sprintf("default<O%d>", g.unit.Options.OptLevel))
	for _, f := range kernels() {
		f.RemoveAttribute("optnone")
	}
	return err
}
