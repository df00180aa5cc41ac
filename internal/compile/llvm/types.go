package llvm

// #include "glue.h"
import "C"

import "unsafe"

// Type is a type.
type Type struct{ c C.LLVMTypeRef }

// Void is the type of no value.
func (c Context) Void() Type { return Type{C.LLVMVoidTypeInContext(c.c)} }

// Int is the integer type of that width.
func (c Context) Int(bits int) Type { return Type{C.LLVMIntTypeInContext(c.c, C.uint(bits))} }

// Ptr is the pointer type of the default address space.
func (c Context) Ptr() Type { return Type{C.LLVMPointerTypeInContext(c.c, 0)} }

// Struct is the unnamed structure of these fields.
func (c Context) Struct(fields ...Type) Type {
	return Type{C.LLVMStructTypeInContext(c.c, typeArray(fields), C.uint(len(fields)), 0)}
}

// Array is the array of n elements of type t.
func (t Type) Array(n int) Type { return Type{C.LLVMArrayType2(t.c, C.uint64_t(n))} }

// FunctionType is the type of a function with a fixed number of parameters.
func FunctionType(result Type, params ...Type) Type {
	return Type{C.LLVMFunctionType(result.c, typeArray(params), C.uint(len(params)), 0)}
}

// Result is what a function of type t returns.
func (t Type) Result() Type { return Type{C.LLVMGetReturnType(t.c)} }

// Params is what a function of type t takes.
func (t Type) Params() []Type {
	params := make([]Type, C.LLVMCountParamTypes(t.c))
	C.LLVMGetParamTypes(t.c, typeArray(params))
	return params
}

// IsVariadic reports whether a function of type t takes further arguments.
func (t Type) IsVariadic() bool { return C.LLVMIsFunctionVarArg(t.c) != 0 }

// Fields returns a structure's fields, and nil for any other type.
func (t Type) Fields() []Type {
	if C.LLVMGetTypeKind(t.c) != C.LLVMStructTypeKind {
		return nil
	}
	fields := make([]Type, C.LLVMCountStructElementTypes(t.c))
	C.LLVMGetStructElementTypes(t.c, typeArray(fields))
	return fields
}

// IntBits is the width of an integer type, and 0 for any other.
func (t Type) IntBits() int {
	if C.LLVMGetTypeKind(t.c) != C.LLVMIntegerTypeKind {
		return 0
	}
	return int(C.LLVMGetIntTypeWidth(t.c))
}

// Const is the integer constant n of type t.
func (t Type) Const(n int64) Value { return Value{C.LLVMConstInt(t.c, C.ulonglong(n), 1)} }

// Zero is the constant of type t whose bits are all clear.
func (t Type) Zero() Value { return Value{C.LLVMConstNull(t.c)} }

func (t Type) String() string { return take(C.LLVMPrintTypeToString(t.c)) }

func typeArray(types []Type) *C.LLVMTypeRef {
	return (*C.LLVMTypeRef)(unsafe.Pointer(unsafe.SliceData(types)))
}

func valueArray(values []Value) *C.LLVMValueRef {
	return (*C.LLVMValueRef)(unsafe.Pointer(unsafe.SliceData(values)))
}
