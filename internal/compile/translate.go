package compile

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/llvm"
	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

// translate turns the lowered module into LLVM IR.
func (j *Job) translate(u *stage.Unit) (llvm.Module, error) {
	if !u.Module.Is("builtin.module") {
		return llvm.Module{}, u.Module.Errorf("op must be a 'builtin.module")
	}
	u.Module.Context().LoadDialect("llvm")
	ctx := llvm.NewContext()
	j.later(ctx.Close)
	var nested []llvm.Module
	if runner := j.options.Runner; runner != nil && runner.LinkNestedModules {
		inner := u.Module.Named("builtin.module")[1:]
		if len(inner) != 1 {
			return llvm.Module{}, u.Module.Errorf("The module must contain exactly one nested module")
		}
		translated, err := inner[0].Translate(ctx)
		if err != nil {
			return llvm.Module{}, err
		}
		inner[0].Erase()
		nested = append(nested, translated)
	}
	if j.options.Runner == nil {
		keepDivisionsByZero(u)
	}
	// Line tables serve backtraces and debuggers, and would only clutter what is printed for reading.
	if j.options.Emit == protocol.EmitProgram || j.options.Emit == protocol.EmitStandalone {
		if err := addLineTables(u); err != nil {
			return llvm.Module{}, err
		}
	}
	module, err := u.Module.Translate(ctx)
	if err == nil && nested != nil {
		err = module.Link(nested[0])
	}
	return module, err
}

// keepDivisionsByZero hides a divisor that is written as 0 from LLVM, which would answer with any number and no fault.
func keepDivisionsByZero(u *stage.Unit) {
	for _, op := range u.Module.Named("llvm.sdiv", "llvm.udiv", "llvm.srem", "llvm.urem") {
		divisor := op.Operand(1)
		if def := divisor.Def(); !def.Is("llvm.mlir.constant") || !def.Attr("value").IsInteger() || def.Attr("value").Int() != 0 {
			continue
		}
		op.SetOperand(1, op.Splice(fmt.Sprintf(`%%one = llvm.mlir.constant(1) : i64
			%%cell = llvm.alloca %%one x %s : (i64) -> !llvm.ptr
			llvm.store volatile %%in0, %%cell : %[1]s, !llvm.ptr
			%%zero = llvm.load volatile %%cell : !llvm.ptr -> %[1]s
			return %%zero : %[1]s`, divisor.Type()), divisor)[0])
	}
}

// addLineTables describes each function that has no debug information of its own. MLIR's pass, and then LLVM, fail on
// many kinds of location, so each first becomes the plain place that it holds, or line 0.
func addLineTables(u *stage.Unit) error {
	ctx := u.Module.Context()
	for _, function := range u.Module.Named("llvm.func") {
		if location := function.Location(); !location.IsPlace() && strings.Contains(location.String(), "di_subprogram") {
			continue
		}
		for _, op := range function.All() {
			if location := op.Location(); !location.IsPlace() {
				op.SetLocation(ctx.Location(cmp.Or(location.Place(), mlir.Place{File: u.Options.Name})))
			}
		}
	}
	return u.Run("ensure-debug-info-scope-on-llvm-func{emission-kind=LineTablesOnly}")
}
