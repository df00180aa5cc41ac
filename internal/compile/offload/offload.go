// Package offload compiles the gpu dialect: kernels for the chosen device, and the host code that launches them.
package offload

import (
	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/compile/llvm"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// The stages for a module that holds gpu ops.
var (
	// AfterBuffers runs after bufferization and before anything is tuned on buffers or lowered to loops. The stages
	// that follow it also lower what is inside any gpu.module that it leaves, but never tune or parallelise that.
	AfterBuffers []stage.Stage
	// BeforeLLVM runs last before the conversion to the llvm dialect.
	BeforeLLVM []stage.Stage
)

// Passes are the passes that these stages name.
var Passes = map[string]stage.Pass{}

// Finish completes the host's module before it is optimised. It returns the globals that hold device images, in the
// order of the manifest's DeviceImages, whose Data the code generator then fills in.
func Finish(u *stage.Unit, host llvm.Module, manifest *artifact.Manifest) ([]llvm.Value, error) {
	return nil, nil
}
