// Package kernel writes fast code for loop nests, as MLIR text. It links no LLVM and knows no linalg: a Nest is
// extents, strides and an expression.
//
// The generators are staged. A Value is either known now or computed when the program runs, and arithmetic, branches
// and loops on known Values fold away. So one generator gives a few instructions for a small static shape, and every
// case for a dynamic one.
package kernel

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// The starts of the functions' names. The code generator hands calls of the second kind to the module's threads.
const (
	serialFamily   = "mlirjit.tuned"
	parallelFamily = "mlirjit.parallel.tuned"
)

// IsKernel reports whether a Library made the function of this name. Such code is in its final shape: LLVM's optimiser
// would take milliseconds over it and gain nothing.
func IsKernel(name string) bool {
	return strings.HasPrefix(name, serialFamily+".") || strings.HasPrefix(name, parallelFamily+".")
}

// Library collects the functions that the kernels of one module need. Equal functions are kept once.
type Library struct {
	target  Target
	taken   func(name string) bool
	names   map[string]string
	pending strings.Builder
}

// NewLibrary starts a library for a module, of which taken tells whether it has a symbol.
func NewLibrary(target Target, taken func(name string) bool) *Library {
	return &Library{target: target, taken: taken, names: map[string]string{}}
}

// TakeDefinitions returns the text of the functions that are new since it was last called.
func (l *Library) TakeDefinitions() string {
	defer l.pending.Reset()
	return l.pending.String()
}

// Site starts a piece of straight-line code, to stand among the module's own ops. The functions that it calls have
// purpose in their names, for profiles and backtraces.
func (l *Library) Site(purpose string) *Builder {
	return newBuilder(l, "", strings.Map(func(r rune) rune {
		if r == '.' || r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return '_'
	}, purpose))
}

// define returns the name of the function that has this text after its name.
func (l *Library) define(family, text string) string {
	name, seen := l.names[family+text]
	if !seen {
		name = fmt.Sprintf("%s.%d", family, len(l.names))
		for l.taken(name) {
			name += "_"
		}
		l.names[family+text] = name
		fmt.Fprintf(&l.pending, "func.func private @%s%s\n", name, text)
	}
	return name
}

// declare adds the declaration of a C function, unless the module has that name already.
func (l *Library) declare(name, signature string) {
	if l.names[name] == "" && !l.taken(name) {
		l.names[name] = name
		fmt.Fprintf(&l.pending, "llvm.func @%s%s\n", name, signature)
	}
}

// Builder writes one function, or one site. A Value of an enclosing Builder that it uses becomes a parameter.
type Builder struct {
	Target
	library *Library
	purpose string
	// tag keeps a function's names apart from those that a site is given.
	tag             string
	entry, code     strings.Builder
	values, blocks  int
	captured        []Value
	params          map[Value]string
	constants, pure map[string]Value
}

func newBuilder(library *Library, tag, purpose string) *Builder {
	return &Builder{
		Target: library.target, library: library, tag: tag, purpose: purpose,
		params: map[Value]string{}, constants: map[string]Value{}, pure: map[string]Value{},
	}
}

// Text is the code so far.
func (b *Builder) Text() string { return b.entry.String() + b.code.String() }

// spell is how v is spelled in this builder's code.
func (b *Builder) spell(v Value) string {
	switch {
	case v.known():
		return b.constant(strconv.FormatInt(v.n, 10), v.elem, 0).name
	case v.owner == b:
		return v.name
	}
	if b.params[v] == "" {
		b.params[v] = "%p" + strconv.Itoa(len(b.captured))
		b.captured = append(b.captured, v)
	}
	return b.params[v]
}

func (b *Builder) fresh(elem Type, lanes int) Value {
	b.values++
	return Value{owner: b, name: "%" + b.tag + strconv.Itoa(b.values), elem: elem, lanes: lanes}
}

func (b *Builder) format(format string, args []any) string {
	for i, arg := range args {
		if v, ok := arg.(Value); ok {
			args[i] = b.spell(v)
		}
	}
	return fmt.Sprintf(format, args...)
}

// Do writes a line. Values among args are spelled by their names.
func (b *Builder) Do(format string, args ...any) {
	line := b.format(format, args)
	b.code.WriteString(line)
	b.code.WriteByte('\n')
}

// effect writes an op with one result, of a vector type if lanes is not 0.
func (b *Builder) effect(elem Type, lanes int, format string, args ...any) Value {
	text, result := b.format(format, args), b.fresh(elem, lanes)
	b.Do("%s = %s", result, text)
	return result
}

// op is effect for an op that only computes. Within a block it gives equal ops one Value, so that == compares them.
func (b *Builder) op(elem Type, lanes int, format string, args ...any) Value {
	text := b.format(format, args)
	if _, seen := b.pure[text]; !seen {
		b.pure[text] = b.effect(elem, lanes, "%s", text)
	}
	return b.pure[text]
}

// constant is the number that literal spells, in every lane.
func (b *Builder) constant(literal string, elem Type, lanes int) Value {
	t := elem.of(lanes)
	attribute := literal + " : " + t
	switch {
	case lanes > 0:
		attribute = "dense<" + literal + "> : " + t
	case literal == "true" || literal == "false":
		attribute = literal
	}
	return b.atEntry(elem, lanes, fmt.Sprintf("llvm.mlir.constant(%s) : %s", attribute, t))
}

func (b *Builder) atEntry(elem Type, lanes int, text string) Value {
	if _, seen := b.constants[text]; !seen {
		b.constants[text] = b.fresh(elem, lanes)
		fmt.Fprintf(&b.entry, "%s = %s\n", b.constants[text].name, text)
	}
	return b.constants[text]
}

// stack is room for count elements in the function's frame.
func (b *Builder) stack(elem Type, count int) Value {
	size, room := b.spell(Int(int64(count))), b.fresh(pointer, 0)
	fmt.Fprintf(&b.entry, "%s = llvm.alloca %s x %s {alignment = %d : i64} : (i64) -> !llvm.ptr\n",
		room.name, size, elem.stored(), cacheLine)
	return room
}

// list spells values as "%a, %b", and their types likewise.
func (b *Builder) list(values []Value) (names, types string) {
	n, t := make([]string, len(values)), make([]string, len(values))
	for i, v := range values {
		n[i], t[i] = b.spell(v), v.typ()
	}
	return strings.Join(n, ", "), strings.Join(t, ", ")
}

// declare spells values as parameters.
func (b *Builder) declare(values []Value) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = b.spell(v) + ": " + v.typ()
	}
	return strings.Join(texts, ", ")
}

// outline makes a function of body and calls it. The function's first parameters receive leading.
func (b *Builder) outline(family string, leading []Value, body func(f *Builder, leading []Value)) {
	f := newBuilder(b.library, "v", b.purpose)
	params := f.like(leading)
	body(f, params)
	name := b.library.define(family+"."+b.purpose, fmt.Sprintf("(%s) {\n%sreturn\n}",
		f.declare(append(params, f.captured...)), f.Text()))
	names, types := b.list(append(leading, f.captured...))
	b.Do("func.call @%s(%s) : (%s) -> ()", name, names, types)
}

// like makes new Values of the same types.
func (b *Builder) like(values []Value) []Value {
	made := make([]Value, len(values))
	for i, v := range values {
		made[i] = b.fresh(v.elem, v.lanes)
	}
	return made
}
