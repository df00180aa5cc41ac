package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/mlirjit/mlirjit/internal/driver"
	"github.com/mlirjit/mlirjit/internal/protocol"
	"github.com/mlirjit/mlirjit/internal/standalone"
)

type buildCommand struct {
	compile   compileFlags
	output    string
	shared    bool
	libraries []string
}

func newBuildCommand() *cobra.Command {
	var b buildCommand
	cmd := &cobra.Command{
		Use:   "build FILE -o OUT",
		Short: "Compile a module to a file",
		Long: `Build writes a Program: a file that run, bench, audit and the Go library take in place of the source, on
a machine with no compiler. It uses all that this CPU has, unless --cpu names another.

With --shared it writes a shared library and, beside it, a C header, for programs that do not use mlirjit.`,
		Example: `  mlirjit build net.mlir -o net.mjit --cpu x86-64-v3
  mlirjit run net.mjit --arg x.npy
  mlirjit build kernels.mlir --shared -o libkernels.so`,
		RunE: func(_ *cobra.Command, args []string) error { return b.run(args) },
	}
	cmd.Flags().StringVarP(&b.output, "output", "o", "", "the `file` to write")
	_ = cmd.MarkFlagRequired("output")
	cmd.Flags().BoolVar(&b.shared, "shared", false, "write a standalone shared library and its C header")
	cmd.Flags().StringArrayVar(&b.libraries, "lib", nil, "with --shared, link to the library at this `path`; may be repeated")
	b.compile.add(cmd)
	return cmd
}

func (b *buildCommand) run(args []string) error {
	emit, outputs := protocol.EmitProgram, []string{b.output}
	if b.shared && b.output == "-" {
		return usagef("--shared writes two files, so -o must name one")
	} else if b.shared {
		emit, outputs = protocol.EmitStandalone, append(outputs, standalone.HeaderPath(b.output))
	} else if len(b.libraries) > 0 {
		return usagef("--lib is for --shared: a Program gets its libraries from mlirjit run --lib")
	}
	in, err := readInput(args)
	if err != nil {
		return err
	}
	written := destinations{source: in.path}
	for _, path := range outputs {
		if err := written.add(path); err != nil {
			return err
		}
	}
	result, err := b.compile.compile(in, emit)
	switch {
	case err != nil:
		return err
	case b.shared:
		return b.writeShared(result)
	default:
		return replaceFiles(fileOfBytes(b.output, result.Payload))
	}
}

func (b *buildCommand) writeShared(compiled *driver.Result) error {
	module := standalone.Module{
		Object:    compiled.Payload,
		Functions: compiled.Functions,
		Device:    b.compile.options.Device,
		Libraries: b.libraries,
	}
	interrupt := newInterrupt()
	interrupt.catch()
	library, header, err := standalone.Build(interrupt.ctx, module, b.output)
	interrupt.release()
	if err != nil {
		return err
	}
	return replaceFiles(fileOfBytes(b.output, library), fileOfBytes(standalone.HeaderPath(b.output), header))
}

func fileOfBytes(path string, data []byte) newFile {
	return newFile{path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}}
}
