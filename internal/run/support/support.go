// Package support holds built-in replacements for what ordinary programs import from MLIR's runner libraries, which
// would each pull in all of LLVM: printers, memrefCopy, clocks, random numbers and bf16 conversions.
package support

/*
#cgo CFLAGS: -Wall -Wextra -Werror -DMLIRJIT_SUPPORT_TABLE
#cgo noescape mlirjit_support_lookup
#cgo nocallback mlirjit_support_lookup
#include <stddef.h>
void *mlirjit_support_lookup(const char *name, size_t length);
*/
import "C"

import (
	"embed"
	"unsafe"
)

// Sources holds the routines as C that needs only libc. Compiled as they are, its .c files define each routine under
// its usual name, weak and hidden.
//
//go:embed support.h bfloat_amd64.c copy.c elements.c memref.c random.c scalar.c system.c
var Sources embed.FS

// Lookup returns the address of the routine that a module imports under name, or nil.
func Lookup(name string) unsafe.Pointer {
	return C.mlirjit_support_lookup((*C.char)(unsafe.Pointer(unsafe.StringData(name))), C.size_t(len(name)))
}
