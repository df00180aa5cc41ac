package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/lifecycle"
)

// run loads the Program, calls its entry point, takes it down and prints the result.
func run(o *options, program *artifact.Program, entry *artifact.Function) error {
	// There is no search for a library: every name is a path.
	libraries := make([]string, len(o.libraries))
	for i, name := range o.libraries {
		var err error
		if libraries[i], err = filepath.Abs(name); err != nil {
			return prefixed(err)
		}
	}
	module, err := lifecycle.Load(program, lifecycle.Options{
		Libraries:   libraries,
		OwnThread:   true,
		GlobalRetry: true,
		LazyRuntime: true,
		FromFile:    true,
		EndProcess:  true,
	})
	if err != nil {
		return explainLoad(program, err)
	}
	frame := make([]uint64, 1)
	if err := errors.Join(module.Call(entry.Entry, frame), module.Close()); err != nil {
		return prefixed(err)
	}
	return printOut(formatResult(o.resultType, frame[0]))
}

func explainLoad(program *artifact.Program, err error) error {
	unresolved, ok := errors.AsType[*lifecycle.UnresolvedError](err)
	if !ok {
		return prefixed(err)
	}
	var defined []string
	for _, function := range program.Functions {
		if function.Entry != 0 {
			defined = append(defined, function.Name, "_mlir_"+function.Name)
		}
	}
	return fmt.Errorf("JIT session error: Symbols not found: [ %s ]\nError: Failed to materialize symbols: { (main, { %s }) }",
		strings.Join(unresolved.Names, ", "), strings.Join(defined, ", "))
}
