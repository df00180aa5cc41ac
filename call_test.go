package mlirjit_test

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"unsafe"

	"github.com/mlirjit/mlirjit"
)

// twice makes a function that adds a value to itself, for each "name type op" given.
func twice(specs ...string) string {
	var source strings.Builder
	for _, spec := range specs {
		f := strings.Fields(spec)
		fmt.Fprintf(&source, "func.func @%s(%%x: %s) -> %[2]s {\n %%y = %[3]s %%x, %%x : %[2]s\n return %%y : %[2]s\n}\n", f[0], f[1], f[2])
	}
	return source.String()
}

var scalarSource = twice(
	"i1 i1 arith.ori", "i4 i4 arith.addi", "i8 i8 arith.addi", "i16 i16 arith.addi", "i24 i24 arith.addi",
	"i32 i32 arith.addi", "i48 i48 arith.addi", "i64 i64 arith.addi", "i128 i128 arith.addi", "index index arith.addi",
	"f16 f16 arith.addf", "bf16 bf16 arith.addf", "f32 f32 arith.addf", "f64 f64 arith.addf",
	"c32 complex<f32> complex.add", "c64 complex<f64> complex.add",
) + `
func.func @signs(%a: si16, %b: ui8) -> (ui8, si16) { return %b, %a : ui8, si16 }
func.func @vector(%v: vector<4xf32>) { return }
func.func @nothing() { return }
func.func @many(%a: i8, %b: f64, %c: i1, %d: complex<f64>, %e: i64, %f: f32, %g: i16, %h: i32, %i: index, %j: i64)
    -> (i64, index, i32, i16, f32, i64, complex<f64>, i1, f64, i8) {
  return %j, %i, %h, %g, %f, %e, %d, %c, %b, %a : i64, index, i32, i16, f32, i64, complex<f64>, i1, f64, i8
}
llvm.func @swap(%p: !llvm.ptr, %new: f32) -> f32 {
  %old = llvm.load %p : !llvm.ptr -> f32
  llvm.store %new, %p : f32, !llvm.ptr
  llvm.return %old : f32
}
llvm.func @next(%p: !llvm.ptr) -> !llvm.ptr {
  %q = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, f32
  llvm.return %q : !llvm.ptr
}`

// everyForm calls a function of one argument through Func and Bind.
func everyForm[T comparable](t *testing.T, mod *mlirjit.Module, name string, arg, want T) {
	t.Helper()
	if got := check(function[func(T) (T, error)](t, mod, name)(arg))(t); got != want {
		t.Errorf("Func %s(%v) = %v, want %v", name, arg, got, want)
	}
	// The neighbours show a write that is too wide.
	results := [3]T{arg, arg, arg}
	must(t, check(mod.Bind(name, &arg, &results[1]))(t).Do())
	if results != [3]T{arg, want, arg} {
		t.Errorf("Bind %s(%v) left %v, want %v in the middle", name, arg, results, want)
	}
}

// natural is everyForm for the Go type that Call chooses.
func natural[T comparable](t *testing.T, mod *mlirjit.Module, name string, arg, want T) {
	t.Helper()
	everyForm(t, mod, name, arg, want)
	if got := check(mod.Call(name, arg))(t); len(got) != 1 || got[0] != any(want) {
		t.Errorf("Call %s(%v) = %#v, want %#v", name, arg, got, want)
	}
}

func TestScalars(t *testing.T) {
	mod := load(t, scalarSource, nil)
	type celsius float32
	natural(t, mod, "i1", true, true)
	natural(t, mod, "i1", false, false)
	natural[int8](t, mod, "i4", 5, -6)
	natural[int8](t, mod, "i8", 100, -56)
	natural[int16](t, mod, "i16", -300, -600)
	natural[int32](t, mod, "i24", 1<<22, -1<<23)
	natural[int32](t, mod, "i32", -7, -14)
	natural[int64](t, mod, "i48", -3, -6)
	natural[int64](t, mod, "i64", 1<<40, 1<<41)
	natural(t, mod, "index", -1<<40, -1<<41)
	natural(t, mod, "f16", mlirjit.NewFloat16(1.25), mlirjit.NewFloat16(2.5))
	natural(t, mod, "bf16", mlirjit.NewBFloat16(-1e30), mlirjit.NewBFloat16(-2e30))
	natural[float32](t, mod, "f32", 1.5, 3)
	natural(t, mod, "f64", math.MaxFloat64, math.Inf(1))
	natural[complex64](t, mod, "c32", 1+2i, 2+4i)
	natural(t, mod, "c64", 1-2i, 2-4i)
	everyForm[uint8](t, mod, "i4", 13, 10)
	everyForm[uint32](t, mod, "i32", 1<<30, 1<<31)
	everyForm(t, mod, "i64", 21, 42)
	everyForm[celsius](t, mod, "f32", 4, 8)
}

