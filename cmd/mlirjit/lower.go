package main

import (
	"bytes"
	"os"

	"github.com/spf13/cobra"

	"github.com/mlirjit/mlirjit/internal/protocol"
)

func newLowerCommand() *cobra.Command {
	var compile compileFlags
	emit := string(protocol.EmitMLIR)
	cmd := &cobra.Command{
		Use:   "lower FILE",
		Short: "Show a module at one stage of its compilation",
		Long: `Lower prints what the compiler makes of a module:

  pipeline  the passes chosen for it, in the form that --pipeline takes
  mlir      the module after those passes, in the llvm dialect
  llvm      LLVM IR, after optimisation
  asm       assembly`,
		Example: `  mlirjit lower prog.mlir --emit pipeline
  mlirjit lower matmul.mlir --emit asm --cpu x86-64-v3`,
		RunE: func(_ *cobra.Command, args []string) error {
			in, err := readInput(args)
			if err != nil {
				return err
			}
			result, err := compile.compile(in, protocol.Emit(emit))
			if err != nil {
				return err
			}
			_, err = os.Stdout.Write(append(bytes.TrimRight(result.Payload, "\n"), '\n'))
			return cannot("write", "the module", err)
		},
	}
	addChoice(cmd, &emit, "emit", "", "the stage to print",
		string(protocol.EmitPipeline), string(protocol.EmitMLIR), string(protocol.EmitLLVM), string(protocol.EmitAssembly))
	compile.add(cmd)
	return cmd
}
