package llvm

// #include <llvm-c/Transforms/PassBuilder.h>
// #include "glue.h"
import "C"

import (
	"errors"
	"fmt"
	"strings"
	"sync"
)

// Machine generates code for one processor.
type Machine struct{ c C.LLVMTargetMachineRef }

// HostTriple names the platform that the compiler runs on.
func HostTriple() string { return take(C.LLVMGetDefaultTargetTriple()) }

// HostCPU returns this machine's processor and its features, as in "+avx2,-amx-tile".
var HostCPU = sync.OnceValues(func() (name, features string) {
	return take(C.LLVMGetHostCPUName()), take(C.LLVMGetHostCPUFeatures())
})

// findTarget sets each back end up on its first use, since that takes time.
func findTarget(triple string) (C.LLVMTargetRef, error) {
	var target C.LLVMTargetRef
	var message *C.char
	if C.LLVMGetTargetFromTriple(cString(triple), &target, &message) == 0 {
		return target, nil
	}
	C.LLVMDisposeMessage(message)
	switch {
	case strings.HasPrefix(triple, "nvptx"):
		C.LLVMInitializeNVPTXTargetInfo()
		C.LLVMInitializeNVPTXTarget()
		C.LLVMInitializeNVPTXTargetMC()
		C.LLVMInitializeNVPTXAsmPrinter()
	case strings.HasPrefix(triple, "amdgcn"):
		C.LLVMInitializeAMDGPUTargetInfo()
		C.LLVMInitializeAMDGPUTarget()
		C.LLVMInitializeAMDGPUTargetMC()
		C.LLVMInitializeAMDGPUAsmPrinter()
		C.LLVMInitializeAMDGPUAsmParser()
	default:
		C.LLVMInitializeNativeTarget()
		C.LLVMInitializeNativeAsmPrinter()
		C.LLVMInitializeNativeAsmParser()
	}
	if C.LLVMGetTargetFromTriple(cString(triple), &target, &message) != 0 {
		return nil, errors.New(take(message))
	}
	return target, nil
}

// NewMachine makes a generator of position-independent code, at an optimisation level from 0 to 3.
func NewMachine(triple, cpu, features string, level int) (Machine, error) {
	target, err := findTarget(triple)
	if err != nil {
		return Machine{}, err
	}
	if !C.mlirjitIsProcessor(target, cString(triple), cString(cpu)) {
		return Machine{}, fmt.Errorf("LLVM knows no processor %q for %s", cpu, triple)
	}
	return Machine{C.LLVMCreateTargetMachine(target, cString(triple), cString(cpu), cString(features),
		C.LLVMCodeGenOptLevel(level), C.LLVMRelocPIC, C.LLVMCodeModelDefault)}, nil
}

// Close frees the machine.
func (t Machine) Close() { C.LLVMDisposeTargetMachine(t.c) }

// TrapUnreachable makes code that reaches `unreachable` fault, where it would run on into the next function.
func (t Machine) TrapUnreachable() { C.mlirjitTrapUnreachable(t.c) }

// Features names all that the machine has, whether its processor implies it or it was asked for.
func (t Machine) Features() []string { return strings.Split(take(C.mlirjitFeatures(t.c)), ",") }

// DataLayout is the machine's sizes and alignments, in LLVM's spelling.
func (t Machine) DataLayout() string {
	layout := C.LLVMCreateTargetDataLayout(t.c)
	defer C.LLVMDisposeTargetData(layout)
	return take(C.LLVMCopyStringRepOfTargetData(layout))
}

// Adopt gives m the machine's triple and data layout.
func (t Machine) Adopt(m Module) {
	C.LLVMSetTarget(m.c, cString(take(C.LLVMGetTargetMachineTriple(t.c))))
	C.LLVMSetDataLayout(m.c, cString(t.DataLayout()))
}

// RunPasses runs a pipeline in the spelling of `opt -passes`, such as "default<O2>", with the vectorisers on.
func (t Machine) RunPasses(m Module, pipeline string) error {
	options := C.LLVMCreatePassBuilderOptions()
	defer C.LLVMDisposePassBuilderOptions(options)
	C.LLVMPassBuilderOptionsSetLoopVectorization(options, 1)
	C.LLVMPassBuilderOptionsSetSLPVectorization(options, 1)
	C.LLVMPassBuilderOptionsSetCallGraphProfile(options, 0)
	failure := C.LLVMRunPasses(m.c, cString(pipeline), t.c, options)
	if failure == nil {
		return nil
	}
	message := C.LLVMGetErrorMessage(failure)
	defer C.LLVMDisposeErrorMessage(message)
	return errors.New(C.GoString(message))
}

// Object compiles m to a relocatable object.
func (t Machine) Object(m Module) ([]byte, error) { return t.emit(m, C.LLVMObjectFile) }

// Assembly compiles m to assembly text.
func (t Machine) Assembly(m Module) ([]byte, error) { return t.emit(m, C.LLVMAssemblyFile) }

func (t Machine) emit(m Module, kind C.LLVMCodeGenFileType) ([]byte, error) {
	var buffer C.LLVMMemoryBufferRef
	var message *C.char
	if C.LLVMTargetMachineEmitToMemoryBuffer(t.c, m.c, kind, &message, &buffer) != 0 {
		return nil, errors.New(take(message))
	}
	return takeBuffer(buffer), nil
}
