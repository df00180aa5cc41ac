package lifecycle

import (
	"context"
	"fmt"
	"time"

	"github.com/mlirjit/mlirjit/internal/run/library"
	"github.com/mlirjit/mlirjit/internal/run/native"
	"github.com/mlirjit/mlirjit/internal/run/report"
)

// takeDown is the teardown of a failed load, of Close and of exit. By now the gate is shut and, except inside exit, no
// call runs. Each phase undoes only what was done, and strikes an item off before it runs that item's code: if the code
// calls exit, the teardown starts over and so goes on from there.
func (m *Module) takeDown(how ending) {
	m.account.begin(report.Teardown)
	m.finishWork(how)      // 1, 2: async tasks and device streams; thread-exit handlers; exit handlers, newest first
	m.runDestructors(how)  // 3: by falling priority, each followed by the tasks and handlers that it started
	m.releaseServices(how) // 4: device images that are still registered; the workers
	busy := m.stillBusy(how)
	m.destroyLibraries(how, busy) // 5: destroy hooks, in reverse
	m.endThread(how)              // 6: which runs libraries' thread-local destructors
	m.closeLibraries(how, busy)   // 7: in reverse, and a check of what really unloaded
	m.releaseCode(how, busy)      // 8: unless a library may still call it
}

// ending is the occasion of a teardown.
type ending int

const (
	closing ending = iota
	// exitingAlone is an exit while no other thread runs the module's code, and exitingBusy any other.
	exitingAlone
	exitingBusy
)

// Close is Shutdown with no limit on the wait.
func (m *Module) Close() error { return m.Shutdown(context.Background()) }

// Shutdown refuses new calls, waits for running calls and tasks, and takes the module down. If ctx ends the wait, the
// module stays as it is, refusing calls, until another Shutdown. The call that does the work returns the failures of exit
// handlers and destructors; any other waits for it and returns nil. It does not flush C's streams.
func (m *Module) Shutdown(ctx context.Context) error {
	if m.down.Load() {
		return nil
	}
	if m.native.Inside() {
		return errCloseInside
	}
	m.gate.shut.Store(true)
	if !acquire(m.closer, ctx.Done()) {
		return ctx.Err()
	}
	defer func() { <-m.closer }()
	if m.down.Load() {
		return nil
	}
	m.account.begin(report.Teardown)
	start := time.Now()
	if err := m.gate.wait(ctx); err != nil {
		return err
	}
	if err := m.drain(ctx); err != nil {
		return err
	}
	m.account.record("wait for calls and tasks", "", start)

	defer m.beginWork()()
	if m.down.Load() {
		return nil
	}
	m.takeDown(closing)
	return m.failure()
}

// acquire takes a lock that is a channel, unless it has to wait and gives up.
func acquire[T any](lock chan struct{}, giveUp <-chan T) bool {
	select {
	case lock <- struct{}{}:
		return true
	default:
	}
	select {
	case lock <- struct{}{}:
		return true
	case <-giveUp:
		return false
	}
}

// drain waits for the services' work. It fails only if ctx ends.
func (m *Module) drain(ctx context.Context) error {
	for _, s := range m.services {
		err := s.Drain(ctx)
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		m.note("", err)
	}
	return nil
}

func (m *Module) finishWork(how ending) { m.runHandlers(func() { m.finishTasks(how) }) }

func (m *Module) runHandlers(beforeEach func()) {
	for {
		beforeEach()
		start := time.Now()
		action, run := "thread-exit handler", m.native.RunThreadHandler
		if !m.native.HasThreadHandler() {
			if action, run = "exit handler", m.native.RunExitHandler; !m.native.HasExitHandler() {
				return
			}
		}
		m.note(action, run())
		m.account.record(action, "", start)
	}
}

func (m *Module) finishTasks(how ending) {
	if how == closing {
		_ = m.drain(context.Background())
		return
	}
	// A task may be waiting for the very thread that exits.
	ctx, cancel := context.WithTimeout(context.Background(), taskPatience)
	defer cancel()
	if !m.tasksStuck && m.drain(ctx) != nil {
		m.tasksStuck = true
	}
}

func (m *Module) runDestructors(how ending) {
	for len(m.destructors) > 0 {
		start, last := time.Now(), len(m.destructors)-1
		destructor := m.destructors[last]
		m.destructors = m.destructors[:last]
		m.note("destructor "+destructor.Name, m.native.Run(m.image.At(destructor.Code), nil))
		m.account.record("destructor", destructor.Name, start)
		m.finishWork(how)
	}
}

func (m *Module) releaseServices(how ending) {
	for m.unreleased > 0 {
		m.unreleased--
		m.services[m.unreleased].Release(how == exitingBusy || m.tasksStuck)
	}
}

// stillBusy says why the module's code may be running even now, which rules out unloading anything that it uses.
func (m *Module) stillBusy(how ending) string {
	if how == exitingBusy || m.tasksStuck {
		return "the process is exiting"
	}
	if count := m.waitForStrays(); count > 0 {
		return fmt.Sprintf("threads that it started still run (%d), so its libraries stay open too", count)
	}
	return ""
}

func (m *Module) waitForStrays() int {
	for start := time.Now(); m.native.StrayThreads() > 0 && time.Since(start) < library.ThreadGrace; {
		time.Sleep(time.Millisecond)
	}
	return m.native.StrayThreads()
}

// isLast reports whether the process ends with this teardown.
func (m *Module) isLast(how ending) bool { return how != closing || m.options.EndProcess }

func (m *Module) destroyLibraries(how ending, busy string) {
	if busy == "" || m.isLast(how) {
		m.libraries.Destroy(how != closing)
	}
	// A hook may have called back into the module, and a handler that came of that may need any of the libraries.
	m.runHandlers(func() {})
	m.native.PassOnLateHandlers()
}

func (m *Module) endThread(how ending) {
	if how == closing && m.options.BeforeUnload != nil {
		m.options.BeforeUnload()
	}
	if m.native.HasThread() {
		defer m.account.record("join thread", "", time.Now())
		m.native.JoinThread()
	}
}

func (m *Module) closeLibraries(how ending, busy string) {
	if busy != "" {
		if m.isLast(how) {
			m.libraries.Finalise()
		}
		return
	}
	if len(m.options.Libraries) > 0 {
		native.OrphanThreads()
	}
	stayed := m.libraries.Close(m.unbindUnloaded)
	m.account.update(func(r *report.Report) { r.Libraries = stayed })
}

func (m *Module) releaseCode(how ending, busy string) {
	m.note("", m.native.Unreported())
	m.native.FreeSpares()
	m.account.close(m)
	defer m.unregister()
	// libc, or a library that stayed, may hold the address of the module's data until the process ends.
	if m.isLast(how) {
		return
	}
	if busy != "" {
		m.account.update(func(r *report.Report) { r.CodeKept = busy })
		return
	}
	if keeper := m.libraries.AfterUnload(m.program.SharesCode, m.unmap); keeper != "" {
		m.account.keepCode(keeper + " is still loaded, and may hold the address of one of its functions")
	}
}

// unmap may run long after the rest of the teardown, on the thread that unloaded the last library to keep it.
func (m *Module) unmap() {
	start := time.Now()
	m.native.DropHandlers()
	if m.waitForStrays() > 0 {
		m.account.keepCode("one of its threads or thread-exit handlers still runs")
		return
	}
	if m.image != nil {
		m.image.Unmap()
	}
	for _, s := range m.services {
		s.Free()
	}
	m.native.Free()
	m.account.codeGone(start)
}
