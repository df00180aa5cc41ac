package native

// #include "internal.h"
import "C"

import (
	"fmt"
	"iter"
	"runtime"
	"runtime/cgo"
	"unsafe"
)

// Host is a Go function that the module calls.
type Host struct {
	Name string
	// Params and Results are the words that each take in the frame.
	Params, Results int
	Func            func(frame []uint64) error
}

// A callback is rooted if the native frames under it cannot be dropped, as runtime.Goexit would drop them, and foreign if
// Go did not start its thread.
//
//export mlirjitCallHost
func mlirjitCallHost(module C.uintptr_t, index C.int64_t, words *C.uint64_t, rooted, foreign C.bool) C.uintptr_t {
	host := &cgo.Handle(module).Value().(*Module).hosts[index]
	frame := unsafe.Slice((*uint64)(words), host.Params+host.Results)
	// Go starts no thread from a locked one, so none of Go's inherits the name that marks a module's threads.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var err error
	if rooted {
		err = host.callApart(frame, bool(foreign))
	} else {
		err = host.call(frame, func() { C.mlirjit_forget_callback() })
	}
	if err == nil {
		return 0
	}
	// Under a library's frame the module goes on, and reads these.
	clear(frame[host.Params:])
	return C.uintptr_t(cgo.NewHandle(err))
}

// call makes an error of a panic. If the function ends its goroutine, call runs onGoexit and does not return.
func (h *Host) call(frame []uint64, onGoexit func()) (err error) {
	returned := false
	defer func() {
		if returned {
			return
		}
		if value := recover(); value != nil {
			err = panicError(h.Name, value)
		} else {
			onGoexit()
		}
	}()
	err = h.Func(frame)
	returned = true
	return err
}

// callApart makes an error of runtime.Goexit too, and so of a test's t.Fatal. The function runs in a coroutine, which is
// another goroutine on the same thread.
func (h *Host) callApart(frame []uint64, foreign bool) (err error) {
	// iter.Pull would pass a Goexit on, but passes on a panic during one in its place.
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("host function %s ended its goroutine", h.Name)
		}
	}()
	if foreign {
		lockThreadOnce()
	}
	next, _ := iter.Pull(func(func(struct{}) bool) {
		if foreign {
			defer lockThreadOnce()
		}
		err = h.call(frame, func() { panic("Goexit") })
	})
	next()
	return err
}

// lockThreadOnce forgives a function that locks its thread and does not unlock it. A coroutine must end with the count of
// locks that it began with.
func lockThreadOnce() {
	const mostForgiven = 8
	for range mostForgiven {
		runtime.UnlockOSThread()
	}
	runtime.LockOSThread()
}

func panicError(name string, value any) error {
	if err, ok := value.(error); ok {
		return fmt.Errorf("host function %s panicked: %w", name, err)
	}
	return fmt.Errorf("host function %s panicked: %v", name, value)
}
