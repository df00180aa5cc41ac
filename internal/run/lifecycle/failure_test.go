package lifecycle

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

var errHost = errors.New("the host says no")

func TestTrapsAndExitComeBackAsErrors(t *testing.T) {
	onEitherThread(t, func(f fixture, ownThread bool) {
		program := f.program(`
			void __mlirjit_trap_values(const char *, const char *, int64_t, int64_t);
			SAYS(down, DOWN)
			static volatile int depth;
			void deep(int64_t n) { if (n) deep(n - 1); else __mlirjit_trap_values("index %lld of %lld", "a.mlir:1:2", 4, 3); depth++; }
			void quit(int64_t status) { exit(status); }`)

		m := f.load(program, Options{OwnThread: ownThread})
		_, err := try(m, "deep", 5000)
		trap, ok := errors.AsType[*TrapError](err)
		if !ok || *trap != (TrapError{Message: "index 4 of 3", Place: "a.mlir:1:2"}) {
			f.Fatalf("the error is %v", err)
		}
		if _, err = try(m, "quit", 1); !errors.Is(err, trap) {
			f.Errorf("a later call returns %v", err)
		}
		f.close(m)
		f.wantSaid("down")
		if _, err = try(m, "quit", 1); !errors.Is(err, ErrClosed) {
			f.Errorf("a call after Close returns %v", err)
		}

		_, err = try(f.load(program, Options{OwnThread: ownThread}), "quit", 3)
		if exit, ok := errors.AsType[*ExitError](err); !ok || exit.Code != 3 {
			f.Errorf("the error is %v", err)
		}
	})
}

func TestFailedDestructorDoesNotStopTheRest(t *testing.T) {
	f := newFixture(t)
	m := f.load(f.program(`SAYS(last, DOWN) DOWN static void fail(void) { abort(); }`), Options{Libraries: []string{f.hookLibrary("a", "")}})
	f.wantError(m.Close(), "destructor fail", "abort")
	f.wantSaid("a_up a_init last a_destroy a_down")
	f.close(m)
}

func TestHostErrors(t *testing.T) {
	onEitherThread(t, func(f fixture, ownThread bool) {
		a := f.library("a", `
			void through(void (*f)(void)) { f(); say("library_goes_on|"); }
			static void *call(void *f) { ((void (*)(void))f)(); return 0; }
			void on_thread(void (*f)(void)) { pthread_t t; pthread_create(&t, 0, call, (void *)f); pthread_join(t, 0); }`)
		var host func() error
		m := f.load(f.program(`
			int64_t host(void); void through(void (*)(void)), on_thread(void (*)(void));
			void direct(void) { int64_t got = host(); say("got_%ld|", got); }
			void indirect(void) { through(direct); }
			void threaded(void) { on_thread(direct); }
		`), Options{OwnThread: ownThread, Libraries: []string{a}, Hosts: hosts{"host": func(frame []uint64) error { frame[0] = 5; return host() }}})

		for name, said := range map[string]string{"direct": "", "indirect": "got_0 library_goes_on", "threaded": "got_0"} {
			for _, host = range []func() error{func() error { return errHost }, func() error { panic(errHost) }} {
				if _, err := try(m, name); !errors.Is(err, errHost) {
					f.Errorf("%s returns %v", name, err)
				}
				f.wantSaid(said)
			}
			host = m.Close
			if _, err := try(m, name); !errors.Is(err, errCloseInside) {
				f.Errorf("%s returns %v", name, err)
			}
			f.wantSaid(said)
		}
		host = func() error { return nil }
		f.call(m, "direct")
		f.wantSaid("got_5")
		f.close(m)
	})
}

func TestHostMayCallBackIn(t *testing.T) {
	onEitherThread(t, func(f fixture, ownThread bool) {
		var m *Module
		m = f.load(f.program(`int64_t host(int64_t); int64_t sum(int64_t n) { return n ? n + host(n - 1) : 0; }`),
			Options{OwnThread: ownThread, Hosts: hosts{"host": func(frame []uint64) (err error) {
				runtime.GC()
				frame[1], err = try(m, "sum", frame[0])
				return err
			}}})
		f.wantResult(m, 55, "sum", 10)
	})
}

func TestHostsOfTwoModulesMayCallEachOther(t *testing.T) {
	f := newFixture(t)
	program := f.program(`void host(void); void run(void) { host(); } int64_t seven(void) { return 7; }`)
	var outer *Module
	inner := f.load(program, Options{OwnThread: true, Hosts: hosts{"host": func([]uint64) error {
		if seven, err := try(outer, "seven"); seven != 7 {
			return err
		}
		return outer.Close()
	}}})
	outer = f.load(program, Options{OwnThread: true, Hosts: hosts{"host": func([]uint64) error { _, err := try(inner, "run"); return err }}})
	if _, err := try(outer, "run"); !errors.Is(err, errCloseInside) {
		t.Errorf("the call returns %v", err)
	}
}

func TestGoexitInHostLeavesTheModuleUsable(t *testing.T) {
	f := newFixture(t)
	m := f.load(f.program(`void host(void); void run(void) { host(); say("on|"); }`),
		Options{Hosts: hosts{"host": func([]uint64) error { runtime.Goexit(); return nil }}})
	var group sync.WaitGroup
	group.Go(func() {
		defer func() { _ = m.Close() }()
		_, _ = try(m, "run")
	})
	group.Wait()
	f.wantSaid("")
	if codeIsMapped(m) {
		t.Error("the module did not close")
	}
}

