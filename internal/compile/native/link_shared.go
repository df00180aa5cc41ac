//go:build !static

package native

// Debian's libMLIR.so lacks the C API, which comes from archives.

// #cgo LDFLAGS: -lMLIRCAPIRegisterEverything -lMLIRCAPITarget -lMLIRCAPILinalg -lMLIRCAPILLVM -lMLIRCAPIGPU
// #cgo LDFLAGS: -lMLIRCAPITransformDialectTransforms -lMLIRCAPISparseTensor -lMLIRCAPIInterfaces -lMLIRCAPIIR -lMLIR -lLLVM
// #cgo LDFLAGS: -Wl,-rpath,/usr/lib/llvm-22/lib
import "C"
