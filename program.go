package mlirjit

import (
	"fmt"
	"io"
	"strings"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

// Program is a compiled module. It is immutable, holds nothing but memory, and may be loaded any number of times.
type Program struct {
	file      *artifact.Program
	functions map[string]*artifact.Function
}

func newProgram(file *artifact.Program) *Program {
	p := &Program{file: file, functions: make(map[string]*artifact.Function, len(file.Functions))}
	for i := range file.Functions {
		p.functions[file.Functions[i].Name] = &file.Functions[i]
	}
	return p
}

// ReadProgram reads what [Program.WriteTo] or `mlirjit build` wrote, and needs no compiler. Its checksum finds damage
// and not malice: load only a Program that you would run as an executable.
func ReadProgram(r io.Reader) (*Program, error) {
	if r == nil {
		return nil, errNil("reader")
	}
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, fmt.Errorf("reading a Program: %w", err)
	}
	file, err := artifact.Decode(data)
	if err != nil {
		return nil, err
	}
	return newProgram(file), nil
}

// WriteTo writes the Program in a form that this and every later release can read.
func (p *Program) WriteTo(w io.Writer) (int64, error) {
	if err := p.check(); err != nil {
		return 0, err
	}
	if w == nil {
		return 0, errNil("writer")
	}
	n, err := w.Write(p.file.Bytes)
	return int64(n), err
}

func (p *Program) check() error {
	if p == nil || p.file == nil {
		return errNotMade("Program", "Compile or ReadProgram")
	}
	return nil
}

// Functions lists the Program's public functions.
func (p *Program) Functions() []Function {
	if p.check() != nil {
		return nil
	}
	var functions []Function
	for _, f := range p.file.Functions {
		if !f.Private {
			functions = append(functions, Function{f.Name, publicTypes(f.Params), publicTypes(f.Results)})
		}
	}
	return functions
}

func (p *Program) function(name string) (*artifact.Function, error) {
	if f := p.functions[name]; f != nil {
		return f, nil
	}
	const mostShown = 20
	var names []string
	for _, f := range p.Functions() {
		if len(names) == mostShown {
			names = append(names, "...")
			break
		}
		names = append(names, f.Name)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("the module has no function %q, nor any public one", name)
	}
	return nil, fmt.Errorf("the module has no function %q; it has %s", name, strings.Join(names, ", "))
}

// Function is the name and the signature of a function, as its source spells them.
type Function struct {
	Name            string
	Params, Results []Type
}

// String spells f as in "add(i32, i32) -> i32".
func (f Function) String() string {
	return f.Name + artifact.Signature{Params: declaredTypes(f.Params), Results: declaredTypes(f.Results)}.String()
}

// Type is the MLIR type of an argument or a result.
type Type struct{ declared artifact.Type }

// String spells t as MLIR does.
func (t Type) String() string { return t.declared.String() }

// IsBuffer reports whether t is a memref or a tensor, for which Go has a [MemRef].
func (t Type) IsBuffer() bool { return t.declared.IsBuffer() }

// Elem spells the element type of a buffer, such as "f32", and otherwise t itself.
func (t Type) Elem() string {
	if t.IsBuffer() {
		return t.declared.Elem.String()
	}
	return t.String()
}

// Shape returns the sizes of a ranked buffer, with -1 for each that is dynamic. For any other type, ranked is false.
func (t Type) Shape() (sizes []int, ranked bool) {
	for _, size := range t.declared.Shape {
		sizes = append(sizes, int(max(size, -1)))
	}
	return sizes, t.IsBuffer() && !t.declared.Unranked
}

func publicTypes(declared []artifact.Type) (types []Type) {
	for _, t := range declared {
		types = append(types, Type{t})
	}
	return types
}

func declaredTypes(types []Type) (declared []artifact.Type) {
	for _, t := range types {
		declared = append(declared, t.declared)
	}
	return declared
}
