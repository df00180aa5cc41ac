package native

/*
#include "internal.h"
#include <stdio.h>
*/
import "C"

import (
	"fmt"
	"sync/atomic"
)

var exiting atomic.Pointer[func()]

// WatchExit has C's exit call notice, on the exiting thread and before the handlers that are registered so far. It may
// be called more than once for one exit.
func WatchExit(notice func()) {
	exiting.Store(&notice)
	C.mlirjit_watch_exit()
}

// LowerExitWatch lets other handlers come first until the next WatchExit. Without it, libc's list of handlers would keep
// a gap for each library that registers one.
func LowerExitWatch() { C.mlirjit_lower_exit_watch() }

//export mlirjitExiting
func mlirjitExiting() { (*exiting.Load())() }

// Exit gives notice of the exit, before any handler whenever it was registered, and calls C's exit.
func Exit(code int) { C.mlirjit_exit_process(C.int(code)) }

// Flush writes out what C's streams have buffered.
func Flush() error {
	if status, errno := C.fflush(nil); status != 0 {
		return fmt.Errorf("writing the module's output: %w", errno)
	}
	return nil
}

// HasExitHandler reports whether the module has an exit handler that is yet to run.
func (m *Module) HasExitHandler() bool { return bool(C.mlirjit_has_exit_handler(m.c)) }

// RunExitHandler runs the newest of them.
func (m *Module) RunExitHandler() error { return m.Run(C.mlirjit_run_exit_handler, m.Pointer()) }

// HasThreadHandler reports whether the module has a thread-exit handler for this thread or for one that called it.
func (m *Module) HasThreadHandler() bool { return bool(C.mlirjit_has_thread_handler(m.c)) }

// RunThreadHandler runs the newest of them.
func (m *Module) RunThreadHandler() error { return m.Run(C.mlirjit_run_thread_handler, m.Pointer()) }

// PassOnLateHandlers has exit handlers that are registered from now on, by a callback that a library kept, run at
// DropHandlers or when the process ends.
func (m *Module) PassOnLateHandlers() { C.mlirjit_pass_on_late_handlers(m.c) }

// DropHandlers runs the late exit handlers and forgets any other that has not run, before their code goes.
func (m *Module) DropHandlers() { C.mlirjit_drop_handlers(m.c) }
