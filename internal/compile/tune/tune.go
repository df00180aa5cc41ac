// Package tune makes linalg and math fast on the target: it fuses, tiles, vectorises and spreads them over threads.
//
// It reads ops by their indexing maps and bodies, never by their names, and has package kernel write the code.
package tune

import (
	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
	"github.com/mlirjit/mlirjit/internal/compile/tune/kernel"
)

// The stages that run when optimisation is on and the source has no transform schedule of its own.
var (
	// OnTensors runs before bufferization.
	OnTensors = []stage.Stage{{
		Name:   "fuse",
		Why:    "Elementwise ops, broadcasts and transposes join the op that uses them, which saves a buffer and a pass over it.",
		When:   stage.Has("linalg"),
		Passes: "mlirjit-fuse",
	}}
	// OnBuffers runs once temporary buffers have their frees. The linalg that it leaves becomes plain loops.
	OnBuffers = []stage.Stage{{
		Name:   "kernels",
		Why:    "Structured ops and copies become blocked, vectorised and threaded kernels, and large splat constants are filled at first use.",
		When:   stage.Has("linalg", "memref.copy", "memref.global"),
		Passes: "mlirjit-kernels",
	}}
	// OnMath runs once loops and complex numbers are lowered. The math that it leaves becomes calls of libm.
	OnMath = []stage.Stage{{
		Name:   "vector math",
		Why:    "On vectors, exp, log, tanh and erf become polynomials, where libm would take one lane at a time.",
		When:   func(u *stage.Unit) bool { return !u.Options.StrictFP && u.Has(kernel.Approximated()...) },
		Passes: "mlirjit-vector-math",
	}}
)

// Passes are the passes that these stages name.
var Passes = map[string]stage.Pass{
	"mlirjit-fuse":        fuse,
	"mlirjit-kernels":     writeKernels,
	"mlirjit-vector-math": approximateMath,
}

// onHost reports whether op runs on the host, in code that can call the module's functions.
func onHost(u *stage.Unit, op mlir.Op) bool {
	return op.Enclosing("builtin.module", "gpu.module", "gpu.launch", "omp.target") == u.Module
}

func newLibrary(u *stage.Unit) *kernel.Library {
	target := kernel.TargetFor(u.Target.Features, u.Options.StrictFP)
	return kernel.NewLibrary(target, func(name string) bool { return !u.Symbol(name).IsNull() })
}

func approximateMath(u *stage.Unit) error {
	library := newLibrary(u)
	for _, op := range u.Module.Named(kernel.Approximated()...) {
		t := op.Result(0).Type()
		if !t.IsVector() || len(t.Shape()) != 1 || !onHost(u, op) {
			continue
		}
		s := newSite(library, op)
		if result, ok := s.Approximate(op.Name(), s.GivenVector(s.input(op.Operand(0)), elemOf(t), int(t.Count()))); ok {
			s.Do("return %s : %s", result, t)
			op.Rewrite(s.Text())
		}
	}
	return nil
}
