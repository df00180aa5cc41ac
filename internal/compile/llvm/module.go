// Package llvm is a thin binding of LLVM's C API. Its types are comparable handles whose zero value is null.
package llvm

/*
#cgo CFLAGS: -Wall -Wextra -Werror -Wno-unused-parameter -isystem /usr/lib/llvm-22/include
#include <llvm-c/Analysis.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Linker.h>
#include "glue.h"
*/
import "C"

import (
	"errors"
	"strings"
	"unsafe"

	_ "github.com/mlirjit/mlirjit/internal/compile/native" // links LLVM
)

// Context owns types and constants.
type Context struct{ c C.LLVMContextRef }

// NewContext makes a context whose diagnostics go to OnDiagnostic.
func NewContext() Context {
	ctx := C.LLVMContextCreate()
	C.attachLLVMDiagnostics(ctx)
	return Context{ctx}
}

// Close frees the context and its modules.
func (c Context) Close() { C.LLVMContextDispose(c.c) }

// Pointer is the LLVMContextRef, for another binding.
func (c Context) Pointer() unsafe.Pointer { return unsafe.Pointer(c.c) }

// Parse reads IR as text or bitcode.
func (c Context) Parse(ir string) (Module, error) {
	buffer := C.LLVMCreateMemoryBufferWithMemoryRangeCopy(chars(ir), C.size_t(len(ir)), cString("<generated>"))
	defer C.LLVMDisposeMemoryBuffer(buffer)
	var module C.LLVMModuleRef
	var message *C.char
	if C.LLVMParseIRInContext2(c.c, buffer, &module, &message) != 0 {
		return Module{}, errors.New(take(message))
	}
	return Module{module}, nil
}

// Module is a unit of IR.
type Module struct{ c C.LLVMModuleRef }

// ModuleAt wraps the LLVMModuleRef that another binding made.
func ModuleAt(p unsafe.Pointer) Module { return Module{C.LLVMModuleRef(p)} }

// Context is the context that m lives in.
func (m Module) Context() Context { return Context{C.LLVMGetModuleContext(m.c)} }

func (m Module) String() string { return take(C.LLVMPrintModuleToString(m.c)) }

// Verify checks m.
func (m Module) Verify() error {
	var message *C.char
	broken := C.LLVMVerifyModule(m.c, C.LLVMReturnStatusAction, &message)
	if text := take(message); broken != 0 {
		return errors.New(text)
	}
	return nil
}

// Link moves the content of other into m, and destroys other.
func (m Module) Link(other Module) error {
	C.LLVMSetTarget(other.c, C.LLVMGetTarget(m.c))
	C.LLVMSetDataLayout(other.c, C.LLVMGetDataLayoutStr(m.c))
	if C.LLVMLinkModules2(m.c, other.c) != 0 {
		return errors.New("modules could not be linked")
	}
	return nil
}

// LinkText adds definitions, written as IR, to m.
func (m Module) LinkText(ir string) error {
	other, err := m.Context().Parse(ir)
	if err != nil {
		return err
	}
	return m.Link(other)
}

// Functions returns all functions, declarations too.
func (m Module) Functions() []Value {
	var all []Value
	for f := C.LLVMGetFirstFunction(m.c); f != nil; f = C.LLVMGetNextFunction(f) {
		all = append(all, Value{f})
	}
	return all
}

// Globals returns all global variables.
func (m Module) Globals() []Value {
	var all []Value
	for g := C.LLVMGetFirstGlobal(m.c); g != nil; g = C.LLVMGetNextGlobal(g) {
		all = append(all, Value{g})
	}
	return all
}

// Function returns the function of that name, or null.
func (m Module) Function(name string) Value {
	return Value{C.LLVMGetNamedFunctionWithLength(m.c, chars(name), C.size_t(len(name)))}
}

// Global returns the global variable of that name, or null.
func (m Module) Global(name string) Value {
	return Value{C.LLVMGetNamedGlobalWithLength(m.c, chars(name), C.size_t(len(name)))}
}

// Declare returns the function of that name, which it adds if there is none.
func (m Module) Declare(name string, t Type) Value {
	return Value{C.LLVMGetOrInsertFunction(m.c, chars(name), C.size_t(len(name)), t.c)}
}

// AddFunction adds a function with no body. A name that is taken gets a suffix.
func (m Module) AddFunction(name string, t Type) Value {
	return Value{C.LLVMAddFunction(m.c, cString(name), t.c)}
}

// SizeOf is the distance in bytes between neighbours of type t in an array.
func (m Module) SizeOf(t Type) int {
	return int(C.LLVMABISizeOfType(C.LLVMGetModuleDataLayout(m.c), t.c))
}

func chars(s string) *C.char { return (*C.char)(unsafe.Pointer(unsafe.StringData(s))) }

// cString is for a string that LLVM does not keep.
func cString(s string) *C.char { return chars(s + "\x00") }

func take(message *C.char) string {
	defer C.LLVMDisposeMessage(message)
	return strings.TrimSpace(C.GoString(message))
}

func takeBuffer(buffer C.LLVMMemoryBufferRef) []byte {
	defer C.LLVMDisposeMemoryBuffer(buffer)
	return append([]byte(nil), unsafe.Slice((*byte)(unsafe.Pointer(C.LLVMGetBufferStart(buffer))), C.LLVMGetBufferSize(buffer))...)
}
