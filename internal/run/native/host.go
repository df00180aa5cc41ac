package native

// #include "internal.h"
import "C"

import (
	"fmt"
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

//export mlirjitCallHost
func mlirjitCallHost(module C.uintptr_t, index C.int64_t, words *C.uint64_t) (errorHandle C.uintptr_t) {
	host := &cgo.Handle(module).Value().(*Module).hosts[index]
	frame := unsafe.Slice((*uint64)(words), host.Params+host.Results)
	// Go starts no thread from a locked one, so none of Go's inherits the name that marks a module's threads.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var err error
	returned := false
	defer func() {
		if !returned {
			value := recover()
			if value == nil { // runtime.Goexit
				C.mlirjit_forget_callback()
				return
			}
			err = panicError(host.Name, value)
		}
		if err != nil {
			// Under a library's frame the module goes on, and reads these.
			clear(frame[host.Params:])
			errorHandle = C.uintptr_t(cgo.NewHandle(err))
		}
	}()
	err = host.Func(frame)
	returned = true
	return 0
}

func panicError(name string, value any) error {
	if err, ok := value.(error); ok {
		return fmt.Errorf("host function %s panicked: %w", name, err)
	}
	return fmt.Errorf("host function %s panicked: %v", name, value)
}
