package mlirjit_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/mlirjit/mlirjit"
)

// forward calls a function that the host or a library defines.
const forward = `
func.func private @step(i64) -> i64
func.func @run(%x: i64) -> i64 {
  %y = call @step(%x) : (i64) -> i64
  return %y : i64
}`

type runFunc = func(int64) (int64, error)

func TestHostScalars(t *testing.T) {
	mod := load(t, `
func.func private @log(i1, i4, f16, complex<f64>, f32) -> (f64, i8)
func.func @run(%a: i1, %b: i4, %c: f16, %d: complex<f64>, %e: f32) -> (f64, i8) {
  %x, %y = call @log(%a, %b, %c, %d, %e) : (i1, i4, f16, complex<f64>, f32) -> (f64, i8)
  return %x, %y : f64, i8
}`, defining("log", func(a bool, b int8, c mlirjit.Float16, d complex128, e float32) (float64, int8) {
		if got := fmt.Sprint(a, b, c, d, e); got != "true -3 0.5 (1+2i) 4" {
			t.Errorf("the host got %s", got)
		}
		return 2.5, -9
	}))
	if got := fmt.Sprint(check(mod.Call("run", true, int8(-3), mlirjit.NewFloat16(0.5), 1+2i, float32(4)))(t)); got != "[2.5 -9]" {
		t.Errorf("the module got %s", got)
	}
}

const hostBuffers = `
!column = memref<2xf32, strided<[2], offset: 1>>
func.func private @edit(!column, memref<*xf32>, memref<2xi4>) attributes {llvm.emit_c_interface}
func.func private @turn(tensor<2xf32>) -> tensor<?xf32>
func.func private @any() -> memref<*xf32>
func.func @edited(%m: memref<4xf32>, %n: memref<2xi4>) {
  %odd = memref.subview %m[1][2][2] : memref<4xf32> to !column
  %all = memref.cast %m : memref<4xf32> to memref<*xf32>
  call @edit(%odd, %all, %n) : (!column, memref<*xf32>, memref<2xi4>) -> ()
  return
}
func.func @turned() -> (tensor<?xf32>, memref<*xf32>) {
  %c = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %t = call @turn(%c) : (tensor<2xf32>) -> tensor<?xf32>
  %sum = arith.addf %t, %t : tensor<?xf32>
  %u = call @any() : () -> memref<*xf32>
  return %sum, %u : tensor<?xf32>, memref<*xf32>
}`

