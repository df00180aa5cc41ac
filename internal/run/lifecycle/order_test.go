package lifecycle

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/report"
)

func TestEveryPhaseInOrder(t *testing.T) {
	f := newFixture(t)
	a := f.hookLibrary("a", "")
	b := f.library("b", `
		struct Slot { ~Slot() { say("b_thread_local|"); } };
		SAYS(b_down, DOWN)
		extern "C" void touch() { thread_local Slot slot; }`, "-x", "c++")
	m := f.load(f.program(`
		int __cxa_thread_atexit(void (*)(void), void *, void *);
		void touch(void);
		SAYS(late_up, UP) SAYS(early_up, __attribute__((constructor(200))))
		SAYS(late_down, __attribute__((destructor(200))))
		SAYS(first,) SAYS(second,) SAYS(from_destructor,) SAYS(thread_exit,)
		static void with_status(int status, void *text) { say("%s_%d|", (char *)text, status); }
		DOWN static void early_down(void) { say("early_down|"); atexit(from_destructor); }
		void run(void) { __cxa_thread_atexit(thread_exit, 0, 0); atexit(first); on_exit(with_status, "on_exit"); atexit(second); touch(); }
	`), Options{Libraries: []string{a, b}, OwnThread: true, BeforeUnload: func() {
		f.wantSaid("thread_exit second on_exit_0 first early_down from_destructor late_down a_destroy")
	}})
	f.wantSaid("a_up a_init early_up late_up")
	f.call(m, "run")
	f.close(m)
	f.wantSaid("b_thread_local b_down a_down")

	r := m.Report()
	var teardown []string
	for _, event := range r.Events {
		if event.Stage == report.Teardown {
			teardown = append(teardown, event.Action)
		}
	}
	want := "wait for calls and tasks,thread-exit handler,exit handler,destructor,exit handler,destructor,destroy hook,join thread,close,unmap"
	if got := strings.Join(slices.Compact(teardown), ","); got != want {
		t.Errorf("the events are %s\nwant %s", got, want)
	}
	if slices.ContainsFunc(r.Libraries, func(l report.Library) bool { return !l.Engine }) || r.Threads != nil || codeIsMapped(m) {
		t.Errorf("left behind: %+v", r)
	}
}

// One Program holds numbered functions, and each run draws the tables, the libraries and who registers which handler.
func TestEachOnceInOrder(t *testing.T) {
	const functions, libraries = 12, 4
	f := newFixture(t)
	source := "int __cxa_atexit(void (*)(void *), void *, void *); int64_t next_handler(int64_t);\nstatic void step(void *);\n"
	source += `static void step(void *id) {
		say("%ld|", (long)id);
		for (int64_t next; (next = next_handler((int64_t)id)) >= 0;) __cxa_atexit(step, (void *)next, 0);
	}`
	for i := range functions {
		source += fmt.Sprintf("UP static void f%d(void) { step((void *)%d); }\n", i, i)
	}
	base := f.program(source)
	code := make([]artifact.Structor, functions)
	for _, c := range base.Constructors {
		var i int
		_, _ = fmt.Sscanf(c.Name, "f%d", &i)
		code[i] = c
	}
	var paths []string
	for i := range libraries {
		paths = append(paths, f.hookLibrary(fmt.Sprint("l", i), ""))
	}

	_ = flag.Set("rapid.seed", "1")
	rapid.Check(t, func(t *rapid.T) {
		listed := rapid.SliceOfN(rapid.IntRange(0, libraries-1), 0, 5).Draw(t, "libraries")
		priorities := rapid.SliceOfN(rapid.SampledFrom([]int{0, 101, 200, 65535}), 0, functions).Draw(t, "priorities")
		constructors := rapid.IntRange(0, len(priorities)).Draw(t, "constructors")
		program := *base
		program.Constructors, program.Destructors = nil, nil
		for i, priority := range priorities {
			table := &program.Constructors
			if i >= constructors {
				table = &program.Destructors
			}
			*table = append(*table, artifact.Structor{Name: code[i].Name, Code: code[i].Code, Priority: priority})
		}
		registers := map[int][]int{}
		for handler := range rapid.IntRange(0, 10).Draw(t, "handlers") {
			by := rapid.IntRange(0, functions+handler-1).Draw(t, "registered by")
			registers[by] = append(registers[by], functions+handler)
		}
		want := expectedOrder(listed, priorities, constructors, registers)

		options := Options{OwnThread: rapid.Bool().Draw(t, "own thread"), Hosts: hosts{"next_handler": func(frame []uint64) error {
			id := int(frame[0])
			frame[1] = ^uint64(0)
			if len(registers[id]) > 0 {
				frame[1], registers[id] = uint64(registers[id][0]), registers[id][1:]
			}
			return nil
		}}}
		for _, i := range listed {
			options.Libraries = append(options.Libraries, paths[i])
		}
		m, err := Load(&program, options)
		if err == nil {
			err = errors.Join(m.Close(), m.Close())
		}
		if got := f.heard(); err != nil || got != want {
			t.Fatalf("error %v, said %q\nwant %q", err, got, want)
		}
	})
}

