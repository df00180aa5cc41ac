package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/mlirjit/mlirjit/internal/protocol"
)

type buildCommand struct {
	compile compileFlags
	output  string
}

func newBuildCommand() *cobra.Command {
	var b buildCommand
	cmd := &cobra.Command{
		Use:   "build FILE -o OUT",
		Short: "Compile a module to a file",
		Long: `Build writes a Program: a file that run, bench, audit and the Go library take in place of the source, on
a machine with no compiler. It uses all that this CPU has, unless --cpu names another.`,
		Example: `  mlirjit build net.mlir -o net.mjit --cpu x86-64-v3
  mlirjit run net.mjit --arg x.npy`,
		RunE: func(_ *cobra.Command, args []string) error { return b.run(args) },
	}
	cmd.Flags().StringVarP(&b.output, "output", "o", "", "the `file` to write")
	_ = cmd.MarkFlagRequired("output")
	b.compile.add(cmd)
	return cmd
}

func (b *buildCommand) run(args []string) error {
	in, err := readInput(args)
	if err != nil {
		return err
	}
	if sameFile(in.path, b.output) {
		return usagef("-o %s would overwrite the source", b.output)
	}
	if err := checkWritable(b.output); err != nil {
		return err
	}
	result, err := b.compile.compile(in, protocol.EmitProgram)
	if err != nil {
		return err
	}
	return replaceFiles(fileOfBytes(b.output, result.Payload))
}

func fileOfBytes(path string, data []byte) newFile {
	return newFile{path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}}
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}