func TestSeveralResults(t *testing.T) {
	mod := load(t, scalarSource, nil)
	for name, args := range map[string][]any{
		"many":    {int8(-1), 2.5, true, 3 + 4i, int64(5), float32(6), int16(-7), int32(8), 9, int64(10)},
		"signs":   {int16(-5), uint8(200)},
		"nothing": {},
	} {
		want := make([]any, len(args))
		for i, arg := range args {
			want[len(args)-1-i] = arg
		}
		if got := check(mod.Call(name, args...))(t); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %#v, want %#v", name, got, want)
		}
	}
}

func TestPointers(t *testing.T) {
	mod := load(t, scalarSource, nil)
	data := []float32{1, 2}
	if old := check(function[func(*float32, float32) (float32, error)](t, mod, "swap")(&data[1], 5))(t); old != 2 || data[1] != 5 {
		t.Errorf("swap returned %v and left %v", old, data)
	}
	natural(t, mod, "next", unsafe.Pointer(&data[0]), unsafe.Pointer(&data[1]))
	everyForm(t, mod, "next", &data[0], &data[1])
	everyForm[uintptr](t, mod, "next", 0, 4)
}

func TestCallTakesIntegerConstants(t *testing.T) {
	if sum := check(load(t, addSource, nil).Call("add", 2, -5))(t); sum[0] != int32(-3) {
		t.Errorf("add(2, -5) = %#v", sum)
	}
}

func TestPointersToPlainData(t *testing.T) {
	mod := load(t, "llvm.func @same(%p: !llvm.ptr) -> !llvm.ptr { llvm.return %p : !llvm.ptr }", nil)
	plain := new(struct {
		count  int32
		values [4]float32
	})
	for arg, want := range map[any]unsafe.Pointer{plain: unsafe.Pointer(plain), nil: nil} {
		if got := check(mod.Call("same", arg))(t)[0]; got != want {
			t.Errorf("same(%p) = %v", want, got)
		}
	}
	failsWith(t, errorOf(mod.Call("same", new([2]struct{ Next *int }))), "its Go type is *[2]struct")
}

func TestNilIsAnError(t *testing.T) {
	var noContext context.Context
	mod := load(t, addSource, nil)
	failsWith(t, errorOf(mlirjit.Compile(noContext, []byte(addSource), nil)), "context is nil")
	failsWith(t, mod.Shutdown(noContext), "context is nil")
	failsWith(t, errorOf(mlirjit.ReadProgram(nil)), "reader is nil")
	failsWith(t, errorOf(compile(t, addSource).WriteTo(nil)), "writer is nil")
}

func TestWrongSignatures(t *testing.T) {
	mod := load(t, addSource+scalarSource, nil)
	var i int32
	var f float64
	for _, c := range []struct {
		err  error
		want string
	}{
		{errorOf(mlirjit.Func[func(int32, float64) (int32, error)](mod, "add")), "add: argument 2 is i32, but its Go type is float64"},
		{errorOf(mlirjit.Func[func(a, b int32) (int64, error)](mod, "add")), "add: result 1 is i32, but its Go type is int64"},
		{errorOf(mlirjit.Func[func(int32) (int32, error)](mod, "add")), "add is (i32, i32) -> i32, with 2 arguments and 1 result, but Go has 1 argument and 1 result"},
		{errorOf(mlirjit.Func[func(a, b int32) int32](mod, "add")), "must be an error"},
		{errorOf(mlirjit.Func[func(...int32) (int32, error)](mod, "add")), "fixed number of parameters"},
		{errorOf(mlirjit.Func[any](mod, "add")), "is not a function"},
		{errorOf(mlirjit.Func[func(mlirjit.MemRef[int32], int32) (int32, error)](mod, "add")), "its Go type is MemRef[int32]"},
		{errorOf(mlirjit.Func[func(uint16) (uint16, error)](mod, "f16")), "is f16, but its Go type is uint16"},
		{errorOf(mlirjit.Func[func(mlirjit.Float16) (mlirjit.Float16, error)](mod, "bf16")), "is bf16, but its Go type is mlirjit.Float16"},
		{errorOf(mlirjit.Func[func(int8) (int8, error)](mod, "i1")), "is i1, but its Go type is int8"},
		{errorOf(mlirjit.Func[func(bool) (bool, error)](mod, "i8")), "is i8, but its Go type is bool"},
		{errorOf(mlirjit.Func[func(*string) (*string, error)](mod, "next")), "its Go type is *string"},
		{errorOf(mlirjit.Func[addFunc](mod, "sub")), `no function "sub"; it has add, `},
		{errorOf(mlirjit.Func[addFunc](nil, "add")), "did not come from Load"},
		{errorOf(mod.Bind("add", &i, &i)), "needs 3 pointers, but was given 2"},
		{errorOf(mod.Bind("add", &i, i, &i)), "number 2 is int32(0)"},
		{errorOf(mod.Bind("add", &i, &i, (*int32)(nil))), "number 3 is *int32(<nil>)"},
		{errorOf(mod.Bind("add", nil, &i, &i)), "number 1 is <nil>"},
		{errorOf(mod.Bind("add", &i, &i, &f)), "result 1 is i32, but its Go type is float64"},
		{errorOf(mod.Call("add", int64(1), 2)), "argument 1 is i32, but its Go type is int64"},
		{errorOf(mod.Call("add", 1, 1<<31)), "argument 2 is i32, but 2147483648 is out of its range"},
		{errorOf(mod.Call("signs", 1, -1)), "argument 2 is ui8, but -1 is out of its range"},
		{errorOf(mod.Call("i4", 8)), "argument 1 is i4, but 8 is out of its range"},
		{errorOf(mod.Call("f16", 1)), "is f16, but its Go type is int"},
		{errorOf(mod.Call("i1", 1)), "is i1, but its Go type is int"},
		{errorOf(mod.Call("add", i, nil)), "argument 2 is nil"},
		{errorOf(mod.Call("add", i, i, i)), "Go has 3 arguments"},
		{errorOf(mod.Call("signs", uint16(1), uint8(1))), "is si16, but its Go type is uint16"},
		{errorOf(mod.Call("signs", int16(1), int8(1))), "is ui8, but its Go type is int8"},
		{errorOf(mod.Call("i4", int8(8))), "argument 1 is i4, but 8 is out of its range"},
		{errorOf(mod.Call("i24", uint32(1<<24))), "16777216 is out of its range"},
		{errorOf(mod.Call("i128", int64(1))), "is i128, for which Go has no type"},
		{errorOf(mod.Call("vector", [4]float32{})), "vector<4xf32>"},
		{new(mlirjit.Binding).Do(), "did not come from Bind"},
		{errorOf(new(mlirjit.Program).Load(nil)), "did not come from Compile"},
	} {
		failsWith(t, c.err, c.want)
	}
}

