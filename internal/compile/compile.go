// Package compile is the compile half: it takes source to a Program, or to one of the forms on the way.
package compile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mlirjit/mlirjit/internal/compile/codegen"
	"github.com/mlirjit/mlirjit/internal/compile/llvm"
	"github.com/mlirjit/mlirjit/internal/compile/lower"
	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/source"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

// Job is one compile. Jobs run one at a time.
type Job struct {
	options  protocol.Options
	progress func(stage string)

	file    source.File
	phase   protocol.Phase
	reply   protocol.Reply
	surface *codegen.Surface
	// written names the op that the source has at each location, since lowering may fail on what that op became.
	written map[mlir.Location]string
	// cleanups free MLIR's and LLVM's objects, which a process that is about to end need not wait for.
	cleanups []func()
}

// NewJob prepares a compile that reports the name of each stage as it starts. The caller closes it.
func NewJob(options protocol.Options, progress func(stage string)) *Job {
	return &Job{options: options, progress: progress}
}

// Run compiles a source as it was saved, and returns the last reply and its payload.
func (j *Job) Run(saved []byte) (protocol.Reply, []byte) {
	llvm.OnDiagnostic = j.reportLLVM
	output, err := j.compile(saved)
	switch {
	case err != nil && !errors.Is(err, mlir.ErrReported):
		j.add(protocol.Diagnostic{Severity: protocol.Error, Message: err.Error()})
	case err != nil && !j.hasError():
		j.add(protocol.Diagnostic{Severity: protocol.Error, File: j.options.Name, Message: fmt.Sprintf("MLIR failed to %s the module", j.phase)})
	}
	j.reply.Done = true
	if j.hasError() {
		j.reply.Failed, output = j.phase, nil
	}
	if j.surface != nil && (j.hasError() || j.options.Emit == protocol.EmitStandalone) {
		j.reply.Functions = j.surface.Functions
	}
	return j.reply, output
}

// Close frees what the job used.
func (j *Job) Close() {
	for i := len(j.cleanups) - 1; i >= 0; i-- {
		j.cleanups[i]()
	}
}

func (j *Job) later(cleanup func()) { j.cleanups = append(j.cleanups, cleanup) }

func (j *Job) compile(saved []byte) ([]byte, error) {
	j.phase = protocol.PhaseOptions
	if err := j.applyOptions(); err != nil {
		return nil, err
	}

	j.phase = protocol.PhaseParse
	j.progress("parse")
	module, err := j.parse(saved)
	if err != nil {
		return nil, err
	}
	unit := &stage.Unit{Module: module, Options: j.options}
	j.later(func() { unit.Module.Erase() })
	if j.options.Runner == nil {
		lower.Unwrap(unit)
	}

	j.phase = protocol.PhaseTarget
	target, err := codegen.NewTarget(j.options)
	if err != nil {
		return nil, err
	}
	j.later(target.Close)
	j.surface = codegen.ReadSurface(unit)

	if j.options.Runner == nil {
		j.phase = protocol.PhaseLower
		j.rememberOps(unit.Module)
		target.Describe(unit)
		pipeline, err := lower.Run(unit, j.progress)
		switch {
		case err != nil:
			return nil, err
		case j.options.Emit == protocol.EmitPipeline:
			return []byte(pipeline), nil
		case j.options.Emit == protocol.EmitMLIR:
			return []byte(unit.Module.String()), nil
		}
		if err := lower.CheckComplete(unit); err != nil {
			return nil, err
		}
	}

	j.phase = protocol.PhaseTranslate
	j.progress("translate")
	translated, err := j.translate(unit)
	if err != nil {
		return nil, err
	}

	j.phase = protocol.PhaseCodegen
	return codegen.Generate(unit, translated, j.surface, target, j.progress)
}

func (j *Job) applyOptions() error {
	if level := j.options.OptLevel; level < 0 || level > 3 {
		return fmt.Errorf("the optimisation level is %d, and must be from 0 to 3", level)
	}
	switch j.options.Emit {
	case protocol.EmitProgram, protocol.EmitPipeline, protocol.EmitMLIR, protocol.EmitLLVM, protocol.EmitAssembly,
		protocol.EmitObject, protocol.EmitStandalone:
	default:
		return fmt.Errorf("the compiler cannot emit %q", j.options.Emit)
	}
	if device := j.options.Device; !slices.Contains([]string{"", "cpu", "cuda", "hip"}, device) {
		return fmt.Errorf("the device is %q, and must be cpu, cuda or hip", device)
	}
	if runner := j.options.Runner; runner != nil && len(runner.LLVMArgs) > 0 {
		j.reply.Last = true
		return llvm.ParseOptions("mlirjit-runner", runner.LLVMArgs)
	}
	return nil
}

func (j *Job) parse(saved []byte) (module mlir.Op, err error) {
	if j.file, err = source.New(j.options.Name, saved); err != nil {
		return module, err
	}
	text, refusal := j.file.ForParser()
	if refusal != nil {
		j.add(*refusal)
		return module, mlir.ErrReported
	}
	runner, dialects := j.options.Runner, mlir.AllDialects
	if runner != nil {
		dialects = mlir.TranslatableDialects
	}
	ctx := mlir.NewContext(dialects, j.reportMLIR)
	j.later(ctx.Close)
	if runner == nil || !runner.NoImplicitModule {
		return ctx.ParseModule(text, j.options.Name)
	}
	if module, err = ctx.ParseOp(text, j.options.Name); err == nil && !module.Is("builtin.module", "gpu.module") {
		module.Erase()
		err = errors.New("top-level op must be a symbol table.") //nolint:staticcheck // mlir-runner's words
	}
	return module, err
}