func TestHostBuffers(t *testing.T) {
	answer := view(t, []float32{7, 8}, 1, 2)
	mod := load(t, hostBuffers, &mlirjit.LoadOptions{Funcs: map[string]any{
		"edit": func(odd, all floats, narrow mlirjit.MemRef[int8]) {
			odd.Set(odd.At(0)+all.At(2), 1)
			narrow.Set(narrow.At(0)-1, 1)
		},
		"turn": func(constant floats) floats {
			slices.Reverse(constant.Data())
			return constant
		},
		"any": func() floats { return answer },
	}})
	m, n := view(t, []float32{1, 2, 3, 4}, 4), view(t, []int8{-2, 0}, 2)
	check(mod.Call("edited", m, n))(t)
	equal(t, m, "[4]: [1 2 3 5]")
	equal(t, n, "[2]: [-2 -3]")
	if grown := heapGrowth(t, func() {
		if got := fmt.Sprint(check(mod.Call("turned"))(t)); got != "[[2]: [4 2] [1 2]: [7 8]]" {
			t.Fatalf("got %s", got)
		}
	}); grown > leakLimit {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	answer = floats{}
	failsWith(t, errorOf(mod.Call("turned")), "any: result 1 is memref<*xf32>", "views nothing")
}

func TestWrongHostFunctions(t *testing.T) {
	prog := compile(t, forward)
	for want, f := range map[string]any{
		"host function step: argument 1 is i64, but its Go type is int32": func(int32) int64 { return 0 },
		"Go has 1 argument and 0 results":                                 func(int64) error { return nil },
		"step is nil":                                                     (func(int64) int64)(nil),
		"host function step is nil":                                       nil,
		"string is not a function":                                        "step",
	} {
		failsWith(t, errorOf(prog.Load(defining("step", f))), want)
	}
	failsWith(t, errorOf(prog.Load(defining("stpe", func(int64) int64 { return 0 }))), "step")
}

func TestHostFailuresReachTheCaller(t *testing.T) {
	errOdd := errors.New("odd")
	for _, own := range []bool{false, true} {
		options := defining("step", func(x int64) (int64, error) {
			if x%2 != 0 {
				return 0, errOdd
			}
			return 12 / x, nil
		})
		options.OwnThread = own
		run := function[runFunc](t, load(t, forward, options), "run")
		if _, err := run(1); !errors.Is(err, errOdd) {
			t.Errorf("got %v, want the host's error", err)
		}
		failsWith(t, errorOf(run(0)), "integer divide by zero")
		if got := check(run(4))(t); got != 3 {
			t.Errorf("after the failures, run(4) = %d", got)
		}
	}
}

func TestGoexitOnAThreadOfTheModuleIsAnError(t *testing.T) {
	options := defining("step", func(x int64) int64 {
		runtime.LockOSThread()
		if x == 0 {
			runtime.Goexit()
		}
		return x
	})
	options.OwnThread = true
	run := function[runFunc](t, load(t, forward, options), "run")
	failsWith(t, errorOf(run(0)), "host function step ended its goroutine")
	if got := check(run(4))(t); got != 4 {
		t.Errorf("afterwards, run(4) = %d", got)
	}
}

func TestCallThatIsCutOffFreesItsBuffers(t *testing.T) {
	const source = `
func.func private @look(memref<?xf32>)
func.func @run(%x: memref<?xf32>, %n: index, %fine: i1) {
  %freed = memref.alloc(%n) : memref<?xf32>
  %held = memref.alloc(%n) {alignment = 64} : memref<?xf32>
  call @look(%freed) : (memref<?xf32>) -> ()
  memref.dealloc %freed : memref<?xf32>
  call @look(%held) : (memref<?xf32>) -> ()
  cf.assert %fine, "not fine"
  call @look(%x) : (memref<?xf32>) -> ()
  memref.dealloc %held : memref<?xf32>
  return
}`
	options := defining("look", func(m floats) error {
		if len(m.Data()) == 1 {
			return errors.New("refused")
		}
		return nil
	})
	x, prog, mod := view(t, []float32{0}, 1), compile(t, source), load(t, source, options)
	if grown := heapGrowth(t, func() {
		failsWith(t, errorOf(mod.Call("run", x, 100, true)), "refused")
		trapped := check(prog.Load(options))(t)
		failsWith(t, errorOf(trapped.Call("run", x, 100, false)), "not fine")
		must(t, trapped.Close())
	}); grown > leakLimit {
		t.Errorf("the heap grew by %d bytes", grown)
	}
}

func TestCallThatIsCutOffLeavesWhatItStored(t *testing.T) {
	mod := load(t, `
memref.global "private" @kept : memref<memref<f32>> = uninitialized
func.func private @fail(memref<f32>)
func.func @keep(%x: f32) {
  %buffer = memref.alloc() : memref<f32>
  memref.store %x, %buffer[] : memref<f32>
  %kept = memref.get_global @kept : memref<memref<f32>>
  memref.store %buffer, %kept[] : memref<memref<f32>>
  call @fail(%buffer) : (memref<f32>) -> ()
  return
}
func.func @take() -> memref<f32> {
  %kept = memref.get_global @kept : memref<memref<f32>>
  %buffer = memref.load %kept[] : memref<memref<f32>>
  return %buffer : memref<f32>
}`, defining("fail", func(floats) error { return errors.New("refused") }))
	failsWith(t, errorOf(mod.Call("keep", float32(7))), "refused")
	equal(t, check(mod.Call("take"))(t)[0].(floats), "[]: [7]")
}

func TestHostCallsBackIntoItsModule(t *testing.T) {
	const factorial = `
func.func private @step(i64) -> i64
func.func @run(%x: i64) -> i64 {
  %y = call @step(%x) : (i64) -> i64
  %product = arith.muli %x, %y : i64
  return %product : i64
}`
	for _, own := range []bool{false, true} {
		var (
			mod       *mlirjit.Module
			again     *mlirjit.Binding
			n, result int64
		)
		options := defining("step", func(x int64) (int64, error) {
			if x == 1 {
				if mod.Close() == nil {
					t.Error("Close inside a host function did not fail")
				}
				return 1, nil
			}
			n = x - 1
			err := again.Do()
			return result, err
		})
		options.OwnThread = own
		mod, n = load(t, factorial, options), 10
		again = check(mod.Bind("run", &n, &result))(t)
		must(t, again.Do())
		if result != 3628800 {
			t.Errorf("10! = %d", result)
		}
	}
}

// structors calls the host's note with 1 when it is loaded and with 2 when it is closed.
const structors = `
llvm.func @note(i32)
llvm.func internal @up() {
  %n = llvm.mlir.constant(1 : i32) : i32
  llvm.call @note(%n) : (i32) -> ()
  llvm.return
}
llvm.func internal @down() {
  %n = llvm.mlir.constant(2 : i32) : i32
  llvm.call @note(%n) : (i32) -> ()
  llvm.return
}
llvm.mlir.global_ctors ctors = [@up], priorities = [0 : i32], data = [#llvm.zero]
llvm.mlir.global_dtors dtors = [@down], priorities = [0 : i32], data = [#llvm.zero]`

func TestHostInConstructorsAndDestructors(t *testing.T) {
	prog := compile(t, structors)
	// More than the fixed table of any scheme that never frees a callback.
	for i := range 2100 {
		var notes []int32
		mod := check(prog.Load(defining("note", func(n int32) { notes = append(notes, n) })))(t)
		must(t, mod.Close())
		if !slices.Equal(notes, []int32{1, 2}) {
			t.Fatalf("module %d noted %v", i, notes)
		}
	}

	refuse := func(when int32) *mlirjit.LoadOptions {
		return defining("note", func(n int32) error {
			if n == when {
				return fmt.Errorf("refused %d", n)
			}
			return nil
		})
	}
	failsWith(t, errorOf(prog.Load(refuse(1))), "refused 1")
	mod := check(prog.Load(refuse(2)))(t)
	failsWith(t, mod.Close(), "refused 2")
	must(t, mod.Close())
}

func TestHostOnWorkerThreads(t *testing.T) {
	var total atomic.Int64
	mod := load(t, asyncSource+`
func.func @loop(%n: index) {
  scf.forall (%i) in (%n) {
    func.call @visit(%i) : (index) -> ()
  }
  return
}`, defining("visit", func(i int) { total.Add(int64(i)) }))
	for _, name := range []string{"tasks", "loop"} {
		total.Store(0)
		check(mod.Call(name, 1000))(t)
		if got := total.Load(); got != 499500 {
			t.Errorf("%s: the total is %d", name, got)
		}
	}
}

func TestHostCallsBackThroughABindingOfBuffers(t *testing.T) {
	var again *mlirjit.Binding
	x, y := view(t, []float32{1}, 1), floats{}
	mod := load(t, `
func.func private @pause()
func.func @double(%x: tensor<?xf32>) -> tensor<?xf32> {
  call @pause() : () -> ()
  %y = arith.addf %x, %x : tensor<?xf32>
  return %y : tensor<?xf32>
}`, defining("pause", func() error {
		if x.At(0) == 5 {
			return nil
		}
		x = view(t, []float32{5, 6}, 2)
		defer func() { equal(t, y, "[2]: [10 12]") }()
		return again.Do()
	}))
	again = check(mod.Bind("double", &x, &y))(t)
	must(t, again.Do())
	equal(t, y, "[1]: [2]")
}

// A library's frame cannot be unwound, so the call runs to its end and then fails.
func TestHostFailureUnderALibrary(t *testing.T) {
	options := defining("in_go", func() error { return errors.New("refused") })
	options.Libraries = []string{library(t, "long finished; long through(void (*f)(void)) { f(); return ++finished; }")}
	mod := load(t, `
func.func private @in_go()
func.func private @through(() -> ()) -> i64
func.func @run(%count: memref<i64>) -> memref<100xf32> {
  %f = constant @in_go : () -> ()
  %n = call @through(%f) : (() -> ()) -> i64
  memref.store %n, %count[] : memref<i64>
  %m = memref.alloc() : memref<100xf32>
  return %m : memref<100xf32>
}`, options)
	count := view(t, []int64{0})
	if grown := heapGrowth(t, func() { failsWith(t, errorOf(mod.Call("run", count)), "refused") }); grown > leakLimit {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	if count.At() != leakRounds+1 {
		t.Errorf("the library finished %d calls", count.At())
	}
}

func TestHostErrorInATaskFailsOnlyItsOwnCall(t *testing.T) {
	run := function[runFunc](t, load(t, `
func.func private @step(i64) -> i64
func.func @run(%x: i64) -> i64 {
  %token, %value = async.execute -> !async.value<i64> {
    %y = func.call @step(%x) : (i64) -> i64
    async.yield %y : i64
  }
  %y = async.await %value : !async.value<i64>
  return %y : i64
}`, defining("step", func(x int64) (int64, error) {
		if x == 0 {
			return 0, errors.New("zero")
		}
		return x, nil
	})), "run")
	together(3, func(x int) {
		for range 500 {
			if _, err := run(int64(x)); (err != nil) != (x == 0) {
				t.Errorf("run(%d) gave the error %v", x, err)
				return
			}
		}
	})
}
