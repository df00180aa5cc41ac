// Command mlirjit compiles MLIR to native code, runs it, and takes it down again. docs/cli.md is its manual.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	_ "github.com/mlirjit/mlirjit/internal/arenas"
	"github.com/mlirjit/mlirjit/internal/driver"
	"github.com/mlirjit/mlirjit/internal/run/fault"
	"github.com/mlirjit/mlirjit/internal/run/lifecycle"
	"github.com/mlirjit/mlirjit/internal/version"
)

func main() {
	fault.Install("mlirjit")
	lifecycle.Exit(execute(newRootCommand()))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "mlirjit",
		Short: "Compile and run MLIR",
		Long: `mlirjit compiles MLIR to native code, runs it with its libraries, and takes all of it down again.

It chooses the lowering from the dialects that a module uses, and caches what it compiles.`,
		Example: `  mlirjit run prog.mlir
  mlirjit run net.mlir --arg x.npy --out y.npy
  mlirjit bench matmul.mlir
  mlirjit lower prog.mlir --emit llvm`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newRunCommand(),
		newBuildCommand(),
		newLowerCommand(),
		newBenchCommand(),
		newAuditCommand(),
		newCacheCommand(),
	)
	return root
}

// usageError is a mistake in the command line that shows without a look at the module.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errFindings ends audit with its own status, and no further message.
var errFindings = errors.New("the audit found something")

const (
	statusError    = 1
	statusUsage    = 2
	statusFindings = 3
	statusTrap     = 134
)

// execute runs the command line, prints its error and returns its exit status.
func execute(root *cobra.Command) int {
	// Whatever fails before a command starts is cobra's refusal of the command line.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmd.ValidateRequiredFlags()
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	_ = lifecycle.Flush() // the module's output comes before the error
	if errors.Is(err, errFindings) {
		return statusFindings
	}
	if exit, ok := errors.AsType[*lifecycle.ExitError](err); ok {
		return exit.Code
	}
	if trap, ok := errors.AsType[*lifecycle.TrapError](err); ok {
		fmt.Fprintln(os.Stderr, trap)
		os.Exit(statusTrap) // without the teardown that lifecycle.Exit would run
	}
	if _, ok := errors.AsType[usageError](err); ok || !started {
		fmt.Fprintf(os.Stderr, "mlirjit: %v\nRun '%s --help' for usage.\n", err, cmd.CommandPath())
		return statusUsage
	}
	if _, ok := errors.AsType[*driver.CompileError](err); ok {
		fmt.Fprintln(os.Stderr, err)
	} else {
		fmt.Fprintln(os.Stderr, "mlirjit:", err)
	}
	return statusError
}

// count is "1 result" or "2 results".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
