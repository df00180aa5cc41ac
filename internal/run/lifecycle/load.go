package lifecycle

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/cpu"
	"github.com/mlirjit/mlirjit/internal/run/image"
	"github.com/mlirjit/mlirjit/internal/run/library"
	"github.com/mlirjit/mlirjit/internal/run/native"
	"github.com/mlirjit/mlirjit/internal/run/report"
	"github.com/mlirjit/mlirjit/internal/run/service"
)

func (m *Module) load() error {
	for _, step := range []func() error{
		m.startThread,
		// Mapping runs no code. It comes first so that the loader cannot bind the image to a library that was made
		// global, which would keep that library loaded for as long as the image.
		m.mapImage,
		m.openLibraries,
		m.bindImports,
		m.startServices,
		m.runConstructors,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// Load opens the libraries, maps the image, binds its imports and runs its constructors. If that fails, it takes down
// what it had set up and returns a *LoadError.
func Load(program *artifact.Program, options Options) (loaded *Module, err error) {
	if err := cpu.Check(&program.Manifest); err != nil {
		return nil, &LoadError{Err: err}
	}
	hosts, err := hostsOf(program, options.Hosts)
	if err != nil {
		return nil, &LoadError{Err: err}
	}
	m := &Module{program: program, options: options, closer: make(chan struct{}, 1), work: make(chan struct{}, 1)}
	m.gate.init()
	m.native = native.New(native.Config{
		Hosts: hosts, Threads: options.Threads, EndProcess: options.EndProcess, SharesCode: program.SharesCode,
	})
	m.libraries = library.Set{Thread: m.run, Record: m.account.record, GlobalRetry: options.GlobalRetry, LazyRuntime: options.LazyRuntime}
	m.account.stage = report.Load

	defer m.beginWork()()
	m.register()
	// A library or a device's driver may register exit handlers, and the module's must run before those.
	if len(options.Libraries) > 0 || program.Device != "" {
		native.LowerExitWatch()
		defer native.WatchExit(exiting)
	}
	// This is deferred because a constructor's host function may end the goroutine.
	defer func() {
		if loaded == nil {
			m.gate.shut.Store(true)
			m.failures = append([]error{err}, m.failures...)
			m.takeDown(closing)
			err = &LoadError{Err: m.failure(), Report: m.Report()}
		}
	}()
	if err := m.load(); err != nil {
		return nil, err
	}
	return m, nil
}

// beginWork takes the lock of a load or a teardown, and keeps its constructors or destructors, which may share
// thread-local state, on one thread.
//
// A process's first LockOSThread starts a thread, which a command does without. With host functions that must happen
// here, or the thread would be started from the module's and be taken for one of its leftovers.
func (m *Module) beginWork() (end func()) {
	m.work <- struct{}{}
	if m.options.OwnThread && len(m.options.Hosts) == 0 {
		return func() { <-m.work }
	}
	runtime.LockOSThread()
	return func() { runtime.UnlockOSThread(); <-m.work }
}

func hostsOf(program *artifact.Program, funcs map[string]func([]uint64) error) ([]native.Host, error) {
	if len(funcs) == 0 {
		return nil, nil
	}
	hosts := make([]native.Host, len(program.Hosts))
	for i, host := range program.Hosts {
		f := funcs[host.Name]
		if f == nil {
			continue
		}
		if host.Stub == 0 {
			return nil, fmt.Errorf("%s cannot be a host function: %s", host.Name, host.Uncallable)
		}
		hosts[i] = native.Host{Name: host.Name, Params: artifact.Words(host.Params), Results: artifact.Words(host.Results), Func: f}
	}
	return hosts, nil
}

func (m *Module) startThread() error {
	if m.options.Audit {
		m.account.earlierThreads = library.Threads()
	}
	if !m.options.OwnThread {
		return nil
	}
	defer m.account.record("start thread", "", time.Now())
	return m.native.StartThread(m.threadName())
}

func (m *Module) mapImage() (err error) {
	defer m.account.record("map", m.program.Source, time.Now())
	if m.image, err = image.Map(m.program, m.options.FromFile); err != nil {
		return err
	}
	m.native.SetImage(m.image.Base, m.image.Size)
	served := &service.Module{Program: m.program, Native: m.native, Base: m.image.Base, Record: m.account.record}
	for _, create := range services {
		if s := create(served); s != nil {
			m.services = append(m.services, s)
		}
	}
	m.unreleased = len(m.services)
	if m.options.Audit {
		return m.native.TrackHeap()
	}
	return nil
}

func (m *Module) openLibraries() error { return m.libraries.Open(m.options.Libraries) }

func (m *Module) startServices() error {
	for _, s := range m.services {
		if err := s.Start(); err != nil {
			return err
		}
	}
	return nil
}

func (m *Module) runConstructors() error {
	m.destructors = byPriority(m.program.Destructors)
	for _, constructor := range byPriority(m.program.Constructors) {
		start := time.Now()
		err := m.native.Run(m.image.At(constructor.Code), nil)
		m.yieldToExit()
		m.account.record("constructor", constructor.Name, start)
		if err == nil {
			continue
		}
		// After exit every destructor runs, as in a C program. After any other failure, only those that are known to have
		// something to undo.
		if _, exited := errors.AsType[*ExitError](err); !exited {
			m.destructors = slices.DeleteFunc(m.destructors, func(d artifact.Structor) bool { return d.Priority >= constructor.Priority })
		}
		return fmt.Errorf("constructor %s: %w", constructor.Name, err)
	}
	return nil
}

func byPriority(table []artifact.Structor) []artifact.Structor {
	return slices.SortedStableFunc(slices.Values(table), func(a, b artifact.Structor) int { return cmp.Compare(a.Priority, b.Priority) })
}

// run runs a library's code on the module's thread. A failure can only come from a callback into the module.
func (m *Module) run(function, argument unsafe.Pointer) { m.note("", m.native.Run(function, argument)) }

// note takes the outcome of native code that a load or a teardown ran.
func (m *Module) note(where string, err error) {
	m.yieldToExit()
	if err == nil {
		return
	}
	if where != "" {
		err = fmt.Errorf("%s: %w", where, err)
	}
	m.failures = append(m.failures, err)
}

func (m *Module) failure() error {
	if len(m.failures) == 1 {
		return m.failures[0]
	}
	return errors.Join(m.failures...)
}
