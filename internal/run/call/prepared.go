package call

import (
	"fmt"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/lifecycle"
)

// Check tells whether fn can be called with args, by their number, element types, ranks and sizes.
func Check(fn *artifact.Function, args []Array) error {
	if err := Callable(fn); err != nil {
		return err
	}
	if len(args) != len(fn.Params) {
		return fmt.Errorf("%s is %s, with %s, but was given %d", fn.Name, fn.Signature, count(len(fn.Params), "argument"), len(args))
	}
	for i, t := range fn.Params {
		a := args[i]
		if !holds(a.Elem, t.Elem) || !shapeFits(t, a.Shape) {
			return fmt.Errorf("%s: argument %d is %s, but was given %s", fn.Name, i+1, t, a.Type())
		}
		if err := a.Validate(); err != nil {
			return fmt.Errorf("%s: argument %d: %w", fn.Name, i+1, err)
		}
	}
	return nil
}

// Prepared is a call on values whose types are known only at run time. It may be repeated, but not concurrently.
type Prepared struct {
	frame *Frame
	// values holds the arguments and then the results.
	values []Array
}

// Prepare checks args and lays them out for fn. Where a type needs another layout, the module gets a copy.
func Prepare(module *lifecycle.Module, fn *artifact.Function, args []Array) (*Prepared, error) {
	if err := Check(fn, args); err != nil {
		return nil, err
	}
	params := ownForms(fn.Params)
	for i := range params {
		params[i].Elem = args[i].Elem
	}
	f, err := Bind(module, fn, params, ownForms(fn.Results))
	if err != nil {
		return nil, err
	}
	p := &Prepared{values: make([]Array, len(f.slots)), frame: f.NewFrame(make([]unsafe.Pointer, len(f.slots)))}
	for i, arg := range args {
		s := &f.slots[i]
		if arg = arg.withStrides(); s.buffer && !s.layoutFits(&arg) {
			if arg, err = s.copyInLayout(&arg, allocateInGo); err != nil {
				return nil, f.refuse(i, err)
			}
		}
		p.set(i, arg)
	}
	p.clearResults()
	return p, nil
}

func ownForms(types []artifact.Type) []Form {
	forms := make([]Form, len(types))
	for i, t := range types {
		forms[i] = Form{Elem: t.Elem, Buffer: t.IsBuffer()}
	}
	return forms
}

func (p *Prepared) set(index int, value Array) {
	p.values[index] = value
	if s := &p.frame.slots[index]; s.buffer {
		p.frame.places[index] = unsafe.Pointer(&p.values[index])
	} else {
		p.frame.places[index] = unsafe.Pointer(&value.Data[value.Offset*s.size])
	}
}

func (p *Prepared) clearResults() {
	for i := p.frame.params; i < len(p.values); i++ {
		s := &p.frame.slots[i]
		result := Array{Elem: s.Elem}
		if !s.buffer {
			result.Data = make([]byte, s.size)
		}
		p.set(i, result)
	}
}

// Do makes the call, and frees its results unread.
func (p *Prepared) Do() error {
	if p.frame.plain {
		return p.frame.Do()
	}
	return p.frame.run(discardResults)
}

// Copy makes the call, and returns its results as dense arrays in Go's memory.
func (p *Prepared) Copy() ([]Array, error) { return p.results(copyResults) }

// Adopt is Copy for a process that is about to end. It keeps a dense result that is fresh, or a view of an argument,
// where it is, and never frees it. Such a result is still valid after the module has closed.
func (p *Prepared) Adopt() ([]Array, error) { return p.results(adoptResults) }

func (p *Prepared) results(mode resultMode) ([]Array, error) {
	if err := p.frame.run(mode); err != nil {
		return nil, err
	}
	results := append([]Array(nil), p.values[p.frame.params:]...)
	p.clearResults()
	return results, nil
}
