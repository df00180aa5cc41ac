package lower

import (
	"slices"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

const holdsSchedule = "transform.with_named_sequence"

// isSchedule reports whether op is of the transform dialect, or is a module of such ops alone.
func isSchedule(op mlir.Op) bool {
	if op.Is(anchor) {
		return op.HasAttr(holdsSchedule) && !slices.ContainsFunc(op.Body().Ops(), func(inner mlir.Op) bool { return !isSchedule(inner) })
	}
	return op.Dialect() == "transform"
}

// findSchedule returns the op at which the source's schedule starts, or null.
func findSchedule(u *stage.Unit) mlir.Op {
	if u.Has("transform") {
		for _, op := range u.Module.Named("transform.named_sequence", "transform.sequence", "transform.with_pdl_patterns") {
			if op.Symbol() == "__transform_main" || !op.Is("transform.named_sequence") && op.Parent().Is(anchor) {
				return op
			}
		}
	}
	return mlir.Op{}
}

func applySchedule(u *stage.Unit) error {
	countFrees := func() int { return len(u.Module.Named("memref.dealloc", "bufferization.dealloc")) }
	hadTensors, frees := hasTensors(u), countFrees()
	markProgramsBuffers(u)
	if start := findSchedule(u); !start.IsNull() {
		if err := u.Module.ApplySequence(start); err != nil {
			return err
		}
	}
	for _, op := range u.Module.Body().Ops() {
		if isSchedule(op) {
			op.Erase()
		}
	}
	u.Module.RemoveAttr(holdsSchedule)
	u.Changed()
	// A schedule that bufferizes everything and frees nothing leaves its temporaries to us.
	if hadTensors && !hasTensors(u) && countFrees() == frees {
		return freeBuffers(u)
	}
	unmarkProgramsBuffers(u)
	return nil
}
