// Package dl is a thin binding of the system's loader.
package dl

/*
#cgo CFLAGS: -D_GNU_SOURCE -Wall -Wextra -Werror -Wno-unused-parameter
#cgo LDFLAGS: -ldl
#include "dl.h"
#include <stdlib.h>
*/
import "C"

import (
	"errors"
	"slices"
	"strings"
	"unsafe"
)

// Mode is a set of dlopen's flags.
type Mode int

// The flags. Symbols are local unless Global is given.
const (
	Now      Mode = C.RTLD_NOW
	Lazy     Mode = C.RTLD_LAZY
	Global   Mode = C.RTLD_GLOBAL
	NoLoad   Mode = C.RTLD_NOLOAD
	NoDelete Mode = C.RTLD_NODELETE
)

// Thread runs the C function void (void *) on some thread, and with it the constructors or destructors of a library.
// The nil Thread is the caller's.
type Thread func(function, argument unsafe.Pointer)

func (on Thread) run(function, argument unsafe.Pointer) {
	if on == nil {
		C.mlirjit_dl_run(function, argument)
	} else {
		on(function, argument)
	}
}

// Handle is one reference to a loaded object. The zero Handle stands for the process's global scope.
type Handle struct{ pointer unsafe.Pointer }

// Open is dlopen.
func Open(on Thread, name string, mode Mode) (Handle, error) {
	if strings.ContainsRune(name, 0) {
		return Handle{}, errors.New("the name holds a NUL byte")
	}
	request := &C.mlirjit_dl_request{name: C.CString(name), flags: C.int(mode)}
	defer C.free(unsafe.Pointer(request.name))
	on.run(C.mlirjit_dl_open, unsafe.Pointer(request))
	if request.handle == nil {
		return Handle{}, errors.New(strings.TrimPrefix(takeString(request.error), name+": "))
	}
	return Handle{request.handle}, nil
}

// Close is dlclose.
func (h Handle) Close(on Thread) { on.run(C.mlirjit_dl_close, h.pointer) }

// Finalise runs the object's destructors, which the loader then does not, and leaves it mapped. It is for a process that
// is ending.
func (h Handle) Finalise(on Thread) { on.run(C.mlirjit_dl_finalise, h.pointer) }

// Dependencies returns those of the candidates that the object needs, directly or through others among them.
func (h Handle) Dependencies(candidates []Object) (found []Object) {
	var visit func(Handle)
	visit = func(dependent Handle) {
		for i := C.int(0); len(found) < len(candidates); i++ {
			name := C.mlirjit_dl_needed(dependent.pointer, i)
			if name == nil {
				return
			}
			needed, err := Open(nil, C.GoString(name), Lazy|NoLoad)
			if err != nil {
				continue
			}
			if object := needed.Object(); slices.Contains(candidates, object) && !slices.Contains(found, object) {
				found = append(found, object)
				visit(needed)
			}
			needed.Close(nil)
		}
	}
	visit(h)
	return found
}

// Symbol is dlsym, which also searches the object's dependencies. It returns nil for a name that none defines.
func (h Handle) Symbol(name string) unsafe.Pointer {
	return C.mlirjit_dl_symbol(h.pointer, terminated(name))
}

// Base returns the object's load address.
func (h Handle) Base() unsafe.Pointer { return C.mlirjit_dl_base(h.pointer) }

// Object returns the object that h refers to.
func (h Handle) Object() Object {
	return Object{Name: C.GoString(C.mlirjit_dl_name(h.pointer)), Base: uintptr(h.Base())}
}

// Object names a loaded object, and does not keep it loaded.
type Object struct {
	Name string
	Base uintptr
}

// Holding returns the object that holds an address.
func Holding(address uintptr) (Object, bool) {
	var found C.mlirjit_dl_object
	if !C.mlirjit_dl_find(C.uintptr_t(address), &found) {
		return Object{}, false
	}
	return takeObject(found), true
}

// Loaded reports whether the object is still mapped.
func (o Object) Loaded() bool {
	return bool(C.mlirjit_dl_find_at(C.uintptr_t(o.Base), terminated(o.Name)))
}

// Later returns the first few hundred objects that were loaded after o.
func (o Object) Later() []Object {
	found := make([]C.mlirjit_dl_object, 256)
	objects := make([]Object, C.mlirjit_dl_list_after(C.uintptr_t(o.Base), &found[0], C.int(len(found))))
	for i := range objects {
		objects[i] = takeObject(found[i])
	}
	return objects
}

func takeObject(object C.mlirjit_dl_object) Object {
	return Object{Name: takeString(object.name), Base: uintptr(object.base)}
}

func takeString(text *C.char) string {
	defer C.free(unsafe.Pointer(text))
	return C.GoString(text)
}

func terminated(text string) *C.char {
	return (*C.char)(unsafe.Pointer(unsafe.StringData(text + "\x00")))
}
