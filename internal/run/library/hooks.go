package library

/*
#cgo CFLAGS: -Wall -Wextra -Werror -Wno-unused-parameter
#include "hooks.h"
#include <stdlib.h>
*/
import "C"

import (
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/run/dl"
)

// hooks is the pair of functions through which a library hands its symbols to an engine, and is told of the end.
type hooks struct{ init, destroy unsafe.Pointer }

func (l *library) findHooks() hooks {
	for _, prefix := range []string{"__mlir_execution_engine_", "__mlir_runner_"} {
		if pair := (hooks{l.own(prefix + "init"), l.own(prefix + "destroy")}); pair.init != nil && pair.destroy != nil {
			return pair
		}
	}
	return hooks{}
}

// callInit gives an init hook an empty llvm::StringMap<void *>, and returns what the hook put there. LLVM takes the table
// from calloc and each entry from operator new, which the C++ libraries serve from malloc's heap.
func callInit(on dl.Thread, hook unsafe.Pointer) map[string]unsafe.Pointer {
	table := (*C.mlirjit_export_map)(C.malloc(C.sizeof_mlirjit_export_map))
	defer C.free(unsafe.Pointer(table))
	*table = C.mlirjit_export_map{item_size: C.sizeof_mlirjit_export}
	on(hook, unsafe.Pointer(table))

	exports := make(map[string]unsafe.Pointer, table.item_count)
	for bucket := range table.bucket_count {
		if export := C.mlirjit_export_at(table, bucket); export != nil {
			key := (*C.char)(unsafe.Add(unsafe.Pointer(export), C.sizeof_mlirjit_export))
			exports[C.GoStringN(key, C.int(export.key_length))] = export.value
			C.free(unsafe.Pointer(export))
		}
	}
	C.free(unsafe.Pointer(table.buckets))
	return exports
}

func callDestroy(hook unsafe.Pointer) { C.mlirjit_call_destroy(hook) }
