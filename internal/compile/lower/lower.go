// Package lower takes a module, in whatever dialects it was written, down to the llvm dialect. The order is in table.go.
package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// Run lowers the unit by the table, or by the pipeline in its options, and reports each stage as it starts. It returns
// what it ran, in a form that is such a pipeline.
func Run(u *stage.Unit, progress func(string)) (string, error) {
	if text := u.Options.Pipeline; text != "" {
		progress("pipeline")
		return text + "\n", runPipeline(u, text, true)
	}
	var ran []string
	for _, s := range table(u) {
		if s.When != nil && !s.When(u) {
			continue
		}
		progress(s.Name)
		if err := runPipeline(u, s.Passes, false); err != nil {
			return "", err
		}
		ran = append(ran, fmt.Sprintf("\n  // %s: %s\n  %s", s.Name, s.Why, s.Passes))
	}
	pipeline := anchor + "(" + strings.Join(ran, ",") + "\n)\n"
	if len(ran) == 0 {
		return pipeline, nil
	}
	return pipeline, u.Module.Verify()
}

// Unwrap makes the module that holds the program the unit's root, when the file has others beside it, such as a schedule.
func Unwrap(u *stage.Unit) {
	var programs, others []mlir.Op
	for _, op := range u.Module.Body().Ops() {
		if isSchedule(op) {
			others = append(others, op)
		} else {
			programs = append(programs, op)
		}
	}
	if len(programs) != 1 || !programs[0].Is(anchor) || u.Module.HasAttr(holdsSchedule) {
		return
	}
	for _, op := range others {
		op.MoveToEnd(programs[0].Body())
	}
	programs[0].Detach()
	u.Module.Erase()
	u.Module = programs[0]
	Unwrap(u)
}

// CheckComplete reports the ops that lowering has left, each kind once.
func CheckComplete(u *stage.Unit) error {
	left := leftovers(u)
	// These translate, but the host's back end gives up on them.
	left = append(left, onHost(u.Module.Find(func(name string) bool {
		return name == "llvm.intr.vscale" || strings.HasPrefix(name, "nvvm.") || strings.HasPrefix(name, "rocdl.")
	}))...)
	// A cast is only the trace of another op, if there is one.
	if causes := slices.DeleteFunc(slices.Clone(left), isCast); len(causes) > 0 {
		left = causes
	}
	var err error
	told := map[string]bool{}
	for _, op := range left {
		if told[op.Name()] {
			continue
		}
		told[op.Name()] = true
		switch {
		case isCast(op):
			err = op.Errorf("nothing converts %s to %s", mlir.TypeList(mlir.TypesOf(op.Operands())), mlir.TypeList(mlir.TypesOf(op.Results())))
		case u.Options.Pipeline != "":
			err = op.Errorf("the pipeline leaves '%s' unlowered", op.Name())
		default:
			err = op.Errorf("'%s' has no lowering to native code%s", op.Name(), forTypes(op))
		}
	}
	return err
}

func forTypes(op mlir.Op) string {
	types := slices.Compact(mlir.TypesOf(slices.Concat(op.Operands(), op.Results())))
	if len(types) == 0 {
		return ""
	}
	return " for " + mlir.TypeList(types)
}

func isCast(op mlir.Op) bool { return op.Is("builtin.unrealized_conversion_cast") }

// leftovers returns the ops that cannot be translated to LLVM IR.
func leftovers(u *stage.Unit) []mlir.Op {
	return u.Module.Find(func(name string) bool {
		switch dialect, _, _ := strings.Cut(name, "."); dialect {
		case "llvm", "omp", "acc", "ptr", "nvvm", "rocdl":
			return false
		}
		return name != anchor && name != "gpu.binary" && name != "gpu.launch_func" && name != "gpu.module"
	})
}

// inDialects returns the ops of these dialects.
func inDialects(u *stage.Unit, dialects ...string) []mlir.Op {
	return u.Module.Find(func(name string) bool {
		dialect, _, _ := strings.Cut(name, ".")
		return slices.Contains(dialects, dialect)
	})
}

// onHost leaves out the ops of device code, which cannot call the engine or libm.
func onHost(ops []mlir.Op) []mlir.Op {
	return slices.DeleteFunc(ops, func(op mlir.Op) bool { return !op.Enclosing("gpu.module").IsNull() })
}

// Names of the ops that are functions.
var functionOps = []string{"func.func", "llvm.func", "async.func", "gpu.func"}
