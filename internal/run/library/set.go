// Package library opens the shared libraries that modules list, runs their hooks, finds symbols in them, closes them,
// and tells which did not unload and why.
package library

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/run/dl"
)

// OpenError is a library that could not be opened.
type OpenError struct {
	Path string
	Err  error
}

func (e *OpenError) Error() string {
	return fmt.Sprintf("cannot load the library %s: %v", e.Path, e.Err)
}
func (e *OpenError) Unwrap() error { return e.Err }

// Set is one module's libraries. It is used by one thread at a time. Each step of its teardown drops a library from its
// list before it runs that library's code, so an exit from there can take up where it stopped.
type Set struct {
	// Thread runs the libraries' code.
	Thread dl.Thread
	Record func(action, subject string, start time.Time)
	// GlobalRetry and LazyRuntime are those of lifecycle.Options.
	GlobalRetry, LazyRuntime bool

	listed []*library
	// The first undestroyed of them are yet to pass their destroy hook, and the first unclosed to be closed.
	undestroyed, unclosed int
	// closing is those that this module closed last, and keeps busy until it has seen whether they unloaded.
	closing []*library
	exports map[string]*library

	engineOpened []dl.Object
	openMP       bool
	// imported is the objects that the module imports from, and keepers those known to keep an address in it.
	imported, keepers []dl.Object
}

// Open opens the libraries in order, each followed by its init hook.
func (s *Set) Open(paths []string) error {
	if s.LazyRuntime && !slices.ContainsFunc(paths, func(path string) bool { return !isStock(path) }) {
		return nil
	}
	for _, path := range paths {
		l, err := s.open(path)
		if err != nil {
			return &OpenError{Path: path, Err: err}
		}
		if err := s.addExports(l); err != nil {
			return err
		}
	}
	return nil
}

// open returns nil for a library that adds nothing to the set.
func (s *Set) open(name string) (*library, error) {
	start := time.Now()
	if isAsyncRuntime(name) {
		if _, err := identify(name); err != nil && strings.Contains(name, "/") {
			return nil, err
		}
		return nil, nil
	}
	path, isNew := name, false
	if !strings.Contains(name, "/") && name != "" {
		found, wasLoaded, err := s.search(name)
		if err == nil {
			defer found.Close(s.Thread)
			path, isNew = found.Object().Name, !wasLoaded
		} else if _, missing := os.Stat(name); missing != nil {
			return nil, err
		}
	}
	if !strings.HasPrefix(path, "/") {
		// filepath.Abs would also drop "..", which after a symbolic link names another file.
		dir, err := os.Getwd()
		if err != nil {
			return nil, err
		}
		path = dir + "/" + strings.TrimPrefix(path, "./")
	}
	id, err := identify(path)
	if err != nil || slices.ContainsFunc(s.listed, func(l *library) bool { return l.id == id }) {
		return nil, err
	}
	l, mustOpen, err := acquire(id, path)
	if err != nil {
		return nil, err
	}
	if mustOpen {
		defer func() {
			registry.Lock()
			defer registry.Unlock()
			if err != nil {
				l.users, l.holders = 0, 0
			}
			l.settle()
		}()
		if err = l.open(s.load, isNew); err != nil {
			return nil, err
		}
	}
	s.listed = append(s.listed, l)
	s.undestroyed, s.unclosed = len(s.listed), len(s.listed)
	s.Record("open", path, start)
	if mustOpen {
		l.initialise(s)
	}
	return l, nil
}

// search has the loader find a library by its bare name, which it can do only by loading it.
func (s *Set) search(name string) (found dl.Handle, wasLoaded bool, err error) {
	if found, err = dl.Open(nil, name, dl.Lazy|dl.NoLoad); err == nil {
		return found, true, nil
	}
	found, err = s.load(name)
	return found, false, err
}

func (s *Set) load(name string) (dl.Handle, error) {
	handle, err := dl.Open(s.Thread, name, dl.Now)
	if err == nil || !s.GlobalRetry || !strings.Contains(err.Error(), "undefined symbol") {
		return handle, err
	}
	for _, earlier := range s.listed {
		if global, err := dl.Open(nil, earlier.object.Name, dl.Now|dl.NoLoad|dl.Global); err == nil {
			global.Close(nil)
		}
	}
	return dl.Open(s.Thread, name, dl.Now)
}

func (s *Set) addExports(l *library) error {
	if l == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(l.exports)) {
		if other := s.exports[name]; other != nil {
			return fmt.Errorf("the init hooks of %s and %s both export %s", other.path, l.path, name)
		}
		if s.exports == nil {
			s.exports = map[string]*library{}
		}
		s.exports[name] = l
	}
	return nil
}

// Lookup returns the first definition of name among what the init hooks exported, the listed libraries, and then their
// dependencies other than the system's libraries. It returns nil if there is none.
func (s *Set) Lookup(name string) unsafe.Pointer {
	if l := s.exports[name]; l != nil {
		s.importFrom(l.object)
		return l.exports[name]
	}
	var inherited unsafe.Pointer
	var through, from dl.Object
	for _, l := range s.listed {
		address := l.handle.Symbol(name)
		if address == nil {
			continue
		}
		switch holder, _ := dl.Holding(uintptr(address)); {
		case holder == l.object:
			s.importFrom(holder)
			return address
		case inherited == nil && !isSystem(holder):
			inherited, through, from = address, l.object, holder
		}
	}
	if inherited != nil {
		s.importFrom(through)
		s.importFrom(from)
	}
	return inherited
}

// Imported reports whether the module imports from a listed library.
func (s *Set) Imported() bool { return len(s.imported) > 0 }

func (s *Set) importFrom(object dl.Object) {
	if !slices.Contains(s.imported, object) && !isSystem(object) && !isFoundation(filepath.Base(object.Name)) {
		s.imported = append(s.imported, object)
	}
}
