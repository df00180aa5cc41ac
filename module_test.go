package mlirjit_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mlirjit/mlirjit"
	"github.com/mlirjit/mlirjit/internal/testenv"
)

const asyncSource = `
func.func private @visit(index)
func.func @tasks(%n: index) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %group = async.create_group %n : !async.group
  scf.for %i = %zero to %n step %one {
    %token = async.execute {
      func.call @visit(%i) : (index) -> ()
      async.yield
    }
    async.add_to_group %token, %group : !async.token
  }
  async.await_all %group
  return
}`

func adding(n int) string { return fmt.Sprintf("long step(long x) { return x + %d; }", n) }

func runs(t *testing.T, mod *mlirjit.Module, arg, want int64) {
	t.Helper()
	if got := check(function[runFunc](t, mod, "run")(arg))(t); got != want {
		t.Errorf("run(%d) = %d, want %d", arg, got, want)
	}
}

func isMapped(t *testing.T, path string) bool {
	t.Helper()
	return strings.Contains(string(check(os.ReadFile("/proc/self/maps"))(t)), path)
}

func TestModulesOfOneProgramShareNoState(t *testing.T) {
	const counter = `
memref.global "private" @total : memref<i64> = dense<0>
func.func @run(%x: i64) -> i64 {
  %total = memref.get_global @total : memref<i64>
  %old = memref.atomic_rmw addi %x, %total[] : (i64, memref<i64>) -> i64
  return %old : i64
}`
	prog := compile(t, counter)
	a, b := check(prog.Load(nil))(t), check(prog.Load(nil))(t)
	runs(t, a, 5, 0)
	runs(t, b, 7, 0)
	runs(t, a, 0, 5)
	must(t, errors.Join(a.Close(), b.Close()))
}

func TestEachModuleGetsItsOwnLibrary(t *testing.T) {
	a, b := load(t, forward, listing(library(t, adding(1)))), load(t, forward, listing(library(t, adding(2))))
	runs(t, a, 10, 11)
	runs(t, b, 10, 12)
	failsWith(t, errorOf(compile(t, forward).Load(nil)), "step")
}

func TestLibraryRebuiltAtTheSamePath(t *testing.T) {
	path := filepath.Join(t.TempDir(), "plugin.so")
	version := func(n int) *mlirjit.Module {
		return load(t, forward, listing(testenv.Library(t, path, adding(n))))
	}
	first, second := version(1), version(2)
	runs(t, first, 0, 1)
	runs(t, second, 0, 2)
	must(t, first.Close())
	third := version(3)
	runs(t, second, 0, 2)
	runs(t, third, 0, 3)
	must(t, errors.Join(second.Close(), third.Close()))
	if isMapped(t, path) {
		t.Error("the library is still mapped")
	}
	runs(t, version(4), 0, 4)
}

func TestClosingOneAsyncModuleLeavesAnother(t *testing.T) {
	var visits atomic.Int64
	options := defining("visit", func(int) { visits.Add(1) })
	stays := load(t, asyncSource, options)
	prog := compile(t, asyncSource)
	together(2, func(i int) {
		for range 20 {
			mod, err := stays, error(nil)
			if i == 1 {
				mod, err = prog.Load(options)
			}
			if err == nil {
				_, err = mod.Call("tasks", 50)
			}
			if i == 1 {
				err = errors.Join(err, mod.Close())
			}
			if err != nil {
				t.Error(err)
			}
		}
	})
	check(stays.Call("tasks", 50))(t)
	if got := visits.Load(); got != 41*50 {
		t.Errorf("%d visits", got)
	}
}

func TestLibraryThatKeptACallback(t *testing.T) {
	const (
		keeper = `
static long (*kept)(long);
void keep(long (*f)(long)) { kept = f; }
long step(long x) { return kept(x); }`
		giver = `
llvm.func @keep(!llvm.ptr)
llvm.func @in_go(i64) -> i64
llvm.func internal @callback(%x: i64) -> i64 {
  %y = llvm.call @in_go(%x) : (i64) -> i64
  %sum = llvm.add %x, %y : i64
  llvm.return %sum : i64
}
llvm.func @give() {
  %f = llvm.mlir.addressof @callback : !llvm.ptr
  llvm.call @keep(%f) : (!llvm.ptr) -> ()
  llvm.return
}`
	)
	for _, pinned := range []bool{false, true} {
		var flags []string
		if pinned {
			flags = []string{"-Wl,-z,nodelete"}
		}
		path := library(t, keeper, flags...)
		options := defining("in_go", func(x int64) int64 { return 10 * x })
		options.Libraries = []string{path}
		first := load(t, giver, options)
		check(first.Call("give"))(t)

		var second *mlirjit.Module
		if !pinned {
			second = load(t, forward, listing(path))
		}
		must(t, first.Close())
		if pinned {
			second = load(t, forward, listing(path))
		}
		runs(t, second, 3, 33)

		var kinds []string
		for _, left := range first.Report().Leftovers {
			kinds = append(kinds, left.Kind)
			if left.Kind == "library" && (left.Expected == pinned || left.Detail == "") {
				t.Errorf("pinned is %v, and the report has %+v", pinned, left)
			}
		}
		if !slices.Equal(kinds, []string{"library", "code"}) {
			t.Errorf("left over: %+v", first.Report().Leftovers)
		}
		must(t, second.Close())
		if isMapped(t, path) != pinned {
			t.Errorf("pinned is %v, and mapped is not", pinned)
		}
	}
}

