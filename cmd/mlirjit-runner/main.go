// Command mlirjit-runner takes the place of mlir-runner: the same options, output, messages and exit statuses, on
// mlirjit's engine and its cache. docs/mlir-runner.md lists what differs.
package main

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	_ "github.com/mlirjit/mlirjit/internal/arenas"
	"github.com/mlirjit/mlirjit/internal/run/fault"
	"github.com/mlirjit/mlirjit/internal/run/lifecycle"
	"github.com/mlirjit/mlirjit/internal/version"
)

//go:embed help.txt
var help string

func main() {
	fault.Install("mlirjit-runner")
	status := 0
	if err := command(os.Args[0], os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	lifecycle.Exit(status)
}

// command does what the arguments ask for. Its error is the text for standard error, complete.
func command(path string, args []string) error {
	args, err := expandResponseFiles(args)
	if err != nil {
		return err
	}
	p := parser{program: filepath.Base(path), path: path, askLLVM: askLLVM}
	p.parse(args)
	switch {
	case p.info == infoHelp:
		return printOut(help)
	case p.info == infoVersion:
		return printOut("mlirjit-runner version " + version.String() + "\n")
	case len(p.complaints) > 0:
		return errors.New(strings.Join(p.complaints, "\n"))
	case p.hostSupportsJIT:
		return printOut("true\n")
	}
	program, entry, err := compile(&p.options)
	if err != nil {
		return err
	}
	return run(&p.options, program, entry)
}

// printOut writes past C's buffer for standard output, as mlir-runner does.
func printOut(text string) error {
	if text == "" {
		return nil
	}
	if _, err := os.Stdout.WriteString(text); err != nil {
		return fmt.Errorf("LLVM ERROR: IO failure on output stream: %s", strerror(err))
	}
	return nil
}

// strerror is a system error in C's words, which are Go's with a capital letter.
func strerror(err error) string {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	text := err.Error()
	return strings.ToUpper(text[:1]) + text[1:]
}
