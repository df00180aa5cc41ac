package mlirjit

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/call"
)

// hostFunc answers a module's call, whose arguments and results are in frame.
type hostFunc = func(frame []uint64) error

func bindHosts(declarations []artifact.Host, funcs map[string]any) (map[string]hostFunc, error) {
	if len(funcs) == 0 {
		return nil, nil
	}
	hosts := make(map[string]hostFunc, len(funcs))
	for i := range declarations {
		declared := &declarations[i]
		if f, defined := funcs[declared.Name]; defined {
			host, err := bindHost(declared, reflect.ValueOf(f))
			if err != nil {
				return nil, fmt.Errorf("host function %w", err)
			}
			hosts[declared.Name] = host
		}
	}
	return hosts, nil
}

func bindHost(declared *artifact.Host, f reflect.Value) (hostFunc, error) {
	if !f.IsValid() || f.Kind() == reflect.Func && f.IsNil() {
		return nil, fmt.Errorf("%s is nil", declared.Name)
	}
	t, err := parseFunc(declared.Name, f.Type())
	if err != nil {
		return nil, err
	}
	host, err := call.BindHost(declared, formsOf(t.params), formsOf(t.results))
	if err != nil {
		return nil, err
	}
	params, count := len(t.params), len(t.params)+len(t.results)
	return func(frame []uint64) error {
		values, places := make([]reflect.Value, count), make([]unsafe.Pointer, count)
		newVariables(t.params, values, places)
		newVariables(t.results, values[params:], places[params:])
		return host.Serve(frame, places, func() error {
			results := f.Call(values[:params])
			for i, variable := range values[params:] {
				variable.Set(results[i])
			}
			if !t.fallible {
				return nil
			}
			err, _ := results[len(t.results)].Interface().(error)
			return err
		})
	}, nil
}
