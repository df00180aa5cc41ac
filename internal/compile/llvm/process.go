package llvm

// #include "glue.h"
import "C"

import (
	"errors"
	"unsafe"
)

// OnDiagnostic receives LLVM's errors and warnings, such as those about inline assembly.
var OnDiagnostic = func(message string, isError bool) {}

var onFatalError func(reason string)

// HandleFatalErrors has handle called where LLVM would print a reason and end the process. It must not return.
func HandleFatalErrors(handle func(reason string)) {
	onFatalError = handle
	C.attachFatalErrors()
}

//export mlirjitLLVMDiagnostic
func mlirjitLLVMDiagnostic(message *C.char, isError C.int) { OnDiagnostic(take(message), isError != 0) }

//export mlirjitLLVMFatalError
func mlirjitLLVMFatalError(reason *C.char) { onFatalError(C.GoString(reason)) }

// Shutdown prints the reports that options such as -time-passes ask for. LLVM cannot be used after it.
func Shutdown() { C.LLVMShutdown() }

// ParseOptions applies LLVM's own command-line options to this process. Complaints start with the program's name.
func ParseOptions(program string, args []string) error {
	// LLVM may keep pointers into the arguments, so they are never freed.
	argv := []*C.char{C.CString(program)}
	for _, arg := range args {
		argv = append(argv, C.CString(arg))
	}
	complaint := C.mlirjitParseOptions(C.int(len(argv)), &argv[0])
	if complaint == nil {
		return nil
	}
	defer C.free(unsafe.Pointer(complaint))
	return errors.New(C.GoString(complaint))
}
