package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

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
	if slices.ContainsFunc(program.Imports, mayBeCXXRuntime) {
		libraries = append(libraries, "libstdc++.so.6") // mlir-runner links it, so its users do not list it
	}
	var result string
	var printErr error
	module, err := lifecycle.Load(program, lifecycle.Options{
		Libraries:   libraries,
		OwnThread:   true,
		GlobalRetry: true,
		LazyRuntime: true,
		FromFile:    true,
		EndProcess:  true,
		// mlir-runner prints between the module's destructors and the libraries'.
		BeforeUnload: func() { printErr = printOut(result) },
	})
	if err != nil {
		return explainLoad(program, err)
	}
	frame := make([]uint64, 1)
	if err = module.Call(entry.Entry, frame); err == nil {
		result = formatResult(o.resultType, frame[0])
	}
	if err := cmp.Or(err, module.Close()); err != nil {
		return prefixed(err)
	}
	return printErr
}

func mayBeCXXRuntime(symbol artifact.Import) bool {
	name := symbol.Name
	if strings.HasPrefix(name, "__cxa_") {
		return !strings.Contains(name, "exit") && name != "__cxa_finalize" // those are the engine's
	}
	return strings.HasPrefix(name, "_Z") || strings.HasPrefix(name, "__gxx_") || name == "__dynamic_cast"
}

func explainLoad(program *artifact.Program, err error) error {
	if library, ok := errors.AsType[*lifecycle.LibraryError](err); ok {
		return errors.New(explainLibrary(library))
	}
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

// explainLibrary tells a file that cannot be read from one that the loader refuses, as mlir-runner does.
func explainLibrary(library *lifecycle.LibraryError) string {
	file, err := os.Open(library.Path)
	if err == nil {
		defer file.Close()
		_, err = file.Read(make([]byte, 1))
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Sprintf("Failed to create MemoryBuffer for: %s\nError: %s", library.Path, strerror(errno))
	}
	return fmt.Sprintf("Could not load %s:\n  %[1]s: %s", library.Path, strings.TrimPrefix(library.Err.Error(), library.Path+": "))
}
