package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/mlirjit/mlirjit/internal/run/call"
)

// runFlags are what run takes, and bench and audit too.
type runFlags struct {
	compile compileFlags
	call    callFlags
	results resultFlags
}

func (f *runFlags) add(cmd *cobra.Command) {
	f.call.add(cmd)
	f.results.add(cmd)
	f.compile.add(cmd)
}

// prepare compiles FILE and checks the whole command line against it. No code of the module runs.
func (f *runFlags) prepare(cmd *cobra.Command, args []string) (*invocation, *outputs, error) {
	if f.call.threads < 0 {
		return nil, nil, usagef("--threads must be 1 or more")
	}
	if tolerance := f.results.tolerance; !(tolerance.Absolute >= 0 && tolerance.Relative >= 0) {
		return nil, nil, usagef("--atol and --rtol must be 0 or more")
	}
	compiled, err := f.compile.program(cmd, args)
	if err != nil {
		return nil, nil, err
	}
	invocation, err := f.call.invocation(compiled)
	if err != nil {
		return nil, nil, err
	}
	outputs, err := f.results.plan(invocation)
	return invocation, outputs, err
}

func newRunCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a module and print its results",
		Long: `Run compiles a module, calls one of its functions, takes the module down, and prints each result on a line.

FILE is MLIR as text or bytecode, a Program that build wrote, or - for standard input.`,
		Example: `  mlirjit run prog.mlir
  mlirjit run prog.mlir -e add --arg 40 --arg 2
  mlirjit run scale.mlir --arg 2x3xf32=1,2,3,4,5,6 --arg 0.5
  mlirjit run net.mlir --arg x.npy --out y.npy --expect reference.npy
  mlirjit run plugin.mlir --lib ./libplugin.so`,
		RunE: flags.run,
	}
	flags.add(cmd)
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	invocation, outputs, err := f.prepare(cmd, args)
	if err != nil {
		return err
	}
	err = invocation.withModule(&f.compile.timeline, func(prepared *call.Prepared) error {
		results, err := prepared.Adopt()
		outputs.setResults(results)
		return err
	})
	if err != nil {
		return err
	}
	return outputs.deliver(os.Stdout)
}
