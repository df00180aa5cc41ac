package mlir

// #include "glue.h"
import "C"

import "unsafe"

// Attr is an attribute.
type Attr struct{ c C.MlirAttribute }

// Attr parses an attribute that the compiler wrote.
func (c Context) Attr(text string) Attr {
	a := C.mlirAttributeParseGet(c.c, terminated(text))
	if a.ptr == nil {
		panic("generated attribute does not parse: " + text)
	}
	return Attr{a}
}

// StringAttr makes a string.
func (c Context) StringAttr(s string) Attr { return Attr{C.mlirStringAttrGet(c.c, ref(s))} }

// FloatAttr makes a number of a floating-point type.
func (c Context) FloatAttr(t Type, x float64) Attr {
	return Attr{C.mlirFloatAttrDoubleGet(c.c, t.c, C.double(x))}
}

// TypeAttr makes an attribute that holds t.
func TypeAttr(t Type) Attr { return Attr{C.mlirTypeAttrGet(t.c)} }

// ArrayAttr makes an array.
func (c Context) ArrayAttr(elements []Attr) Attr {
	return Attr{C.mlirArrayAttrGet(c.c, C.intptr_t(len(elements)), (*C.MlirAttribute)(unsafe.Pointer(unsafe.SliceData(elements))))}
}

// IsNull reports whether a is no attribute.
func (a Attr) IsNull() bool { return a.c.ptr == nil }

// String spells a as MLIR does, and is empty for null.
func (a Attr) String() string {
	if a.IsNull() {
		return ""
	}
	return printed(func(print C.MlirStringCallback, text unsafe.Pointer) { C.mlirAttributePrint(a.c, print, text) })
}

// Dialect is the name of the dialect that defines a.
func (a Attr) Dialect() string {
	return goString(C.mlirDialectGetNamespace(C.mlirAttributeGetDialect(a.c)))
}

// Text is a string's content or the name in a symbol reference, and is empty for anything else.
func (a Attr) Text() string {
	switch {
	case a.IsNull():
	case bool(C.mlirAttributeIsAString(a.c)):
		return goString(C.mlirStringAttrGetValue(a.c))
	case bool(C.mlirAttributeIsASymbolRef(a.c)):
		return goString(C.mlirSymbolRefAttrGetLeafReference(a.c))
	}
	return ""
}

// IsInteger reports whether a is an integer of at most 64 bits.
func (a Attr) IsInteger() bool {
	return bool(C.mlirAttributeIsAInteger(a.c)) && Type{C.mlirAttributeGetType(a.c)}.Bits() <= 64
}

// Int is the value of an integer, taken as signed.
func (a Attr) Int() int64 { return int64(C.mlirIntegerAttrGetValueInt(a.c)) }

// IsFloat reports whether a is a floating-point number.
func (a Attr) IsFloat() bool { return bool(C.mlirAttributeIsAFloat(a.c)) }

// Float is the value of a floating-point number.
func (a Attr) Float() float64 { return float64(C.mlirFloatAttrGetValueDouble(a.c)) }

// Type is the type that a type attribute holds.
func (a Attr) Type() Type { return Type{C.mlirTypeAttrGetValue(a.c)} }

// Elements returns the elements of an array, and nil for null.
func (a Attr) Elements() []Attr {
	if a.IsNull() {
		return nil
	}
	return collect(C.mlirArrayAttrGetNumElements(a.c), func(i C.intptr_t) Attr { return Attr{C.mlirArrayAttrGetElement(a.c, i)} })
}

// Ints returns the integers in an array, a dense array of i32 or i64, or dense i64 elements; nil for null.
func (a Attr) Ints() []int64 {
	switch {
	case a.IsNull():
		return nil
	case bool(C.mlirAttributeIsADenseI32Array(a.c)):
		return collect(C.mlirDenseArrayGetNumElements(a.c), func(i C.intptr_t) int64 { return int64(C.mlirDenseI32ArrayGetElement(a.c, i)) })
	case bool(C.mlirAttributeIsADenseI64Array(a.c)):
		return collect(C.mlirDenseArrayGetNumElements(a.c), func(i C.intptr_t) int64 { return int64(C.mlirDenseI64ArrayGetElement(a.c, i)) })
	case bool(C.mlirAttributeIsADenseElements(a.c)):
		return collect(C.mlirElementsAttrGetNumElements(a.c), func(i C.intptr_t) int64 { return int64(C.mlirDenseElementsAttrGetInt64Value(a.c, i)) })
	}
	return collect(C.mlirArrayAttrGetNumElements(a.c), func(i C.intptr_t) int64 { return Attr{C.mlirArrayAttrGetElement(a.c, i)}.Int() })
}

// Dims returns the dimension that each result of an affine map is, or -1 for a result that is anything else.
func (a Attr) Dims() []int {
	m := C.mlirAffineMapAttrGetValue(a.c)
	return collect(C.mlirAffineMapGetNumResults(m), func(i C.intptr_t) int {
		if result := C.mlirAffineMapGetResult(m, i); C.mlirAffineExprIsADim(result) {
			return int(C.mlirAffineDimExprGetPosition(result))
		}
		return -1
	})
}

// Splat is the one value of dense elements that are all alike, and null for anything else.
func (a Attr) Splat() Attr {
	if a.IsNull() || !bool(C.mlirAttributeIsADenseElements(a.c)) || !bool(C.mlirDenseElementsAttrIsSplat(a.c)) {
		return Attr{}
	}
	return Attr{C.mlirDenseElementsAttrGetSplatValue(a.c)}
}

// Get returns an entry of a dictionary, or null.
func (a Attr) Get(name string) Attr {
	return Attr{C.mlirDictionaryAttrGetElementByName(a.c, ref(name))}
}

// With returns the dictionary a with one entry set.
func (a Attr) With(name string, value Attr) Attr {
	ctx := C.mlirAttributeGetContext(a.c)
	entry := C.mlirNamedAttributeGet(C.mlirIdentifierGet(ctx, ref(name)), value.c)
	entries := []C.MlirNamedAttribute{entry}
	for i := range C.mlirDictionaryAttrGetNumElements(a.c) {
		if old := C.mlirDictionaryAttrGetElement(a.c, i); old.name != entry.name {
			entries = append(entries, old)
		}
	}
	return Attr{C.mlirDictionaryAttrGet(ctx, C.intptr_t(len(entries)), &entries[0])}
}

// SplatAttr makes the dense elements of a shaped type that all have one value.
func SplatAttr(t Type, value Attr) Attr { return Attr{C.mlirDenseElementsAttrSplatGet(t.c, value.c)} }
