package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/driver"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

// compileFlags are those of every command that takes a FILE.
type compileFlags struct {
	options  protocol.Options
	optLevel string
	noCache  bool
	timeline timeline
}

// codeFlags decide what code is generated, and so mean nothing for a built Program.
var codeFlags = [...]string{"opt-level", "pipeline", "cpu", "device", "chip", "ptx", "check-bounds", "strict-fp"}

func (f *compileFlags) add(cmd *cobra.Command) {
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 1 && cmd.Flags().Lookup("arg") != nil {
			return usagef("there can be only one FILE; for an argument, write --arg %s", args[1])
		} else if len(args) > 1 {
			return usagef("there can be only one FILE, and %s is a second", args[1])
		}
		return nil
	}
	f.optLevel = strconv.Itoa(protocol.DefaultOptLevel)
	flags := cmd.Flags()
	flags.SortFlags = false
	addChoice(cmd, &f.optLevel, "opt-level", "O", "how much to optimise; 0 also leaves kernels untuned", "0", "1", "2", "3")
	flags.StringVar(&f.options.Pipeline, "pipeline", "", "lower with this `text` of MLIR passes, in place of the automatic ones")
	flags.BoolVar(&f.options.CheckBounds, "check-bounds", false, "trap on an access that is out of bounds")
	flags.BoolVar(&f.options.StrictFP, "strict-fp", false, "neither fuse, reorder nor approximate floating-point operations")
	flags.StringVar(&f.options.CPU, "cpu", "", "generate code for the processor of this `name`, such as x86-64-v3 (default: this one)")
	addChoice(cmd, &f.options.Device, "device", "", "where gpu kernels run (default cpu)", "cpu", "cuda", "hip")
	flags.StringVar(&f.options.Chip, "chip", "", "the device's architecture, a `name` such as sm_80 or gfx90a")
	flags.StringVar(&f.options.PTX, "ptx", "", "the PTX `version`, for --device cuda")
	flags.BoolVar(&f.noCache, "no-cache", false, "neither read nor write the cache")
	flags.BoolVarP(&f.timeline.verbose, "verbose", "v", false, "show the time of each stage, and whether the cache was hit")
}

// input is the contents of FILE: MLIR as text or bytecode, or a Program.
type input struct {
	// path is "-" for standard input.
	path, name string
	data       []byte
}

// readInput takes a command's positional arguments. Without any, it reads what is piped in.
func readInput(args []string) (in input, err error) {
	missing := usagef("name a FILE, or - for standard input")
	in.path, in.name = "-", driver.StdinName
	if len(args) > 0 && args[0] != "-" {
		in.path, in.name = args[0], args[0]
	} else if len(args) == 0 && term.IsTerminal(int(os.Stdin.Fd())) {
		return in, missing
	}
	in.data, err = driver.ReadSource(in.path)
	if err == nil && len(args) == 0 && len(in.data) == 0 {
		return in, missing
	}
	return in, err
}

// compiled is a Program, and how the command came by it.
type compiled struct {
	program    *artifact.Program
	sourcePath string
	cached     bool
	took       time.Duration
}

// program returns the Program that the positional arguments name, or compiles it from its source.
func (f *compileFlags) program(cmd *cobra.Command, args []string) (compiled, error) {
	in, err := readInput(args)
	if err != nil {
		return compiled{}, err
	}
	began := time.Now()
	if artifact.IsImage(in.data) {
		program, err := f.decode(cmd, in)
		return compiled{program, in.path, false, time.Since(began)}, err
	}
	result, err := f.compile(in, protocol.EmitProgram)
	if err != nil {
		return compiled{}, err
	}
	return compiled{result.Program, in.path, result.Cached, time.Since(began)}, nil
}

// decode reads a built Program, and refuses the flags that could only have been heeded by the build.
func (f *compileFlags) decode(cmd *cobra.Command, in input) (*artifact.Program, error) {
	program, err := artifact.Decode(in.data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.name, err)
	}
	for _, name := range codeFlags {
		agrees := name == "device" && (program.Device == "" || program.Device == f.options.Device)
		if cmd.Flags().Changed(name) && !agrees {
			return nil, usagef("%s is already compiled: give --%s to mlirjit build", in.name, name)
		}
	}
	if in.path != "-" {
		program.Path = in.path
	}
	return program, nil
}

// compile runs the compiler, unless the cache has the answer, and prints its warnings.
func (f *compileFlags) compile(in input, emit protocol.Emit) (*driver.Result, error) {
	if artifact.IsImage(in.data) {
		return nil, errors.New(in.name + " is already compiled, and this command needs its source")
	}
	job := driver.Job{Source: in.data, Options: f.options, NoCache: f.noCache}
	job.Options.Name, job.Options.Emit = in.name, emit
	job.Options.OptLevel, _ = strconv.Atoi(f.optLevel)

	// Both start with the compiler, since a cache hit is over before either could matter.
	interrupt, status := newInterrupt(), statusLine{subject: in.name}
	f.timeline.begin("start")
	job.Stage = func(name string) {
		interrupt.catch()
		status.show(name)
		f.timeline.begin(name)
	}
	job.Stderr = &status
	result, err := driver.Run(interrupt.ctx, job)
	status.clear()
	interrupt.release()
	if err != nil {
		f.timeline.end()
		return nil, err
	}
	f.timeline.endCompile(job, result)
	for _, warning := range result.Warnings {
		fmt.Fprintln(os.Stderr, warning)
	}
	return result, nil
}
