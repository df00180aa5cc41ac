package library

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/run/dl"
)

const (
	libc   = "libc.so.6"
	libm   = "libm.so.6"
	libgcc = "libgcc_s.so.1"
)

// permanent holds the libraries that are opened at most once and never closed, by name.
var permanent sync.Map

func openPermanent(name string) (dl.Handle, error) {
	if handle, ok := permanent.Load(name); ok {
		return handle.(dl.Handle), nil
	}
	handle, err := dl.Open(nil, name, dl.Now)
	if err == nil {
		permanent.Store(name, handle)
	}
	return handle, err
}

var systemSymbols sync.Map

// System returns the address of a symbol of libc, libm or libgcc_s, or nil.
func System(name string) unsafe.Pointer {
	if address, ok := systemSymbols.Load(name); ok {
		return address.(unsafe.Pointer)
	}
	for _, soname := range []string{libc, libm, libgcc} {
		handle, err := openPermanent(soname)
		if err != nil {
			continue
		}
		address := handle.Symbol(name)
		if address == nil {
			continue
		}
		// The process may have its own malloc, or its own copy of environ, which libc then uses too.
		if soname == libc {
			if used := (dl.Handle{}).Symbol(name); used != nil {
				address = used
			}
		}
		systemSymbols.Store(name, address)
		return address
	}
	return nil
}

func isSystem(object dl.Object) bool {
	return hasPrefix(filepath.Base(object.Name), libc, libm, libgcc, "ld-linux", "linux-vdso")
}

// isFoundation reports whether a library is one of the large C++ ones that never unload. Loaded as the dependency of
// another, such a library binds to that one's copies of inline functions, and so keeps it loaded too.
func isFoundation(soname string) bool { return hasPrefix(soname, "libstdc++.", "libLLVM", "libMLIR.") }

// openFoundations opens a library's foundations before it, and returns them. One that fails is left to the loader,
// which has the better message.
func openFoundations(f file) []dl.Object {
	// Some runtimes use libm without naming it.
	_, _ = openPermanent(libm)
	var opened []dl.Object
	for _, soname := range f.needed {
		if f.noDelete || !isFoundation(soname) {
			continue
		}
		if handle, err := openPermanent(f.locate(soname)); err == nil {
			opened = append(opened, handle.Object())
		}
	}
	return opened
}

// locate names the file that the loader would choose for a dependency of this one.
func (f file) locate(soname string) string {
	if handle, err := dl.Open(nil, soname, dl.Lazy|dl.NoLoad); err == nil {
		handle.Close(nil)
		return soname
	}
	for _, dir := range slices.Concat(f.oldRunPath, filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")), f.runPath) {
		path := cmp.Or(dir, ".") + "/" + soname
		if _, err := identify(path); err == nil {
			return path
		}
	}
	return soname
}