func TestCloseRacesCallsAndLoads(t *testing.T) {
	prog, options := compile(t, forward+bufferSource), listing(library(t, adding(1)))
	together(2, func(loader int) {
		for round := range 60 {
			mod, err := prog.Load(&mlirjit.LoadOptions{Libraries: options.Libraries, OwnThread: (loader+round)%3 == 0})
			if err != nil {
				t.Error(err)
				return
			}
			var calls atomic.Int64
			together(4, func(i int) {
				// Two goroutines call until the module is closed, by the other two once they have had their turn.
				for n := 0; i < 2 || n < round%8; n++ {
					name, args, want := "run", []any{int64(1)}, "[2]"
					if calls.Add(1)%2 == 0 {
						name, args, want = "global", nil, "[[3]: [1 2 3]]"
					}
					results, err := mod.Call(name, args...)
					if errors.Is(err, mlirjit.ErrClosed) {
						break
					}
					if err != nil || fmt.Sprint(results) != want {
						t.Errorf("%s = %v, %v", name, results, err)
						break
					}
				}
				if err := mod.Close(); err != nil {
					t.Error(err)
				}
			})
		}
	})
	if isMapped(t, options.Libraries[0]) {
		t.Error("the library is still mapped")
	}
}

func TestUseAfterClose(t *testing.T) {
	mod := load(t, addSource+bufferSource, nil)
	var n int32
	var m floats
	add := function[addFunc](t, mod, "add")
	scalars, buffers := check(mod.Bind("add", &n, &n, &n))(t), check(mod.Bind("global", &m))(t)
	must(t, mod.Close())
	for i, err := range []error{
		errorOf(add(1, 2)), scalars.Do(), buffers.Do(), errorOf(mod.Call("add", n, n)),
		errorOf(mod.Bind("add", &n, &n, &n)), errorOf(mlirjit.Func[addFunc](mod, "add")),
	} {
		if !errors.Is(err, mlirjit.ErrClosed) {
			t.Errorf("use %d: %v", i, err)
		}
	}
	must(t, (*mlirjit.Module)(nil).Close())
}

func TestShutdownGivesUpAndCloseFinishes(t *testing.T) {
	entered, leave := make(chan bool), make(chan bool)
	mod := load(t, forward, defining("step", func(x int64) int64 {
		entered <- true
		<-leave
		return x
	}))
	run, done := function[runFunc](t, mod, "run"), make(chan error)
	go func() { done <- errorOf(run(1)) }()
	<-entered
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := mod.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Shutdown: %v", err)
	}
	if _, err := run(2); !errors.Is(err, mlirjit.ErrClosed) {
		t.Errorf("a call during the shutdown: %v", err)
	}
	close(leave)
	must(t, errors.Join(mod.Close(), <-done))
}

const failing = `func.func @positive(%x: i32) {
  %zero = arith.constant 0 : i32
  %ok = arith.cmpi sgt, %x, %zero : i32
  cf.assert %ok, "x must be positive"
  return
}
func.func private @exit(i32)
func.func @quit(%code: i32) {
  call @exit(%code) : (i32) -> ()
  return
}`

func TestTrapsAndExitAreErrors(t *testing.T) {
	for _, own := range []bool{false, true} {
		var notes []int32
		options := defining("note", func(n int32) { notes = append(notes, n) })
		options.OwnThread = own

		mod := load(t, failing+structors, options)
		positive := function[func(int32) error](t, mod, "positive")
		must(t, positive(1))
		for _, x := range []int32{0, 1} { // the second is refused
			trap, ok := errors.AsType[*mlirjit.TrapError](positive(x))
			if !ok || *trap != (mlirjit.TrapError{Message: "x must be positive", Place: "test.mlir:4:3"}) {
				t.Errorf("positive(%d) gave %#v", x, trap)
			}
		}
		must(t, mod.Close())

		mod = load(t, failing+structors, options)
		if exit, ok := errors.AsType[*mlirjit.ExitError](errorOf(mod.Call("quit", int32(3)))); !ok || exit.Code != 3 {
			t.Errorf("quit gave %#v", exit)
		}
		must(t, mod.Close())
		if !slices.Equal(notes, []int32{1, 2, 1, 2}) {
			t.Errorf("constructors and destructors noted %v", notes)
		}
	}
}

func TestOwnThreadIsOneThread(t *testing.T) {
	options := listing(library(t, "long step(long x) { static __thread long total; return total += x; }"))
	options.OwnThread = true
	mod := load(t, forward, options)
	run := function[runFunc](t, mod, "run")
	together(8, func(int) {
		for range 100 {
			if _, err := run(1); err != nil {
				t.Error(err)
			}
		}
	})
	runs(t, mod, 0, 800)
}

func TestReportTellsTheLifecycle(t *testing.T) {
	options := defining("note", func(int32) {})
	options.Libraries = []string{library(t, adding(1))}
	mod := load(t, forward+structors, options)
	must(t, mod.Close())
	report := mod.Report()
	var steps []string
	for _, e := range report.Events {
		if subject := filepath.Base(e.Subject); slices.Contains([]string{"lib.so", "up", "down"}, subject) {
			steps = append(steps, fmt.Sprint(subject, " ", e.Teardown))
		}
	}
	if got := strings.Join(slices.Compact(steps), ", "); got != "lib.so false, up false, down true, lib.so true" || report.Leftovers != nil {
		t.Errorf("steps %s in %+v", got, report)
	}
}
