package mlirjit

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/run/call"
)

// resultBatch is how many calls' results a Func allocates at once. They cannot be used twice, since reflect reads them
// after the caller has gone back to its pool.
const resultBatch = 32

// caller makes one call at a time, from and to reflect's values.
type caller struct {
	frame  *call.Frame
	places []unsafe.Pointer
	// args are variables for the arguments, which arrive with no address.
	args    []reflect.Value
	results []reflect.Type
	batch   int
	// unused has, for each call to come, variables for its results and then a nil error.
	unused []reflect.Value
}

func newCaller(function *call.Function, t funcType, batch int) *caller {
	places := make([]unsafe.Pointer, len(t.params)+len(t.results))
	c := &caller{
		frame: function.NewFrame(places), places: places,
		args: make([]reflect.Value, len(t.params)), results: t.results, batch: batch,
	}
	if slices.ContainsFunc(t.results, func(t reflect.Type) bool { return scalarOf(t).Bits == 0 }) {
		c.batch = 1 // or a batch would keep earlier calls' buffers alive
	}
	newVariables(t.params, c.args, places)
	return c
}

// call returns the results and then the error, which it also returns by itself.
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
	results := c.nextResults()
	err := publicRunError(c.frame.Do())
	if err != nil {
		results[len(c.results)] = reflect.ValueOf(err)
	}
	// An idle caller must keep no buffer alive.
	for i := 0; hasPointers && i < len(args); i++ {
		c.args[i].SetZero()
	}
	for i := len(args); i < len(c.places); i++ {
		c.places[i] = nil
	}
	return results, err
}

func (c *caller) nextResults() []reflect.Value {
	count := len(c.results) + 1
	if c.unused == nil {
		c.unused = make([]reflect.Value, c.batch*count)
		noError := reflect.Zero(reflect.TypeFor[error]())
		for at := 0; at < len(c.unused); at += count {
			for i, t := range c.results {
				c.unused[at+i] = reflect.New(t).Elem()
			}
			c.unused[at+count-1] = noError
		}
	}
	results := c.unused[:count:count]
	if c.unused = c.unused[count:]; len(c.unused) == 0 {
		c.unused = nil
	}
	for i := range c.results {
		c.places[len(c.args)+i] = unsafe.Pointer(results[i].UnsafeAddr())
	}
	return results
}
