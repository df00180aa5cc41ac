package mlirjit

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/call"
)

// formOf describes a Go type for a call. One that cannot cross gets a form that fits nothing.
func formOf(t reflect.Type) call.Form {
	form := call.Form{Name: t.String()}
	switch kind := t.Kind(); {
	case kind == reflect.Struct && t.NumField() == 2 && t.Field(1).Type == reflect.TypeFor[call.Array]():
		elem := t.Field(0).Type.Elem()
		form = call.Form{Name: "MemRef[" + elem.String() + "]", Elem: scalarOf(elem), Buffer: true}
	case kind == reflect.UnsafePointer, kind == reflect.Pointer && isPlain(t.Elem()):
		form.Elem, form.Traced = artifact.Scalar{Class: artifact.Pointer, Bits: 64}, true
	default:
		form.Elem = scalarOf(t)
	}
	return form
}

// isPlain reports whether t is made of Elements alone, so that native code may read and write it.
func isPlain(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isPlain(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !isPlain(field.Type) {
				return false
			}
		}
		return true
	default:
		return scalarOf(t).Bits > 0
	}
}

// scalarOf returns the zero Scalar for a type that is no Element.
func scalarOf(t reflect.Type) artifact.Scalar {
	var class artifact.Class
	switch kind := t.Kind(); {
	case kind == reflect.Bool:
		return artifact.Scalar{Class: artifact.Signless, Bits: 1}
	case t == reflect.TypeFor[BFloat16]():
		class = artifact.BFloat
	case t == reflect.TypeFor[Float16](), kind == reflect.Float32, kind == reflect.Float64:
		class = artifact.Float
	case reflect.Int <= kind && kind <= reflect.Int64:
		class = artifact.Signed
	case reflect.Uint <= kind && kind <= reflect.Uint64:
		class = artifact.Unsigned
	case kind == reflect.Uintptr:
		class = artifact.Pointer
	case kind == reflect.Complex64, kind == reflect.Complex128:
		class = artifact.Complex
	default:
		return artifact.Scalar{}
	}
	return artifact.Scalar{Class: class, Bits: t.Bits()}
}

func formsOf(types []reflect.Type) []call.Form {
	forms := make([]call.Form, len(types))
	for i, t := range types {
		forms[i] = formOf(t)
	}
	return forms
}

// goTypeFor chooses the Go type of a result of Module.Call, or nil if there is none.
func goTypeFor(declared artifact.Type) reflect.Type {
	elem := declared.Elem
	switch {
	case declared.Kind == artifact.Opaque:
		return nil
	case elem.Class == artifact.Index:
		return typesOf[int]().of(declared)
	case elem.Class == artifact.Pointer && !declared.IsBuffer():
		return reflect.TypeFor[unsafe.Pointer]()
	case elem.IsInteger() && elem.Bits == 1:
		return typesOf[bool]().of(declared)
	case elem.Class == artifact.Signless:
		elem.Class = artifact.Signed
	}
	elem.Bits = 8 * elem.Size()
	for _, types := range [...]elementTypes{
		typesOf[float32](), typesOf[float64](), typesOf[Float16](), typesOf[BFloat16](),
		typesOf[int32](), typesOf[int64](), typesOf[int8](), typesOf[int16](),
		typesOf[uint32](), typesOf[uint64](), typesOf[uint8](), typesOf[uint16](),
		typesOf[complex64](), typesOf[complex128](), typesOf[uintptr](),
	} {
		if scalarOf(types.scalar) == elem {
			return types.of(declared)
		}
	}
	return nil
}

// integerFor gives n the Go type of a declared integer, and reports whether that holds it. For any other type it stays an int.
func integerFor(declared artifact.Type, n int) (value reflect.Value, fits bool) {
	t := goTypeFor(declared)
	if t == nil || declared.IsBuffer() || !declared.Elem.IsInteger() || t.Kind() == reflect.Bool {
		return reflect.ValueOf(n), true
	}
	if value = reflect.ValueOf(n).Convert(t); value.CanUint() {
		return value, n >= 0 && value.Uint() == uint64(n)
	}
	return value, value.Int() == int64(n)
}

type elementTypes struct{ scalar, buffer reflect.Type }

func typesOf[T Element]() elementTypes {
	return elementTypes{reflect.TypeFor[T](), reflect.TypeFor[MemRef[T]]()}
}

func (e elementTypes) of(declared artifact.Type) reflect.Type {
	if declared.IsBuffer() {
		return e.buffer
	}
	return e.scalar
}

// funcType is a Go function's type, with its last result set apart if that is an error.
type funcType struct {
	params, results []reflect.Type
	fallible        bool
}

func parseFunc(name string, t reflect.Type) (funcType, error) {
	if t.Kind() != reflect.Func || t.IsVariadic() {
		return funcType{}, fmt.Errorf("%s: %s is not a function with a fixed number of parameters", name, t)
	}
	f := funcType{params: slices.Collect(t.Ins()), results: slices.Collect(t.Outs())}
	if last := len(f.results) - 1; last >= 0 && f.results[last] == reflect.TypeFor[error]() {
		f.results, f.fallible = f.results[:last], true
	}
	return f, nil
}

// newVariables makes a variable of each type, and stores it in values and its address in places.
func newVariables(types []reflect.Type, values []reflect.Value, places []unsafe.Pointer) {
	for i, t := range types {
		variable := reflect.New(t)
		values[i], places[i] = variable.Elem(), variable.UnsafePointer()
	}
}
