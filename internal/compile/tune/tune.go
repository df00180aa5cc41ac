// Package tune makes linalg and math fast on the target: it fuses, tiles, vectorises and spreads them over threads.
package tune

import "github.com/mlirjit/mlirjit/internal/compile/stage"

// The stages that run when optimisation is on and the source has no transform schedule of its own.
var (
	// OnTensors runs before bufferization.
	OnTensors []stage.Stage
	// OnBuffers runs once temporary buffers have their frees. The linalg that it leaves becomes plain loops.
	OnBuffers []stage.Stage
	// OnMath runs once loops and complex numbers are lowered. The math that it leaves becomes calls of libm.
	OnMath []stage.Stage
)

// Passes are the passes that these stages name.
var Passes = map[string]stage.Pass{}
