package library

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/run/dl"
)

// library is one loaded object, shared by the modules that list it. It stays in the registry while it is mapped.
type library struct {
	id   fileID
	path string
	file

	// These are written only by whoever made the library busy.
	handle dl.Handle
	object dl.Object
	// brought is the dependencies that were loaded with it, and foundations those that the engine opened first.
	brought, foundations []dl.Object
	// running is those of it and of what it brought that are kept loaded for the sake of a thread.
	running []dl.Object
	// foreign says that it was loaded already when it was first listed.
	foreign bool
	// pinned is the reason why it is known never to unload, if there is one.
	pinned  string
	hooks   hooks
	exports map[string]unsafe.Pointer

	// The rest is guarded by the registry's lock.

	// users counts the modules that have not reached their destroy hooks, and holders those that have not closed it.
	users, holders int
	state          hookState
	// busy is open while a module opens the library or takes it down. Any other that wants it waits.
	busy chan struct{}
}

type hookState int

const (
	fresh hookState = iota
	initialised
	destroyed
)

// registry is locked only between calls of the loader and of hooks, never across one.
var registry struct {
	sync.Mutex
	libraries map[fileID]*library
	// initialised is the libraries whose destroy hook is yet to run, oldest first.
	initialised []*library
	// waiting is what is to be done when an object has unloaded.
	waiting map[dl.Object][]func()
}

var errDestroyed = errors.New("its destroy hook has run and it did not unload, so it cannot be initialised again")

// acquire counts a module among the users of the library in a file. If the library is not open, the caller has made it
// busy and must open it.
func acquire(id fileID, path string) (l *library, mustOpen bool, err error) {
	for {
		sweep()
		registry.Lock()
		if l = registry.libraries[id]; l == nil || l.busy == nil {
			break
		}
		busy := l.busy
		registry.Unlock()
		<-busy
	}
	defer registry.Unlock()
	if l == nil {
		l = &library{id: id, path: path}
		if registry.libraries == nil {
			registry.libraries = map[fileID]*library{}
		}
		registry.libraries[id] = l
	}
	if l.state == destroyed {
		return nil, false, errDestroyed
	}
	if l.holders == 0 {
		l.busy = make(chan struct{})
	}
	l.users++
	l.holders++
	return l, l.holders == 1, nil
}

// settle ends a library's busy time. The registry is locked.
func (l *library) settle() {
	if l.busy != nil {
		close(l.busy)
		l.busy = nil
	}
}

// sweep forgets the libraries that have unloaded, which any dlclose may bring about, and frees what waited for them.
func sweep() {
	registry.Lock()
	for id, l := range registry.libraries {
		if l.holders == 0 && l.busy == nil && !l.loaded() {
			delete(registry.libraries, id)
		}
	}
	due := takeDue()
	registry.Unlock()
	for _, do := range due {
		do()
	}
}

func takeDue() (due []func()) {
	for object, waiting := range registry.waiting {
		if !object.Loaded() {
			due = append(due, waiting...)
			delete(registry.waiting, object)
		}
	}
	return due
}

func (l *library) loaded() bool {
	return l.object != dl.Object{} && (l.pinned != "" || l.object.Loaded())
}

// own returns a symbol that the library itself defines, and not one of its dependencies.
func (l *library) own(name string) unsafe.Pointer {
	address := l.handle.Symbol(name)
	if address == nil {
		return nil
	}
	if holder, _ := dl.Holding(uintptr(address)); holder != l.object {
		return nil
	}
	return address
}

// open loads a busy library. isNew says that the caller knows it was not loaded before.
func (l *library) open(load func(name string) (dl.Handle, error), isNew bool) (err error) {
	if l.object != (dl.Object{}) { // it stayed, and the loader knows it by this name
		l.handle, err = load(l.object.Name)
		if err == nil {
			l.object = l.handle.Object()
		}
		return err
	}
	if l.file, err = inspect(l.path); err != nil {
		return err
	}
	l.foundations = openFoundations(l.file)
	name := l.path
	if probe, err := dl.Open(nil, name, dl.Lazy|dl.NoLoad); err == nil {
		// The loader matches by name before inode, so this may be an older build.
		name = respell(name)
		probe.Close(nil)
		if probe, err := dl.Open(nil, name, dl.Lazy|dl.NoLoad); err == nil {
			l.foreign = !isNew
			defer probe.Close(nil)
		}
	}
	if l.handle, err = load(name); err != nil {
		return err
	}
	l.object = l.handle.Object()
	if !l.foreign {
		l.brought = l.handle.Dependencies(slices.DeleteFunc(l.object.Later(), isSystem))
	}
	l.hooks = l.findHooks()
	// The first definition of a unique symbol to be looked up answers for all the others, and its object stays for good.
	if l.noDelete || l.hooks.init != nil && slices.ContainsFunc(l.unique, func(name string) bool { return l.own(name) != nil }) {
		l.pinned = l.whyStayed()
	}
	return nil
}

var spellings atomic.Uint64

// respell returns a spelling of an absolute path that the loader has not seen: a number in "./" and "/".
func respell(path string) string {
	dir, base := filepath.Split(path)
	return dir + strings.NewReplacer("1", "./", "0", "/").Replace(strconv.FormatUint(spellings.Add(1), 2)) + base
}

// whyStayed explains why a library with this file did not unload, as far as the file can tell.
func (f file) whyStayed() string {
	switch {
	case f.noDelete:
		return "it is marked NODELETE"
	case len(f.unique) > 0:
		return "it defines the unique symbol " + f.unique[0] + " (build it with -fno-gnu-unique)"
	case f.threadDestructors:
		return "a thread that still runs has yet to destroy one of its thread-local objects, or another library uses it"
	}
	return "another library or the host still uses it"
}

// DestroyRemaining runs the destroy hooks that have not run, newest first, because the process is ending.
func DestroyRemaining() {
	for {
		registry.Lock()
		count := len(registry.initialised)
		if count == 0 {
			registry.Unlock()
			return
		}
		l := registry.initialised[count-1]
		l.markDestroyed()
		registry.Unlock()
		callDestroy(l.hooks.destroy)
	}
}

// markDestroyed is called with the registry locked.
func (l *library) markDestroyed() {
	l.state = destroyed
	registry.initialised = slices.DeleteFunc(registry.initialised, func(other *library) bool { return other == l })
}

// initialise runs the init hook of a busy library, unless it has none or it has run.
func (l *library) initialise(s *Set) {
	if l.hooks.init == nil || l.exports != nil {
		return
	}
	start := time.Now()
	l.exports = callInit(s.Thread, l.hooks.init)
	registry.Lock()
	l.state = initialised
	registry.initialised = append(registry.initialised, l)
	registry.Unlock()
	s.Record("init hook", l.path, start)
}
