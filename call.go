package mlirjit

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/call"
)

// Func returns a module's function as a Go function of type F, which has the function's parameters, its results and
// then an error. The package comment says which Go type stands for which MLIR type.
//
//	scale, err := mlirjit.Func[func(mlirjit.MemRef[float32], float32) (mlirjit.MemRef[float32], error)](mod, "scale")
func Func[F any](m *Module, name string) (F, error) {
	made, err := m.makeFunc(name, reflect.TypeFor[F]())
	f, _ := made.(F)
	return f, err
}

func (m *Module) makeFunc(name string, t reflect.Type) (any, error) {
	declared, err := m.function(name)
	if err != nil {
		return nil, err
	}
	goType, err := parseFunc(name, t)
	if err != nil {
		return nil, err
	}
	if !goType.fallible {
		return nil, fmt.Errorf("%s: the last result of %s must be an error, since any call can fail", name, t)
	}
	function, err := call.Bind(m.loaded, declared, formsOf(goType.params), formsOf(goType.results))
	if err != nil {
		return nil, err
	}
	callers := sync.Pool{New: func() any { return newCaller(function, goType) }}
	return reflect.MakeFunc(t, func(args []reflect.Value) []reflect.Value {
		c := callers.Get().(*caller)
		results, _ := c.call(args)
		callers.Put(c)
		return results
	}).Interface(), nil
}

// Binding is a function of a module, bound to the variables that hold its arguments and receive its results.
type Binding struct{ frame *call.Frame }

// Bind is the fast form of a call. It takes a pointer to a variable for each argument and then for each result, and
// checks their types.
//
//	call, err := mod.Bind("add", &a, &b, &sum)
//	err = call.Do()
func (m *Module) Bind(name string, variables ...any) (*Binding, error) {
	declared, err := m.function(name)
	if err != nil {
		return nil, err
	}
	if want := len(declared.Params) + len(declared.Results); len(variables) != want {
		return nil, fmt.Errorf("%s is %s, so Bind needs %d pointers, but was given %d", name, declared.Signature, want, len(variables))
	}
	forms, places := make([]call.Form, len(variables)), make([]unsafe.Pointer, len(variables))
	for i, variable := range variables {
		v := reflect.ValueOf(variable)
		if v.Kind() != reflect.Pointer || v.IsNil() {
			return nil, fmt.Errorf("%s: Bind needs pointers to variables, but number %d is %T(%v)", name, i+1, variable, variable)
		}
		forms[i], places[i] = formOf(v.Type().Elem()), v.UnsafePointer()
	}
	function, err := call.Bind(m.loaded, declared, forms[:len(declared.Params)], forms[len(declared.Params):])
	if err != nil {
		return nil, err
	}
	return &Binding{function.NewFrame(places)}, nil
}

// Do reads the arguments from their variables, calls the function and writes the results to theirs. If it fails, it
// writes none. It allocates nothing, and leaves nothing to free.
//
// A MemRef result is copied into the elements that its variable views, if that is row-major and has the result's
// shape. Only if not does Do allocate new ones. So to keep a result past the next Do, set its variable to the zero MemRef.
//
// Goroutines that call at once need a Binding each, as they need variables each.
func (b *Binding) Do() error {
	if b == nil || b.frame == nil {
		return errNotMade("Binding", "Bind")
	}
	return publicRunError(b.frame.Do())
}

// Call calls a function whose types are known only at run time; [Program.Functions] tells them. It checks args as [Func]
// does, except that an int, which is what a constant such as 2 becomes, stands for any integer type that holds its value.
// Each result has the first Go type that the package comment gives for it.
func (m *Module) Call(name string, args ...any) ([]any, error) {
	declared, err := m.function(name)
	if err != nil {
		return nil, err
	}
	goType, values := funcType{}, make([]reflect.Value, len(args))
	for i, arg := range args {
		if arg == nil && i < len(declared.Params) && goTypeFor(declared.Params[i]) == reflect.TypeFor[unsafe.Pointer]() {
			arg = unsafe.Pointer(nil)
		}
		if arg == nil {
			return nil, fmt.Errorf("%s: argument %d is nil, which has no type", name, i+1)
		}
		values[i] = reflect.ValueOf(arg)
		if n, isInt := arg.(int); isInt && i < len(declared.Params) {
			if values[i], isInt = integerFor(declared.Params[i], n); !isInt {
				return nil, fmt.Errorf("%s: argument %d is %s, but %d is out of its range", name, i+1, declared.Params[i], n)
			}
		}
		goType.params = append(goType.params, values[i].Type())
	}
	for i, result := range declared.Results {
		t := goTypeFor(result)
		if t == nil {
			return nil, fmt.Errorf("%s: result %d is %s, for which Go has no type", name, i+1, result)
		}
		goType.results = append(goType.results, t)
	}
	function, err := call.Bind(m.loaded, declared, formsOf(goType.params), formsOf(goType.results))
	if err != nil {
		return nil, err
	}
	values, err = newCaller(function, goType).call(values)
	if err != nil {
		return nil, err
	}
	results := make([]any, len(goType.results))
	for i := range results {
		results[i] = values[i].Interface()
	}
	return results, nil
}

// function finds a function that can be called, in a module that takes calls.
func (m *Module) function(name string) (*artifact.Function, error) {
	if m == nil || m.loaded == nil {
		return nil, errNotMade("Module", "Load")
	}
	hold, err := m.loaded.Hold()
	if err != nil {
		return nil, publicRunError(err)
	}
	hold.Release()
	declared, err := m.program.function(name)
	if err != nil {
		return nil, err
	}
	return declared, call.Callable(declared)
}
