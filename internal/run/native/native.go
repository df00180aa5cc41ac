// Package native is where Go enters a module's code and where that code calls back: the module's own thread, traps,
// host functions, exit handlers, and the imports through which the engine provides them.
package native

/*
#cgo CFLAGS: -D_GNU_SOURCE -Wall -Wextra -Werror -Wno-unused-parameter -fasynchronous-unwind-tables
#cgo nocallback mlirjit_free_block
#include "internal.h"
#include <stdlib.h>
*/
import "C"

import (
	"fmt"
	"runtime"
	"runtime/cgo"
	"sync/atomic"
	"syscall"
	"unsafe"
)

// Config is what a Module is made with.
type Config struct {
	// Hosts is indexed as the Program's Hosts are.
	Hosts []Host
	// Threads limits parallel work. 0 means as many threads as Go runs at once, which heeds a container's quota.
	Threads int
	// EndProcess makes a trap or an exit end the process where it happens.
	EndProcess bool
	// SharesCode says that the module may hand out the address of free, which must then outlive it and so be libc's own.
	SharesCode bool
}

// Module is the C side of a loaded module.
type Module struct {
	c      *C.mlirjit_module
	hosts  []Host
	thunks []byte
	// stopped is the first trap or exit.
	stopped atomic.Pointer[error]
	// posted is the latest failure that had no call to unwind, unless it is failedTask: a host function's error that cut a
	// task off. That concerns only the calls which wait for the task, and those are abandoned.
	posted, failedTask atomic.Pointer[posted]
}

// New makes the state for one module, which Free ends.
func New(config Config) *Module {
	if config.Threads <= 0 {
		config.Threads = runtime.GOMAXPROCS(0)
	}
	m := &Module{c: (*C.mlirjit_module)(C.malloc(C.sizeof_mlirjit_module)), hosts: config.Hosts}
	*m.c = C.mlirjit_module{
		handle:       C.uintptr_t(cgo.NewHandle(m)),
		thread_limit: C.int(min(config.Threads, maxThreads)),
		keeps_spares: C.bool(!config.SharesCode),
		end_process:  C.bool(config.EndProcess),
	}
	return m
}

const maxThreads = 1024

// Pointer returns the mlirjit_module.
func (m *Module) Pointer() unsafe.Pointer { return unsafe.Pointer(m.c) }

// SetImage tells the module where its code is, and so which frames a trap may skip.
func (m *Module) SetImage(base unsafe.Pointer, size uintptr) {
	m.c.image_begin = C.uintptr_t(uintptr(base))
	m.c.image_end = m.c.image_begin + C.uintptr_t(size)
}

// Call runs the module's function void (uint64_t *) on the module's thread.
func (m *Module) Call(entry uintptr, frame []uint64) error {
	before := m.posted.Load()
	failure := C.mlirjit_call(m.address(), C.uintptr_t(entry), (*C.uint64_t)(unsafe.SliceData(frame)))
	if failure == nil && m.posted.Load() == before {
		return nil
	}
	return m.outcome(failure, before)
}

// Run calls the C function void (void *) on the module's thread, and returns the failure that cut it short, if any.
// The argument may be Go memory that holds no Go pointers.
func (m *Module) Run(function, argument unsafe.Pointer) error {
	return m.Call(uintptr(function), unsafe.Slice((*uint64)(argument), 0))
}

// Pointers cross as integers where cgo's check of them would be a large part of a call's cost.
func (m *Module) address() C.uintptr_t { return C.uintptr_t(uintptr(unsafe.Pointer(m.c))) }

// StartThread gives the module a thread of its own. Threads that are started from it inherit its name.
func (m *Module) StartThread(name string) error {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	if errno := C.mlirjit_own_thread_start(m.c, text); errno != 0 {
		return fmt.Errorf("starting the module's thread: %w", syscall.Errno(errno))
	}
	C.mlirjit_adopt_threads(text)
	return nil
}

// HasThread reports whether the module has a thread of its own.
func (m *Module) HasThread() bool { return m.c.own_thread != nil }

// JoinThread ends the module's own thread. Native code then runs on the thread that asks for it.
func (m *Module) JoinThread() { C.mlirjit_own_thread_join(m.c) }

// LeaveThread is JoinThread for a thread that is in a call which will never end.
func (m *Module) LeaveThread() { m.c.own_thread = nil }

// OrphanThreads says that libraries are about to unload under any threads that they left running.
func OrphanThreads() { C.mlirjit_orphan_threads() }

// Inside reports whether the module has frames on the calling thread.
func (m *Module) Inside() bool { return bool(C.mlirjit_is_inside(m.c)) }

// CallsOnThread counts the calls from Go that are open on the calling thread.
func (m *Module) CallsOnThread() int { return int(C.mlirjit_count_scopes(m.c, C.MLIRJIT_ENTRY)) }

// InWorker reports whether the calling thread is in a parallel region or a task of the module.
func (m *Module) InWorker() bool { return C.mlirjit_count_scopes(m.c, C.MLIRJIT_CATCH) > 0 }

// StrayThreads counts the threads that the module's code started itself, and that still run.
func (m *Module) StrayThreads() int { return int(C.mlirjit_stray_threads(m.c)) }

// Free ends the state. Nothing may run the module's code any more.
func (m *Module) Free() {
	if m.thunks != nil {
		_ = syscall.Munmap(m.thunks)
	}
	m.FreeSpares()
	C.mlirjit_heap_end(m.c)
	cgo.Handle(m.c.handle).Delete()
	C.free(unsafe.Pointer(m.c))
	m.hosts, m.thunks = nil, nil
}
