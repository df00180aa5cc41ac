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
	"strings"
	"unsafe"
)

// Mode is a set of dlopen's flags.
type Mode int

// The flags. Symbols are local unless Global is given.
const (
	Now    Mode = C.RTLD_NOW
	Lazy   Mode = C.RTLD_LAZY
	Global Mode = C.RTLD_GLOBAL
	NoLoad Mode = C.RTLD_NOLOAD
)

// Thread runs the C function void (void *) on some thread, and with it the constructors or destructors of a library.
// The nil Thread is the caller's.
type Thread func(function, argument unsafe.Pointer)

// Handle is one reference to a loaded object. The zero Handle stands for the process's global scope.
type Handle struct{ pointer unsafe.Pointer }

// Open is dlopen.
func Open(on Thread, name string, mode Mode) (Handle, error) {
	if strings.ContainsRune(name, 0) {
		return Handle{}, errors.New("the name holds a NUL byte")
	}
	request := &C.mlirjit_dl_request{name: C.CString(name), flags: C.int(mode)}
	defer C.free(unsafe.Pointer(request.name))
	if on == nil {
		C.mlirjit_dl_open(unsafe.Pointer(request))
	} else {
		on(C.mlirjit_dl_open, unsafe.Pointer(request))
	}
	if request.handle == nil {
		return Handle{}, errors.New(strings.TrimPrefix(takeString(request.error), name+": "))
	}
	return Handle{request.handle}, nil
}

// Close is dlclose.
func (h Handle) Close(on Thread) {
	if on == nil {
		C.mlirjit_dl_close(h.pointer)
	} else {
		on(C.mlirjit_dl_close, h.pointer)
	}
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
func Holding(address unsafe.Pointer) (Object, bool) {
	var found C.mlirjit_dl_object
	if !C.mlirjit_dl_find(C.uintptr_t(uintptr(address)), &found) {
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
