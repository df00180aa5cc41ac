package mlirjit

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mlirjit/mlirjit/internal/run/lifecycle"
)

// LoadOptions says how to load a Program. Nil and the zero value mean the defaults.
type LoadOptions struct {
	// Libraries are the shared libraries that define the module's imports, opened in this order. Their symbols are seen
	// by this module alone, and a file that was rebuilt at the same path is a new library. MLIR's runner libraries and
	// OpenMP need not be listed.
	Libraries []string

	// Funcs defines, by name, functions that the source only declares. It comes before the libraries. Each is a Go
	// function with the declaration's parameters and results, and may return an error last. A name that the source does
	// not declare is ignored.
	//
	// The module may call one from a constructor, a destructor or any of its threads. A MemRef parameter is a view of
	// the module's memory, and neither it nor its Data may be used after the function has returned. An error or a
	// panic is returned by the call that reached the function.
	Funcs map[string]any

	// OwnThread runs all of the module's native code, one call at a time, on a thread that ends when the module closes.
	// It suits libraries that keep state per thread, and costs some microseconds a call.
	OwnThread bool

	// Threads limits the threads of the module's parallel loops and async tasks. With 0 it is the number of CPUs.
	Threads int
}

// Module is a loaded Program. It holds code, libraries and threads until it is closed: the garbage collector never
// closes it.
type Module struct {
	program *Program
	loaded  *lifecycle.Module
}

// Load opens the libraries, maps a private copy of the code, binds its imports and runs its constructors. Every import
// that nothing defines is named before any of the module's code runs. A Load that fails undoes what it did.
func (p *Program) Load(options *LoadOptions) (*Module, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	o := cmp.Or(options, &LoadOptions{})
	if o.Threads < 0 {
		return nil, fmt.Errorf("a Module cannot have %d threads", o.Threads)
	}
	hosts, err := bindHosts(p.file.Hosts, o.Funcs)
	if err != nil {
		return nil, err
	}
	loaded, err := lifecycle.Load(p.file, lifecycle.Options{
		Libraries: o.Libraries, Hosts: hosts, OwnThread: o.OwnThread, Threads: o.Threads,
	})
	if err != nil {
		return nil, finish(err)
	}
	return &Module{program: p, loaded: loaded}, nil
}

// Close refuses new calls and waits for those that are running, and for the module's tasks. Then it runs the exit
// handlers, the destructors and the libraries' destroy hooks, unloads the libraries and the code, and flushes what they
// printed through C's streams.
//
// It may be called again, concurrently, and on nil. The call that does the work returns the failures of handlers and
// destructors; any other waits for it. Inside one of the module's own host functions, Close is an error.
func (m *Module) Close() error { return m.Shutdown(context.Background()) }

// Shutdown is [Module.Close] with a wait that ctx can end. Native code cannot be interrupted, so the module then stays
// loaded, and refuses calls, until another Shutdown or Close.
func (m *Module) Shutdown(ctx context.Context) error {
	if m == nil || m.loaded == nil {
		return nil
	}
	if ctx == nil {
		return errNil("context")
	}
	err := m.loaded.Shutdown(ctx)
	if err != nil && errors.Is(err, ctx.Err()) {
		return err // the code that still runs may hold a stream's lock
	}
	return finish(err)
}

// finish flushes C's streams after a teardown, since a Go program ends without doing so.
func finish(err error) error {
	if flushErr := lifecycle.Flush(); err == nil {
		return flushErr
	}
	return publicRunError(err)
}

// Exit takes down every module that is still loaded, and ends the process through C's exit. That runs the destructors of
// libraries that cannot unload and flushes C's streams, all of which os.Exit and a return from main skip.
func Exit(code int) { lifecycle.Exit(code) }