func expectedOrder(listed, priorities []int, constructors int, registers map[int][]int) string {
	var said []string
	var opened, pending []int
	for _, l := range listed {
		if !slices.Contains(opened, l) {
			opened = append(opened, l)
			said = append(said, fmt.Sprintf("l%d_up l%d_init", l, l))
		}
	}
	run := func(id int) { said, pending = append(said, fmt.Sprint(id)), append(pending, registers[id]...) }
	runHandlers := func() {
		for len(pending) > 0 {
			id := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			run(id)
		}
	}
	levels := slices.Compact(slices.Sorted(slices.Values(priorities)))
	for _, level := range levels {
		for id := range constructors {
			if priorities[id] == level {
				run(id)
			}
		}
	}
	runHandlers()
	for _, level := range slices.Backward(levels) {
		for id := len(priorities) - 1; id >= constructors; id-- {
			if priorities[id] == level {
				run(id)
				runHandlers()
			}
		}
	}
	for _, step := range []string{"destroy", "down"} {
		for _, l := range slices.Backward(opened) {
			said = append(said, fmt.Sprintf("l%d_%s", l, step))
		}
	}
	return strings.Join(said, " ")
}

func TestFailedLoadUndoesWhatWasDone(t *testing.T) {
	f := newFixture(t)
	a := f.hookLibrary("a", "")
	options := Options{Libraries: []string{a}, OwnThread: true}

	_, err := Load(f.program(`
		void missing(void), absent(void), __attribute__((weak)) optional(void);
		SAYS(up, UP) SAYS(down, DOWN)
		void run(void) { missing(); absent(); if (optional) optional(); }`), options)
	if unresolved, ok := errors.AsType[*UnresolvedError](err); !ok || !slices.Equal(unresolved.Names, []string{"absent", "missing"}) {
		t.Errorf("the error is %v", err)
	}
	f.wantSaid("a_up a_init a_destroy a_down")

	_, err = Load(f.program(`
		SAYS(early_up, __attribute__((constructor(200)))) SAYS(early_down, __attribute__((destructor(200))))
		SAYS(handler,) SAYS(late_down, DOWN)
		UP static void fail(void) { atexit(handler); abort(); }
		SAYS(late_up, UP)`), options)
	if _, ok := errors.AsType[*TrapError](err); !ok {
		t.Errorf("the error is %v", err)
	}
	f.wantError(err, "constructor fail")
	f.wantSaid("a_up a_init early_up handler early_down a_destroy a_down")
}

func TestThreadExitHandlersRunWhenTheirThreadEnds(t *testing.T) {
	onEitherThread(t, func(f fixture, ownThread bool) {
		m := f.load(f.program(`
			int __cxa_thread_atexit(void (*)(void), void *, void *);
			SAYS(of_worker,) SAYS(of_caller,) SAYS(down, DOWN)
			static void *work(void *unused) { __cxa_thread_atexit(of_worker, 0, 0); return 0; }
			void run(void) {
				__cxa_thread_atexit(of_caller, 0, 0);
				pthread_t worker;
				pthread_create(&worker, 0, work, 0);
				pthread_join(worker, 0);
			}`), Options{OwnThread: ownThread})
		f.call(m, "run")
		f.wantSaid("of_worker")
		f.close(m)
		f.wantSaid("of_caller down")
	})
}

func TestImportOrder(t *testing.T) {
	f := newFixture(t)
	f.library("base", `int64_t host(void) { return 0; } int64_t listed(void) { return 0; } int64_t inherited(void) { return 3; }`)
	first := f.library("first", `int64_t host(void) { return 0; } int64_t both(void) { return 4; }`, "-Wl,--no-as-needed", "-lbase", "-lm")
	second := f.library("second", `
		int64_t listed(void) { return 2; } int64_t both(void) { return 0; }
		int getpagesize(void) { return 5; } double rtclock(void) { return 6; }
		void abort(void) { say("the_library's_abort|"); for (;;) pause(); }`, "-fno-builtin")
	m := f.load(f.program(`
		int64_t host(void), listed(void), inherited(void), both(void); double rtclock(void);
		int64_t digits(void) { return host() * 100000 + listed() * 10000 + inherited() * 1000 + both() * 100 + getpagesize() * 10 + rtclock(); }
		void stop(void) { abort(); }
	`), Options{Libraries: []string{first, second}, Hosts: hosts{"host": func(frame []uint64) error { frame[0] = 1; return nil }}})
	f.wantResult(m, 123456, "digits")
	_, err := try(m, "stop")
	f.wantError(err, "the module called abort")

	_, err = Load(f.program(`int64_t listed(void); int64_t run(void) { return listed(); }`), Options{})
	f.wantError(err, "unresolved symbol: listed")
}

func TestHandlerFromADestroyHookRunsBeforeTheLibrariesClose(t *testing.T) {
	f := newFixture(t)
	a := f.library("a", `
		static void (*kept)(void);
		void keep(void (*f)(void)) { kept = f; }
		void work(void) { say("work|"); }
		SAYS(a_down, DOWN)
		void __mlir_runner_init(void) {}
		void __mlir_runner_destroy(void) { kept(); }`)
	f.close(f.load(f.program(`
		void keep(void (*)(void)), work(void);
		static void callback(void) { atexit(work); }
		UP static void up(void) { keep(callback); }`), Options{Libraries: []string{a}}))
	f.wantSaid("work a_down")
}

func TestModuleFinalisesItsOwnHandlers(t *testing.T) {
	f := newFixture(t)
	m := f.load(f.program(`
		int __cxa_atexit(void (*)(void *), void *, void *);
		void __cxa_finalize(void *);
		static char one, other;
		static void handler(void *text) { say("%s|", (char *)text); }
		void run(void) { __cxa_atexit(handler, "one", &one); __cxa_atexit(handler, "other", &other); __cxa_finalize(&one); }`), Options{})
	f.call(m, "run")
	f.wantSaid("one")
	f.close(m)
	f.wantSaid("other")
}
