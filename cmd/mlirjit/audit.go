package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/mlirjit/mlirjit/internal/audit"
	"github.com/mlirjit/mlirjit/internal/run/call"
	"github.com/mlirjit/mlirjit/internal/run/lifecycle"
	"github.com/mlirjit/mlirjit/internal/run/report"
)

type auditCommand struct {
	runFlags
	cycles int
	json   bool
	trace  string
}

func newAuditCommand() *cobra.Command {
	var a auditCommand
	cmd := &cobra.Command{
		Use:   "audit FILE",
		Short: "Run a module and show what it leaves behind",
		Long: `Audit runs a module as run does. Then it shows the timeline of the load and the teardown, and what was left behind:
threads, libraries that did not unload, heap blocks, async objects, device images and device memory.

It exits with status 3 if it finds anything. What mlirjit itself opened and cannot unload is a note, not a finding.`,
		Example: `  mlirjit audit prog.mlir
  mlirjit audit plugin.mlir --lib ./libplugin.so --cycles 1000
  mlirjit audit prog.mlir --json --trace timeline.json`,
		RunE: a.run,
	}
	flags := cmd.Flags()
	flags.IntVar(&a.cycles, "cycles", 1, "load, call and close this `number` of times, and show what grew")
	flags.BoolVar(&a.json, "json", false, "print the audit as JSON; the module's output goes to standard error")
	flags.StringVar(&a.trace, "trace", "", "write the timeline to this `file`, as a Chrome trace for Perfetto")
	a.add(cmd)
	return cmd
}

func (a *auditCommand) run(cmd *cobra.Command, args []string) error {
	if a.cycles < 1 {
		return usagef("--cycles must be 1 or more")
	}
	invocation, outputs, err := a.prepare(cmd, args)
	if err != nil {
		return err
	}
	if a.trace != "" {
		if err := (&destinations{source: invocation.sourcePath}).add(a.trace); err != nil {
			return err
		}
	}
	// An exit or a trap must come back here, or there would be no audit of the programs that most need one.
	invocation.options.Audit, invocation.options.EndProcess = true, false

	stdout, err := takeStdout()
	if err != nil {
		return err
	}
	moduleOutput := stdout
	if a.json {
		moduleOutput = os.Stderr
	}
	if err := unix.Dup3(int(moduleOutput.Fd()), unix.Stdout, 0); err != nil {
		return err
	}
	bar := newProgressBar(a.cycles)
	result, failure := audit.Run(invocation.program, a.cycles, func(number int) (report.Report, error) {
		account, err := a.cycle(invocation, outputs, number == 1)
		bar.show(number)
		return account, err
	})
	bar.clear()
	return a.conclude(result, failure, stdout)
}

// cycle loads the module, calls it and takes it down. Only the first cycle's output and results are shown.
func (a *auditCommand) cycle(v *invocation, outputs *outputs, isFirst bool) (report.Report, error) {
	account, err := v.account(outputs)
	if exit, ok := errors.AsType[*lifecycle.ExitError](err); ok && exit.Code == 0 {
		err = nil
	} else if err == nil && isFirst {
		err = outputs.deliver(os.Stdout)
	}
	if err == nil && isFirst && a.cycles > 1 {
		var shown *os.File
		if shown, err = takeStdout(); err == nil {
			err = shown.Close()
		}
	}
	return account, err
}

// account is withModule for a caller that wants the module's report, whatever happens.
func (v *invocation) account(outputs *outputs) (report.Report, error) {
	defer func() { _ = lifecycle.Flush() }() // the audit, which goes the same way, will fail too
	module, err := lifecycle.Load(v.program, v.options)
	if failure, ok := errors.AsType[*lifecycle.LoadError](err); ok {
		return failure.Report, err
	} else if err != nil {
		return report.Report{}, err
	}
	event := report.Event{Stage: audit.Call, Action: v.function.Name, Start: time.Now()}
	prepared, err := call.Prepare(module, v.function, v.arguments)
	if err == nil {
		var results []call.Array
		results, err = prepared.Copy()
		outputs.setResults(results)
	}
	event.Duration = time.Since(event.Start)
	err = cmp.Or(err, module.Close())
	account := module.Report()
	account.Events = append(account.Events, event)
	return account, err
}

// conclude writes the audit and chooses the exit status. How the program ended outranks what it left behind.
func (a *auditCommand) conclude(result *audit.Audit, failure error, stdout *os.File) error {
	write := result.WriteText
	if a.json {
		write = result.WriteJSON
	}
	if err := write(stdout); err != nil {
		return cannot("write", "the audit", err)
	}
	if a.trace != "" {
		if err := replaceFiles(newFile{a.trace, result.WriteTrace}); err != nil {
			return err
		}
	}
	switch {
	case failure != nil && result.Cycles > 1:
		return fmt.Errorf("in cycle %d: %w", result.Cycles, failure)
	case failure == nil && len(result.Findings) > 0:
		return errFindings
	}
	return failure
}
