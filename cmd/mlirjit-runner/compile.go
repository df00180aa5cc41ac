package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/driver"
	"github.com/mlirjit/mlirjit/internal/protocol"
)

const (
	cannotParse     = "could not parse the input IR"
	cannotTranslate = "Error: could not convert to LLVM IR"
	lowersNothing   = "note: like mlir-runner, this command lowers nothing; `mlirjit run` runs a program as it is written"
)

// compile makes the Program and finds its entry point. Its errors come in mlir-runner's order.
func compile(o *options) (*artifact.Program, *artifact.Function, error) {
	source, err := driver.ReadSource(o.input)
	if errno := syscall.Errno(0); errors.As(err, &errno) {
		return nil, nil, fmt.Errorf("cannot open input file '%s': %s\n%s", o.input, strerror(errno), cannotParse)
	} else if err != nil {
		return nil, nil, err
	}
	job := o.job(source)
	result, err := driver.Run(context.Background(), job)
	if err != nil {
		return nil, nil, explainRefusal(o, err)
	}
	entry, err := checkEntry(result.Program.Functions, o.entry, o.resultType)
	if err != nil {
		return nil, nil, prefixed(err)
	}
	if o.dumpObject {
		dumpObject(o, job)
	}
	if entry.Entry == 0 {
		return nil, nil, prefixed(fmt.Errorf("Symbols not found: [ _mlir_%s ]", entry.Name)) //nolint:staticcheck // mlir-runner's words
	}
	return result.Program, entry, nil
}

func (o *options) job(source []byte) driver.Job {
	name := o.input
	if name == "-" {
		name = driver.StdinName
	}
	var features []string
	for _, feature := range o.features {
		if feature[0] != '+' && feature[0] != '-' {
			feature = "+" + feature
		}
		features = append(features, strings.ToLower(feature))
	}
	return driver.Job{
		Source: source,
		Options: protocol.Options{
			Name:     name,
			OptLevel: o.optLevel(),
			Runner: &protocol.Runner{
				NoImplicitModule:  o.noImplicitModule,
				LinkNestedModules: o.linkNestedModules,
				Arch:              o.arch,
				Features:          features,
				LLVMArgs:          o.llvmArgs,
			},
		},
		Stderr: os.Stderr,
	}
}

// prefixed marks an error as mlir-runner marks those that come after parsing.
func prefixed(err error) error { return fmt.Errorf("Error: %w", err) } //nolint:staticcheck // mlir-runner's words

func explainRefusal(o *options, err error) error {
	refusal, ok := errors.AsType[*driver.CompileError](err)
	if !ok {
		return prefixed(err)
	}
	// With no handler installed, MLIR prints neither warnings nor notes.
	var lines []string
	for _, d := range refusal.Diagnostics {
		switch {
		case d.Severity != protocol.Error:
		case d.Location != "":
			lines = append(lines, d.Location+": error: "+d.Message)
		case refusal.Phase == protocol.PhaseTarget:
			lines = append(lines, "Failed to create a TargetMachine for the host", d.Message)
		case refusal.Phase == protocol.PhaseCodegen:
			lines = append(lines, "error: "+d.Message)
		default:
			lines = append(lines, "Error: "+d.Message)
		}
	}
	switch refusal.Phase {
	case protocol.PhaseParse:
		lines = append(lines, cannotParse)
	case protocol.PhaseLower, protocol.PhaseTranslate, protocol.PhaseCodegen:
		if _, err := checkEntry(refusal.Functions, o.entry, o.resultType); err != nil {
			return prefixed(err)
		}
		if refusal.Phase != protocol.PhaseCodegen {
			lines = append(lines, cannotTranslate)
		}
	}
	if slices.ContainsFunc(refusal.Diagnostics, needsLowering) {
		lines = append(lines, lowersNothing)
	}
	return errors.New(strings.Join(lines, "\n"))
}

func needsLowering(d protocol.Diagnostic) bool {
	message := strings.ToLower(d.Message)
	return strings.Contains(message, "' not found for custom op") ||
		strings.Contains(message, "unregistered dialect") ||
		strings.Contains(message, "llvm translation failed for operation") ||
		strings.Contains(message, "llvmtranslationdialectinterface")
}

// dumpObject serves -dump-object-file. Its failure does not stop the run.
func dumpObject(o *options, job driver.Job) {
	path := o.objectFile
	if path == "" {
		path = o.input + ".o"
	}
	job.Options.Emit, job.Stderr = protocol.EmitObject, nil
	result, err := driver.Run(context.Background(), job)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return
	}
	if path == "-" {
		_, err = os.Stdout.Write(result.Payload)
	} else {
		err = os.WriteFile(path, result.Payload, 0o666)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "cannot open output file '%s': %s\n", path, strerror(err))
	}
}

// askLLVM has the compiler read LLVM options, and then stop at a source that does not parse.
func askLLVM(args ...string) string {
	job := (&options{llvmArgs: args}).job([]byte("?"))
	// LLVM prints some complaints, and returns others.
	var said strings.Builder
	job.Stderr = &said
	_, err := driver.Run(context.Background(), job)
	refusal, ok := errors.AsType[*driver.CompileError](err)
	if name, _, _ := splitOption(args[0]); !ok && strings.HasPrefix(name, "h") {
		return unknownOption // LLVM reads such a name as a group that starts with -h, prints its help and exits
	} else if !ok {
		return fmt.Sprintf("for the argument '%s': %v", args[0], err)
	}
	if refusal.Phase != protocol.PhaseOptions {
		return ""
	}
	for _, d := range refusal.Diagnostics {
		said.WriteString(d.Message)
	}
	_, complaint, _ := strings.Cut(strings.TrimSpace(said.String()), ": ")
	return cmp.Or(complaint, "LLVM refuses '"+args[0]+"'")
}
