package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

// findEntry returns the function called name. With no name it is main, or else the only public function.
func findEntry(program *artifact.Program, name string) (*artifact.Function, error) {
	if name != "" {
		if fn := program.Function(strings.TrimPrefix(name, "@")); fn != nil {
			return fn, nil
		}
		return nil, fmt.Errorf("%s has no function %q; %s", program.Source, name, listFunctions(program.Functions))
	}
	if fn := program.Function("main"); fn != nil {
		return fn, nil
	}
	structors := slices.Concat(program.Constructors, program.Destructors)
	public := slices.DeleteFunc(slices.Clone(program.Functions), func(fn artifact.Function) bool {
		return fn.Private || slices.ContainsFunc(structors, func(s artifact.Structor) bool { return s.Name == fn.Name })
	})
	switch {
	case len(public) == 1:
		return &public[0], nil
	case len(program.Functions) == 0:
		return nil, fmt.Errorf("%s has no function to run", program.Source)
	default:
		return nil, fmt.Errorf("%s has no function \"main\", so name one with -e; %s", program.Source, listFunctions(program.Functions))
	}
}

func listFunctions(functions []artifact.Function) string {
	const most = 50
	if len(functions) == 0 {
		return "it has none that can be run"
	}
	lines := []string{"it has:"}
	for _, fn := range functions[:min(len(functions), most)] {
		lines = append(lines, fmt.Sprintf("%s%s", fn.Name, fn.Signature))
	}
	if len(functions) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(functions)-most))
	}
	return strings.Join(lines, "\n  ")
}
