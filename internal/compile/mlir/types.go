package mlir

// #include <mlir-c/Dialect/LLVM.h>
// #include "glue.h"
import "C"

import (
	"math"
	"unsafe"
)

// Dynamic stands for a size, stride or offset that only a value knows.
const Dynamic = math.MinInt64

// Type is a type.
type Type struct{ c C.MlirType }

// Type parses a type that the compiler wrote.
func (c Context) Type(text string) Type {
	t := C.mlirTypeParseGet(c.c, terminated(text))
	if t.ptr == nil {
		panic("generated type does not parse: " + text)
	}
	return Type{t}
}

// FunctionType makes the type of a func.func.
func (c Context) FunctionType(params, results []Type) Type {
	return Type{C.mlirFunctionTypeGet(c.c,
		C.intptr_t(len(params)), (*C.MlirType)(unsafe.Pointer(unsafe.SliceData(params))),
		C.intptr_t(len(results)), (*C.MlirType)(unsafe.Pointer(unsafe.SliceData(results))))}
}

func (t Type) String() string {
	return printed(func(print C.MlirStringCallback, text unsafe.Pointer) { C.mlirTypePrint(t.c, print, text) })
}

// Dialect is the name of the dialect that defines t.
func (t Type) Dialect() string { return goString(C.mlirDialectGetNamespace(C.mlirTypeGetDialect(t.c))) }

// IsInteger reports whether t is an integer of a fixed width, so not an index.
func (t Type) IsInteger() bool { return bool(C.mlirTypeIsAInteger(t.c)) }

// IsSigned reports whether t is an integer spelled siN.
func (t Type) IsSigned() bool { return t.IsInteger() && bool(C.mlirIntegerTypeIsSigned(t.c)) }

// IsUnsigned reports whether t is an integer spelled uiN.
func (t Type) IsUnsigned() bool { return t.IsInteger() && bool(C.mlirIntegerTypeIsUnsigned(t.c)) }

// IsIndex reports whether t is index.
func (t Type) IsIndex() bool { return bool(C.mlirTypeIsAIndex(t.c)) }

// IsFloat reports whether t is any floating-point type.
func (t Type) IsFloat() bool { return bool(C.mlirTypeIsAFloat(t.c)) }

// IsComplex reports whether t is a complex type.
func (t Type) IsComplex() bool { return bool(C.mlirTypeIsAComplex(t.c)) }

// Part is the type of each half of a complex type.
func (t Type) Part() Type { return Type{C.mlirComplexTypeGetElementType(t.c)} }

// IsVector reports whether t is a vector.
func (t Type) IsVector() bool { return bool(C.mlirTypeIsAVector(t.c)) }

// IsTensor reports whether t is a tensor, ranked or not.
func (t Type) IsTensor() bool { return bool(C.mlirTypeIsATensor(t.c)) }

// IsMemRef reports whether t is a memref, ranked or not.
func (t Type) IsMemRef() bool {
	return bool(C.mlirTypeIsAMemRef(t.c) || C.mlirTypeIsAUnrankedMemRef(t.c))
}

// IsShaped reports whether t is a vector, a tensor or a memref.
func (t Type) IsShaped() bool { return bool(C.mlirTypeIsAShaped(t.c)) }

// IsRanked reports whether t is shaped and has a rank.
func (t Type) IsRanked() bool { return t.IsShaped() && bool(C.mlirShapedTypeHasRank(t.c)) }

// Bits is the width of an integer, index, float or complex type, and 0 for any other.
func (t Type) Bits() int {
	switch {
	case t.IsInteger():
		return int(C.mlirIntegerTypeGetWidth(t.c))
	case t.IsFloat():
		return int(C.mlirFloatTypeGetWidth(t.c))
	case t.IsIndex():
		return 64
	case t.IsComplex():
		return 2 * t.Part().Bits()
	}
	return 0
}

// Elem is the element type of a shaped type, and t itself for any other.
func (t Type) Elem() Type {
	if !t.IsShaped() {
		return t
	}
	return Type{C.mlirShapedTypeGetElementType(t.c)}
}

// WithElem is a vector of t's shape with another element type or, if t is no vector, that type itself.
func (t Type) WithElem(elem Type) Type {
	if !t.IsVector() {
		return elem
	}
	shape := t.Shape()
	return Type{C.mlirVectorTypeGet(C.intptr_t(len(shape)), (*C.int64_t)(unsafe.SliceData(shape)), elem.c)}
}

// Shape returns the sizes of a ranked type, and nil for any other.
func (t Type) Shape() []int64 {
	if !t.IsRanked() {
		return nil
	}
	return collect(C.mlirShapedTypeGetRank(t.c), func(i C.intptr_t) int64 { return int64(C.mlirShapedTypeGetDimSize(t.c, i)) })
}

// Count is the number of elements in a type of static shape, and Dynamic for any other shaped type.
func (t Type) Count() int64 {
	if t.IsShaped() && !bool(C.mlirShapedTypeHasStaticShape(t.c)) {
		return Dynamic
	}
	count := int64(1)
	for _, size := range t.Shape() {
		count *= size
	}
	return count
}

// Encoding is a ranked tensor's encoding, such as its sparse format, or null.
func (t Type) Encoding() Attr {
	if !C.mlirTypeIsARankedTensor(t.c) {
		return Attr{}
	}
	return Attr{C.mlirRankedTensorTypeGetEncoding(t.c)}
}

// HasIdentityLayout reports whether a ranked memref's type has no layout of its own.
func (t Type) HasIdentityLayout() bool {
	return bool(C.mlirAffineMapIsIdentity(C.mlirMemRefTypeGetAffineMap(t.c)))
}

// Strides returns a ranked memref's strides and offset, if its layout has such.
func (t Type) Strides() (strides []int64, offset int64, ok bool) {
	strides = make([]int64, len(t.Shape()))
	result := C.mlirMemRefTypeGetStridesAndOffset(t.c, (*C.int64_t)(unsafe.SliceData(strides)), (*C.int64_t)(&offset))
	return strides, offset, result.value != 0
}

// MemorySpace is a memref's memory space, or null for the default one.
func (t Type) MemorySpace() Attr {
	if !t.IsRanked() {
		return Attr{C.mlirUnrankedMemrefGetMemorySpace(t.c)}
	}
	return Attr{C.mlirMemRefTypeGetMemorySpace(t.c)}
}

// Signature returns the parameters and results of a function type, builtin or of the llvm dialect.
func (t Type) Signature() (params, results []Type) {
	if C.mlirTypeIsAFunction(t.c) {
		return collect(C.mlirFunctionTypeGetNumInputs(t.c), func(i C.intptr_t) Type { return Type{C.mlirFunctionTypeGetInput(t.c, i)} }),
			collect(C.mlirFunctionTypeGetNumResults(t.c), func(i C.intptr_t) Type { return Type{C.mlirFunctionTypeGetResult(t.c, i)} })
	}
	params = collect(C.mlirLLVMFunctionTypeGetNumInputs(t.c), func(i C.intptr_t) Type { return Type{C.mlirLLVMFunctionTypeGetInput(t.c, i)} })
	if result := C.mlirLLVMFunctionTypeGetReturnType(t.c); result != C.mlirLLVMVoidTypeGet(C.mlirTypeGetContext(t.c)) {
		results = []Type{{result}}
	}
	return params, results
}
