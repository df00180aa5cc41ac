package codegen

import (
	"fmt"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/llvm"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

// Target is the machine that the host's code is for.
type Target struct {
	stage.Target
	triple  string
	machine llvm.Machine
}

// NewTarget sets up the code generator that the options ask for. The caller closes it.
func NewTarget(options protocol.Options) (*Target, error) {
	triple, cpu, features, level := llvm.HostTriple(), options.CPU, "", options.OptLevel
	if cpu == "" || cpu == "native" {
		cpu, features = llvm.HostCPU()
	}
	if runner := options.Runner; runner != nil {
		// mlir-runner's flags choose only the IR pipeline.
		level = protocol.DefaultOptLevel
		features = strings.Join(append([]string{features}, runner.Features...), ",")
		if runner.Arch != "" {
			triple = runner.Arch + triple[strings.IndexByte(triple, '-'):]
		}
		if triple != llvm.HostTriple() {
			return nil, fmt.Errorf("No available targets are compatible with triple %q", triple) //nolint:staticcheck // mlir-runner's words
		}
	}
	machine, err := llvm.NewMachine(triple, cpu, features, level)
	if err != nil {
		return nil, err
	}
	machine.TrapUnreachable()
	target := &Target{stage.Target{CPU: cpu, Features: machine.Features()}, triple, machine}
	if !target.Has("64bit") {
		machine.Close()
		return nil, fmt.Errorf("the processor %q cannot run 64-bit code", cpu)
	}
	return target, nil
}

// Close frees the code generator.
func (t *Target) Close() { t.machine.Close() }

// Describe tells the module's lowering the target's sizes and alignments.
func (t *Target) Describe(u *stage.Unit) {
	ctx := u.Module.Context()
	u.Target = t.Target
	u.Module.SetAttr("llvm.data_layout", ctx.StringAttr(t.machine.DataLayout()))
	u.Module.SetAttr("llvm.target_triple", ctx.StringAttr(t.triple))
}
