package native

// #include "internal.h"
import "C"

import (
	"fmt"
	"syscall"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

// Import is a C function of the engine as one module imports it. When called it finds Context, which must not be Go
// memory, in mlirjit_context. With a nil Context the module calls Function directly.
type Import struct {
	Function, Context unsafe.Pointer
}

// Lifecycle returns the engine's function of that name, which outranks every other definition, or the zero Import.
func (m *Module) Lifecycle(name string) Import {
	switch name {
	case "atexit":
		return m.own(C.mlirjit_atexit)
	case "__cxa_atexit":
		return m.own(C.mlirjit_cxa_atexit)
	case "__cxa_finalize":
		return m.own(C.mlirjit_cxa_finalize)
	case "on_exit":
		return m.own(C.mlirjit_on_exit)
	case "__cxa_thread_atexit", "__cxa_thread_atexit_impl":
		return m.own(C.mlirjit_thread_atexit)
	case "at_quick_exit", "__cxa_at_quick_exit":
		return m.own(C.mlirjit_at_quick_exit)
	case "pthread_atfork", "__register_atfork":
		return m.own(C.mlirjit_atfork)
	case "exit":
		return m.own(C.mlirjit_exit)
	case "abort":
		return m.own(C.mlirjit_abort)
	case artifact.Trap:
		return m.own(C.mlirjit_trap_text)
	case artifact.TrapValues:
		return m.own(C.mlirjit_trap_values)
	case artifact.CallHost:
		return m.own(C.mlirjit_call_host)
	}
	return Import{}
}

// Wrap returns what the module is to call in place of libc's function of that name, or the zero Import.
func (m *Module) Wrap(name string) Import {
	switch name {
	case "pthread_create":
		return m.own(C.mlirjit_pthread_create)
	case "pthread_exit":
		return m.own(C.mlirjit_pthread_exit)
	case "__assert_fail":
		return m.own(C.mlirjit_assert_fail)
	}
	if m.c.heap != nil {
		return m.wrapForAudit(name)
	}
	if !m.c.keeps_spares {
		return Import{}
	}
	switch name {
	case "free":
		return m.own(C.mlirjit_free)
	case "malloc":
		return m.own(C.mlirjit_malloc)
	case "aligned_alloc":
		return m.own(C.mlirjit_aligned_alloc)
	}
	return Import{}
}

func (m *Module) wrapForAudit(name string) Import {
	switch name {
	case "malloc":
		return m.own(C.mlirjit_heap_malloc)
	case "calloc":
		return m.own(C.mlirjit_heap_calloc)
	case "realloc":
		return m.own(C.mlirjit_heap_realloc)
	case "aligned_alloc", "memalign":
		return m.own(C.mlirjit_heap_aligned_alloc)
	case "posix_memalign":
		return m.own(C.mlirjit_heap_posix_memalign)
	case "free":
		return m.own(C.mlirjit_free)
	}
	return Import{}
}

// Unloaded returns a function that stands in for those of a library that has gone. It ends the process with the reason.
func Unloaded() unsafe.Pointer { return C.mlirjit_unloaded }

func (m *Module) own(function unsafe.Pointer) Import { return Import{function, m.Pointer()} }

// Link returns the address at which the module calls each import. It may be called once.
func (m *Module) Link(imports []Import) ([]unsafe.Pointer, error) {
	size := 0
	for _, imp := range imports {
		if imp.Context != nil {
			size += C.MLIRJIT_THUNK_SIZE
		}
	}
	var err error
	if size > 0 {
		m.thunks, err = syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
		if err != nil {
			return nil, fmt.Errorf("mapping the module's imports: %w", err)
		}
	}
	addresses := make([]unsafe.Pointer, len(imports))
	free := m.thunks
	for i, imp := range imports {
		addresses[i] = imp.Function
		if imp.Context != nil {
			addresses[i], free = unsafe.Pointer(&free[0]), free[C.MLIRJIT_THUNK_SIZE:]
			C.mlirjit_write_thunk(addresses[i], imp.Function, imp.Context)
		}
	}
	if size > 0 {
		if err := syscall.Mprotect(m.thunks, syscall.PROT_READ|syscall.PROT_EXEC); err != nil {
			return nil, fmt.Errorf("mapping the module's imports: %w", err)
		}
	}
	return addresses, nil
}
