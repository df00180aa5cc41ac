package lifecycle

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/library"
	"github.com/mlirjit/mlirjit/internal/run/native"
)

// Each wait inside exit is bounded, since the awaited thread may itself be waiting for the exiting one.
const (
	taskPatience = 5 * time.Second
	// stepPatience is for a load or a teardown that another thread has under way.
	stepPatience = time.Second
)

var watchExit sync.Once

// live is the modules whose load has begun and whose teardown has not ended.
var live struct {
	sync.Mutex
	modules map[*Module]bool
	serial  uint64
}

func (m *Module) register() {
	watchExit.Do(func() { native.WatchExit(exiting) })
	live.Lock()
	defer live.Unlock()
	if live.modules == nil {
		live.modules = map[*Module]bool{}
	}
	live.serial++
	m.serial = live.serial
	live.modules[m] = true
}

func (m *Module) unregister() {
	m.down.Store(true)
	live.Lock()
	defer live.Unlock()
	delete(live.modules, m)
}

// Flush writes out what C's streams have buffered.
func Flush() error { return native.Flush() }

// Exit takes down every live module, runs the destroy hooks of libraries that cannot unload, and ends the process through
// C's exit, which runs those libraries' destructors and flushes C's streams. A command that loaded a module ends with it.
func Exit(code int) { native.Exit(code) }

// exiting runs on the thread that ends the process, before the exit handlers of libraries.
func exiting() {
	live.Lock()
	modules := slices.SortedFunc(maps.Keys(live.modules), func(a, b *Module) int { return cmp.Compare(b.serial, a.serial) })
	live.Unlock()
	if len(modules) > 0 {
		// A destructor may call exit again.
		native.WatchExit(exiting)
	}
	for _, m := range modules {
		m.exit()
	}
	library.DestroyRemaining()
}

func (m *Module) exit() {
	m.gate.shut.Store(true)
	thread, inside, running := int64(syscall.Gettid()), m.native.Inside(), m.gate.running()
	// If module code that a load or a teardown ran is what exits, the holder of the lock will never go on.
	interrupts, patience := inside && running == 0 || m.exiter.Load() == thread, stepPatience
	if interrupts {
		patience = 0
	}
	locked := acquire(m.work, time.After(patience))
	if locked {
		defer func() { <-m.work }()
	}
	if m.down.Load() {
		return
	}
	m.exiter.Store(thread)
	how := exitingAlone
	if !locked && !interrupts || running > m.native.CallsOnThread() || m.native.InWorker() || inside && usesOpenMP(m.program) {
		how = exitingBusy
	}
	if inside || how == exitingBusy {
		m.native.LeaveThread()
	}
	m.takeDown(how)
}

// yieldToExit stops a load or a teardown for good if an exit on another thread has taken over from it.
func (m *Module) yieldToExit() {
	if exiter := m.exiter.Load(); exiter != 0 && exiter != int64(syscall.Gettid()) {
		select {}
	}
}

func usesOpenMP(program *artifact.Program) bool {
	return slices.ContainsFunc(program.Imports, func(imp artifact.Import) bool { return strings.HasPrefix(imp.Name, "__kmpc_") })
}
