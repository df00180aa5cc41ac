// Package mlir is a thin binding of MLIR's C API. Its types are comparable handles whose zero value is null. It is for
// one goroutine and one Context at a time.
package mlir

/*
#cgo CFLAGS: -Wall -Wextra -Werror -Wno-unused-parameter -isystem /usr/lib/llvm-22/include
#include <mlir-c/Dialect/Transform/Interpreter.h>
#include <mlir-c/RegisterEverything.h>
#include <mlir-c/Target/LLVMIR.h>
#include "glue.h"
*/
import "C"

import (
	"errors"
	"runtime/cgo"
	"strings"
	"sync"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/compile/llvm"
	_ "github.com/mlirjit/mlirjit/internal/compile/native" // links MLIR
)

// ErrReported stands for a failure whose causes have gone to the context's diagnostic handler.
var ErrReported = errors.New("MLIR reported an error")

// Context owns types and attributes.
type Context struct{ c C.MlirContext }

// Dialects selects the dialects that a Context can parse.
type Dialects int

const (
	// AllDialects is every dialect in MLIR.
	AllDialects Dialects = iota
	// TranslatableDialects is those that translate to LLVM IR with no lowering.
	TranslatableDialects
)

// handler passes the current context's diagnostics on.
var handler cgo.Handle

// NewContext makes a context that gives its diagnostics to report.
func NewContext(dialects Dialects, report func(Diagnostic)) Context {
	registry := C.mlirDialectRegistryCreate()
	defer C.mlirDialectRegistryDestroy(registry)
	if dialects == AllDialects {
		C.mlirRegisterAllDialects(registry)
	}
	ctx := C.mlirContextCreateWithRegistry(registry, false)
	C.mlirRegisterAllLLVMTranslations(ctx)
	handler = cgo.NewHandle(report)
	C.attachDiagnostics(ctx, C.uintptr_t(handler))
	return Context{ctx}
}

// Close frees the context. Its operations must be gone already.
func (c Context) Close() {
	C.mlirContextDestroy(c.c)
	handler.Delete()
	clear(opNames)
}

// LoadDialect makes a dialect ready for ops that are built rather than parsed.
func (c Context) LoadDialect(name string) { C.mlirContextGetOrLoadDialect(c.c, ref(name)) }

// ParseModule parses and verifies text or bytecode, and wraps it in a module unless it is one.
func (c Context) ParseModule(source, name string) (Op, error) {
	return checked(C.mlirjitParseModule(c.c, terminated(source), ref(name), true))
}

// ParseOp parses and verifies a source that holds a single operation.
func (c Context) ParseOp(source, name string) (Op, error) {
	return checked(C.mlirOperationCreateParse(c.c, terminated(source), ref(name)))
}

func checked(op C.MlirOperation) (Op, error) {
	if op.ptr == nil {
		return Op{}, ErrReported
	}
	return Op{op}, nil
}

var registerPasses = sync.OnceFunc(func() { C.mlirRegisterAllPasses() })

// RunPasses runs a comma-separated list of MLIR's passes on op, with or without the verifier after each.
func (o Op) RunPasses(pipeline string, verify bool) error {
	registerPasses()
	manager := C.mlirPassManagerCreateOnOperation(o.Context().c, ref(o.Name()))
	defer C.mlirPassManagerDestroy(manager)
	C.mlirPassManagerEnableVerifier(manager, C.bool(verify))
	var added C.MlirLogicalResult
	complaint := printed(func(print C.MlirStringCallback, text unsafe.Pointer) {
		added = C.mlirOpPassManagerAddPipeline(C.mlirPassManagerGetAsOpPassManager(manager), terminated(pipeline), print, text)
	})
	if added.value == 0 {
		return &PipelineError{strings.TrimSpace(complaint)}
	}
	if C.mlirPassManagerRunOnOp(manager, o.c).value == 0 {
		return ErrReported
	}
	return nil
}

// Sparsify turns sparse kernels into loops over their storage, and bufferizes all tensors.
func (o Op) Sparsify() error {
	if !C.mlirjitSparsify(o.c) {
		return ErrReported
	}
	return nil
}

// PipelineError is MLIR's complaint about the text of a pipeline.
type PipelineError struct{ Complaint string }

func (e *PipelineError) Error() string { return e.Complaint }

// Transform applies ops of the transform dialect, in which %root is op, and so reaches patterns that no pass offers.
func (o Op) Transform(script string) error {
	library := o.Context().parseOurs(`module attributes {transform.with_named_sequence} {
		transform.named_sequence @script(%root: !transform.any_op {transform.readonly}) {` + "\n" + script + `
		transform.yield } }`)
	defer library.Erase()
	return o.ApplySequence(library.Body().First())
}

// ApplySequence applies a transform.named_sequence to op.
func (o Op) ApplySequence(sequence Op) error {
	registerPasses()
	options := C.mlirTransformOptionsCreate()
	defer C.mlirTransformOptionsDestroy(options)
	if C.mlirTransformApplyNamedSequence(o.c, sequence.c, sequence.Parent().c, options).value == 0 {
		return ErrReported
	}
	return nil
}

// Translate turns a module of translatable dialects into LLVM IR.
func (o Op) Translate(into llvm.Context) (llvm.Module, error) {
	module := C.mlirTranslateModuleToLLVMIR(o.c, C.LLVMContextRef(into.Pointer()))
	if module == nil {
		return llvm.Module{}, ErrReported
	}
	return llvm.ModuleAt(unsafe.Pointer(module)), nil
}

func ref(s string) C.MlirStringRef {
	return C.MlirStringRef{data: (*C.char)(unsafe.Pointer(unsafe.StringData(s))), length: C.size_t(len(s))}
}

// terminated is ref for MLIR's lexers, which read the byte after the end.
func terminated(s string) C.MlirStringRef { return ref((s + "\x00")[:len(s)]) }

func goString(s C.MlirStringRef) string {
	return strings.Clone(unsafe.String((*byte)(unsafe.Pointer(s.data)), s.length))
}

func printed(print func(C.MlirStringCallback, unsafe.Pointer)) string {
	var text C.Text
	print(C.MlirStringCallback(C.appendText), unsafe.Pointer(&text))
	defer C.free(unsafe.Pointer(text.data))
	return goString(C.MlirStringRef{data: text.data, length: text.length})
}

// collect gathers the n things that get returns.
func collect[T any](n C.intptr_t, get func(C.intptr_t) T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = get(C.intptr_t(i))
	}
	return all
}
