package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/cpu"
	"github.com/mlirjit/mlirjit/internal/run/call"
	"github.com/mlirjit/mlirjit/internal/run/lifecycle"
)

// mostThreads keeps a --threads that means "no limit" within what the runtimes can count.
const mostThreads = 1 << 16

// callFlags are those of every command that calls a module.
type callFlags struct {
	entry     string
	arguments []string
	libraries []string
	threads   int
	// invent makes random arguments where none are given, and fills those that are given as a type alone.
	invent bool
}

func (f *callFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.entry, "entry", "e", "", "the `name` of the function to call (default: main, or the only public one)")
	flags.StringArrayVar(&f.arguments, "arg", nil, "the next argument: a `value` such as 7, 2x2xf32=1,2,3,4 or x.npy")
	flags.StringArrayVar(&f.libraries, "lib", nil, "load the shared library at this `path`; may be repeated")
	flags.IntVar(&f.threads, "threads", 0, "use at most this `number` of threads (default: one for each CPU)")
}

// invocation is a call that has been checked, for which nothing has been loaded yet.
type invocation struct {
	compiled
	function  *artifact.Function
	arguments []call.Array
	options   lifecycle.Options
	// mustReturn says that the command has work left after the call, so that an exit(0) of the module is no success.
	mustReturn bool
}

// invocation finds the entry point and reads its arguments.
func (f *callFlags) invocation(c compiled) (*invocation, error) {
	if err := cpu.Check(&c.program.Manifest); err != nil {
		return nil, err
	}
	function, err := findEntry(c.program, f.entry)
	if err != nil {
		return nil, err
	}
	arguments, err := f.readArguments(function)
	if err != nil {
		return nil, err
	}
	return &invocation{compiled: c, function: function, arguments: arguments, options: lifecycle.Options{
		Libraries:   f.libraries,
		Threads:     min(f.threads, mostThreads),
		OwnThread:   true,
		GlobalRetry: true,
		LazyRuntime: true,
		FromFile:    true,
	}}, nil
}

// withModule loads the module, lets use make the call, and takes the module down.
func (v *invocation) withModule(timeline *timeline, use func(*call.Prepared) error) (err error) {
	v.options.EndProcess = !v.mustReturn
	defer func() {
		timeline.end()
		if exit, ok := errors.AsType[*lifecycle.ExitError](err); ok && exit.Code == 0 {
			err = fmt.Errorf("the module called exit(0), so %s has no results to write, check or time", v.function.Name)
		}
	}()
	timeline.begin("load")
	module, err := lifecycle.Load(v.program, v.options)
	if err != nil {
		return err
	}
	timeline.begin("call")
	prepared, err := call.Prepare(module, v.function, v.arguments)
	if err == nil {
		err = use(prepared)
	}
	if _, trapped := errors.AsType[*lifecycle.TrapError](err); trapped {
		return err // as after abort, no destructor runs
	}
	timeline.begin("close")
	return cmp.Or(err, module.Close(), cannot("write", "the module's output", lifecycle.Flush()))
}