func TestBindAllocatesNothing(t *testing.T) {
	mod := load(t, addSource+bufferSource, nil)
	var a, b, sum int32
	x, factor, y := view(t, []float32{1, 2, 3, 4}, 2, 2), float32(2), mlirjit.MemRef[float32]{}
	for _, call := range []*mlirjit.Binding{
		check(mod.Bind("add", &a, &b, &sum))(t),
		check(mod.Bind("scale", &x, &factor, &y))(t),
		check(mod.Bind("unranked", &x, &y))(t),
	} {
		if n := testing.AllocsPerRun(100, func() { a++; must(t, call.Do()) }); n != 0 {
			t.Errorf("Do allocates %v times", n)
		}
	}
	if sum != 101 {
		t.Errorf("sum is %d: Do did not read its variables each time", sum)
	}
}

func TestConcurrentCalls(t *testing.T) {
	for _, own := range []bool{false, true} {
		mod := load(t, addSource+bufferSource, &mlirjit.LoadOptions{OwnThread: own})
		add, scale := function[addFunc](t, mod, "add"), function[scaleFunc](t, mod, "scale")
		x := view(t, []float32{1, 2}, 1, 2)
		together(4, func(i int) {
			for n := range 300 {
				if sum, err := add(int32(i), int32(n)); err != nil || sum != int32(i+n) {
					t.Errorf("add(%d, %d) = %d, %v", i, n, sum, err)
				}
				if y, err := scale(x, float32(i)); err != nil || y.At(0, 1) != float32(2*i) {
					t.Errorf("scale by %d = %v, %v", i, y, err)
				}
			}
		})
	}
}

func TestHalfPrecisionMatchesNativeCode(t *testing.T) {
	mod := load(t, `
func.func @narrow(%x: f32) -> (f16, bf16) {
  %h = arith.truncf %x : f32 to f16
  %b = arith.truncf %x : f32 to bf16
  return %h, %b : f16, bf16
}`, nil)
	narrow := function[func(float32) (mlirjit.Float16, mlirjit.BFloat16, error)](t, mod, "narrow")
	for bits := uint32(0x2000_0000); bits <= 0x7f80_0000; bits += 0x3_8000 { // every other one is a tie
		x := math.Float32frombits(bits)
		if h, b, err := narrow(x); err != nil || h != mlirjit.NewFloat16(x) || b != mlirjit.NewBFloat16(x) {
			t.Fatalf("narrow(%v) = %v, %v, %v; Go has %v, %v", x, h, b, err, mlirjit.NewFloat16(x), mlirjit.NewBFloat16(x))
		}
	}
	if got := fmt.Sprint(mlirjit.NewBFloat16(math.Float32frombits(0x7f80_0001)), mlirjit.NewFloat16(-0.5)); got != "NaN -0.5" {
		t.Errorf("printed %s", got)
	}
}