func TestOwnThreadRunsEverything(t *testing.T) {
	f := newFixture(t)
	threads := map[int]int{}
	m := f.load(f.program(`void host(void); UP static void up(void) { host(); } DOWN static void down(void) { host(); } void run(void) { host(); }`),
		Options{OwnThread: true, Hosts: hosts{"host": func([]uint64) error { threads[syscall.Gettid()]++; return nil }}})
	for range 8 {
		var group sync.WaitGroup
		group.Go(func() { runtime.LockOSThread(); _, _ = try(m, "run") })
		group.Wait()
	}
	f.close(m)
	for id, calls := range threads {
		if _, alive := nameOf(id); calls != 10 || alive {
			t.Errorf("thread %d ran %d of 10 calls, and is alive: %t", id, calls, alive)
		}
	}
}

func TestShutdownWaitsForCalls(t *testing.T) {
	onEitherThread(t, func(f fixture, ownThread bool) {
		entered, leave := make(chan struct{}), make(chan struct{})
		m := f.load(f.program(`void host(void); SAYS(down, DOWN) void run(void) { host(); say("done|"); }`),
			Options{OwnThread: ownThread, Hosts: hosts{"host": func([]uint64) error { close(entered); <-leave; return nil }}})
		go func() { _, _ = try(m, "run") }()
		<-entered
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
		defer cancel()
		if err := m.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
			f.Errorf("Shutdown returns %v", err)
		}
		if _, err := try(m, "run"); !errors.Is(err, ErrClosed) {
			f.Errorf("a new call returns %v", err)
		}
		close(leave)
		f.close(m)
		f.wantSaid("done down")
	})
}

func TestCallsRaceClose(t *testing.T) {
	onEitherThread(t, func(f fixture, ownThread bool) {
		program := f.program(`static volatile int64_t alive = 1; DOWN static void down(void) { alive = 0; } int64_t run(void) { return alive; }`)
		for range 50 {
			m := f.load(program, Options{OwnThread: ownThread})
			var group sync.WaitGroup
			var calls atomic.Int64
			for range 4 {
				group.Go(func() {
					for calls.Add(1) < 100 || m.Close() != nil {
						if alive, err := try(m, "run"); err == nil && alive != 1 || err != nil && !errors.Is(err, ErrClosed) {
							f.Errorf("a call returns %d, %v", alive, err)
						}
					}
					if codeIsMapped(m) {
						f.Error("Close returned before the teardown had ended")
					}
				})
			}
			group.Wait()
		}
	})
}

func TestCallAllocatesNothing(t *testing.T) {
	f := newFixture(t)
	m := f.load(f.program(`int64_t next(int64_t n) { return n + 1; }`), Options{})
	entry, frame := m.program.Function("next").Entry, []uint64{1, 0}
	if allocations := testing.AllocsPerRun(100, func() { _ = m.Call(entry, frame) }); allocations != 0 || frame[1] != 2 {
		t.Errorf("a call allocates %v times and gives %d", allocations, frame[1])
	}
}

func TestModuleCannotEndItsCallersThread(t *testing.T) {
	onEitherThread(t, func(f fixture, ownThread bool) {
		m := f.load(f.program(`
			static void *leave(void *result) { pthread_exit(result); }
			void *own(void) { pthread_t t; void *result; pthread_create(&t, 0, leave, (void *)7); pthread_join(t, &result); return result; }
			void run(void) { leave(0); }`), Options{OwnThread: ownThread})
		f.wantResult(m, 7, "own")
		_, err := try(m, "run")
		f.wantError(err, "pthread_exit")
	})
}

func TestGoexitAmongWorkersIsAnError(t *testing.T) {
	f := newFixture(t)
	m := f.load(f.program(`
		void host(void), __mlirjit_parallel(void (*)(void *, int64_t, int64_t), void *, int64_t, int64_t);
		static void body(void *env, int64_t begin, int64_t end) { host(); }
		void region(void) { __mlirjit_parallel(body, 0, 64, 1000000); }
		static void *started(void *unused) { host(); return unused; }
		void thread(void) { pthread_t t; pthread_create(&t, 0, started, 0); pthread_join(t, 0); }`),
		Options{Threads: 2, Hosts: hosts{"host": func([]uint64) error { runtime.Goexit(); return nil }}})
	for _, name := range []string{"region", "thread"} {
		_, err := try(m, name)
		f.wantError(err, "ended its goroutine")
	}
	f.close(m)
}

func TestGoexitInAConstructorUndoesTheLoad(t *testing.T) {
	f := newFixture(t)
	program := f.program(`void host(void); UP static void up(void) { host(); }`)
	options := Options{Libraries: []string{f.hookLibrary("a", "")}, Hosts: hosts{"host": func([]uint64) error { runtime.Goexit(); return nil }}}
	var group sync.WaitGroup
	group.Go(func() { _, _ = Load(program, options) })
	group.Wait()
	f.wantSaid("a_up a_init a_destroy a_down")
}
