package llvm

// #include "glue.h"
import "C"

// Builder writes instructions.
type Builder struct {
	c   C.LLVMBuilderRef
	ctx Context
}

var unnamed = cString("")

// Define starts the body of a function. The caller closes the builder.
func (v Value) Define() Builder {
	ctx := Context{C.LLVMGetValueContext(v.c)}
	b := Builder{C.LLVMCreateBuilderInContext(ctx.c), ctx}
	C.LLVMPositionBuilderAtEnd(b.c, C.LLVMAppendBasicBlockInContext(ctx.c, v.c, unnamed))
	return b
}

// Before returns a builder that writes in front of an instruction, at its source line. The caller closes it.
func (v Value) Before() Builder {
	ctx := Context{C.LLVMGetValueContext(v.c)}
	b := Builder{C.LLVMCreateBuilderInContext(ctx.c), ctx}
	C.LLVMPositionBuilderBefore(b.c, v.c)
	return b
}

// Close frees the builder.
func (b Builder) Close() { C.LLVMDisposeBuilder(b.c) }

// Alloca reserves stack for one value of type t.
func (b Builder) Alloca(t Type) Value { return Value{C.LLVMBuildAlloca(b.c, t.c, unnamed)} }

// Offset is the address that lies some bytes after p.
func (b Builder) Offset(p Value, bytes int) Value {
	index := b.ctx.Int(64).Const(int64(bytes))
	return Value{C.LLVMBuildInBoundsGEP2(b.c, b.ctx.Int(8).c, p.c, &index.c, 1, unnamed)}
}

// Load reads a value of type t from an address that is a multiple of align.
func (b Builder) Load(t Type, p Value, align int) Value {
	load := C.LLVMBuildLoad2(b.c, t.c, p.c, unnamed)
	C.LLVMSetAlignment(load, C.uint(align))
	return Value{load}
}

// Store writes v to an address that is a multiple of align.
func (b Builder) Store(v, p Value, align int) {
	C.LLVMSetAlignment(C.LLVMBuildStore(b.c, v.c, p.c), C.uint(align))
}

// Resize cuts an integer down to type t, or pads it with zeros.
func (b Builder) Resize(v Value, t Type) Value {
	return Value{C.LLVMBuildIntCast2(b.c, v.c, t.c, 0, unnamed)}
}

// Extract returns a field of a structure.
func (b Builder) Extract(v Value, field int) Value {
	return Value{C.LLVMBuildExtractValue(b.c, v.c, C.uint(field), unnamed)}
}

// Insert returns a structure with one field replaced.
func (b Builder) Insert(aggregate, v Value, field int) Value {
	return Value{C.LLVMBuildInsertValue(b.c, aggregate.c, v.c, C.uint(field), unnamed)}
}

// Call calls a function by its own convention.
func (b Builder) Call(function Value, args ...Value) Value {
	call := Value{C.LLVMBuildCall2(b.c, function.ValueType().c, function.c, valueArray(args), C.uint(len(args)), unnamed)}
	call.CopyConvention(function)
	return call
}

// Return ends a function with v, or with nothing if v is null.
func (b Builder) Return(v Value) { C.LLVMBuildRet(b.c, v.c) }
