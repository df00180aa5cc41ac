package mlirjit

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/run/call"
)

// caller makes one call at a time, from and to reflect's values.
type caller struct {
	frame  *call.Frame
	places []unsafe.Pointer
	// args are variables for the arguments, which arrive with no address.
	args    []reflect.Value
	results []reflect.Type
	noError reflect.Value
}

func newCaller(function *call.Function, t funcType) *caller {
	places := call.Unshared[unsafe.Pointer](len(t.params) + len(t.results))
	c := &caller{
		frame: function.NewFrame(places), places: places,
		args: make([]reflect.Value, len(t.params)), results: t.results, noError: reflect.Zero(reflect.TypeFor[error]()),
	}
	const wordsEach = 2
	scalars := call.Unshared[uint64](wordsEach * len(t.params))
	for i, param := range t.params {
		if scalarOf(param).Bits == 0 {
			places[i] = reflect.New(param).UnsafePointer()
		} else {
			places[i] = unsafe.Pointer(&scalars[wordsEach*i])
		}
		c.args[i] = reflect.NewAt(param, places[i]).Elem()
	}
	return c
}

// call returns the results and then the error, which it also returns by itself. It overwrites args.
func (c *caller) call(args []reflect.Value) ([]reflect.Value, error) {
	hasPointers := false
	for i, arg := range args {
		// The typed setters take a fifth of the time of Set.
		switch {
		case arg.CanInt():
			c.args[i].SetInt(arg.Int())
		case arg.CanUint():
			c.args[i].SetUint(arg.Uint())
		case arg.CanFloat():
			c.args[i].SetFloat(arg.Float())
		default:
			c.args[i].Set(arg)
			hasPointers = true
		}
	}
	// The results are new variables, since reflect reads them after the caller has gone back to its pool.
	results := slices.Grow(args[:0], len(c.results)+1)[:len(c.results)+1]
	newVariables(c.results, results, c.places[len(c.args):])
	results[len(c.results)] = c.noError
	err := publicRunError(c.frame.Do())
	if err != nil {
		results[len(c.results)] = reflect.ValueOf(err)
	}
	// An idle caller must keep no buffer alive.
	for i := 0; hasPointers && i < len(c.args); i++ {
		c.args[i].SetZero()
	}
	clear(c.places[len(c.args):])
	return results, err
}
