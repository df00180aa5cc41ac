package mlirjit_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/mlirjit/mlirjit"
)

type (
	floats    = mlirjit.MemRef[float32]
	scaleFunc = func(floats, float32) (floats, error)
)

const bufferSource = `
!any = memref<?x?xf32, strided<[?, ?], offset: ?>>
memref.global "private" constant @table : memref<3xf32> = dense<[1.0, 2.0, 3.0]>

func.func @scale(%x: tensor<?x?xf32>, %by: f32) -> tensor<?x?xf32> {
  %y = linalg.map ins(%x : tensor<?x?xf32>) outs(%x : tensor<?x?xf32>) (%v: f32, %old: f32) {
    %p = arith.mulf %v, %by : f32
    linalg.yield %p : f32
  }
  return %y : tensor<?x?xf32>
}
func.func @fill(%m: memref<2x?xf32>, %v: f32) {
  linalg.fill ins(%v : f32) outs(%m : memref<2x?xf32>)
  return
}
func.func @copy(%from: !any, %to: !any) {
  linalg.copy ins(%from : !any) outs(%to : !any)
  return
}
func.func @column(%m: memref<2xf32, strided<[3], offset: 5>>) -> f32 {
  %one = arith.constant 1 : index
  %v = memref.load %m[%one] : memref<2xf32, strided<[3], offset: 5>>
  return %v : f32
}
func.func @same(%m: !any) -> !any { return %m : !any }
func.func @swap(%a: !any, %b: !any) -> (!any, !any) { return %b, %a : !any, !any }
func.func @transposed(%m: !any) -> !any {
  %t = memref.transpose %m (i, j) -> (j, i) : !any to !any
  return %t : !any
}
func.func @global() -> memref<3xf32> {
  %g = memref.get_global @table : memref<3xf32>
  return %g : memref<3xf32>
}
func.func @constant() -> tensor<2xf32> {
  %c = arith.constant dense<[4.0, 5.0]> : tensor<2xf32>
  return %c : tensor<2xf32>
}
func.func @twice(%n: index) -> (memref<?xf32>, memref<?xf32>, memref<*xf32>) {
  %m = memref.alloc(%n) : memref<?xf32>
  %v = arith.constant 7.0 : f32
  linalg.fill ins(%v : f32) outs(%m : memref<?xf32>)
  %u = memref.cast %m : memref<?xf32> to memref<*xf32>
  return %m, %m, %u : memref<?xf32>, memref<?xf32>, memref<*xf32>
}
func.func @unranked(%m: memref<*xf32>) -> memref<*xf32> { return %m : memref<*xf32> }
func.func @unranked_tensor(%t: tensor<*xf32>) -> (index, tensor<*xf32>) {
  %rank = tensor.rank %t : tensor<*xf32>
  return %rank, %t : index, tensor<*xf32>
}
func.func @scalar(%t: tensor<f32>) -> tensor<f32> {
  %y = arith.addf %t, %t : tensor<f32>
  return %y : tensor<f32>
}`

func equal[T mlirjit.Element](t testing.TB, got mlirjit.MemRef[T], want string) {
	t.Helper()
	if got.String() != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestViewRefusesWhatDoesNotFit(t *testing.T) {
	data := make([]float32, 6)
	failsWith(t, errorOf(mlirjit.View(data, 2, 2)), "shape [2 2] has 4 elements, and its data has 6")
	failsWith(t, errorOf(mlirjit.View(data, 2, 4)), "outside the 6 elements")
	failsWith(t, errorOf(mlirjit.View(data, -2, -3)), "negative size")
	failsWith(t, errorOf(mlirjit.View(data, 1<<32, 1<<32, 6)), "too large")
	failsWith(t, errorOf(mlirjit.View([]float32(nil))), "for a vector, give its length, 0")
	failsWith(t, errorOf(mlirjit.StridedView(data, []int{2, 3}, []int{4, 1})), "outside the 6 elements")
	failsWith(t, errorOf(mlirjit.StridedView(data, []int{2, 3}, []int{1})), "has 1 strides")
	failsWith(t, errorOf(mlirjit.StridedView(data, []int{3}, []int{math.MinInt})), "too large")
}

func TestMemRefCannotBeBentAfterItsCheck(t *testing.T) {
	shape := []int{2, 1}
	m := view(t, []int8{1, 2}, shape...)
	shape[0], m.Shape()[1], m.Strides()[0] = 100, 100, 100
	equal(t, m, "[2 1]: [1 2]")
	defer func() {
		failsWith(t, fmt.Errorf("%v", recover()), "index [0 1] is out of range for shape [2 1]")
	}()
	m.At(0, 1)
}

func TestWrongBuffersFailBeforeNativeCodeRuns(t *testing.T) {
	mod := load(t, bufferSource, nil)
	fill := function[func(floats, float32) error](t, mod, "fill")
	data := make([]float32, 6)
	transposed := check(mlirjit.StridedView(data, []int{2, 3}, []int{1, 2}))(t)
	failsWith(t, fill(view(t, data, 3, 2), 1), "fill: argument 1 is memref<2x?xf32>, but it was given shape [3 2]")
	failsWith(t, fill(view(t, data, 6), 1), "shape [6]")
	failsWith(t, fill(transposed, 1), "shape [2 3] with strides [1 2]")
	failsWith(t, fill(floats{}, 1), "views nothing")
	failsWith(t, errorOf(mod.Call("column", view(t, data[:2], 2))), "strided<[3], offset: 5>", "strides [1]")
	failsWith(t, errorOf(mod.Call("fill", view(t, make([]float64, 2), 2, 1), float32(1))), "memref<2x?xf32>, but its Go type is MemRef[float64]")
	failsWith(t, errorOf(mod.Call("fill", data, float32(1))), "its Go type is []float32")
	if slices.Contains(data, 1) {
		t.Errorf("a refused call wrote %v", data)
	}

	must(t, fill(view(t, data[:4], 2, 2), 9))
	must(t, fill(view(t, []float32(nil), 2, 0), 9))
	equal(t, view(t, data, 6), "[6]: [9 9 9 9 0 0]")
	if got := check(mod.Call("column", check(mlirjit.StridedView([]float32{1, 2, 3, 4}, []int{2}, []int{3}))(t)))(t); got[0] != float32(4) {
		t.Errorf("column = %v", got)
	}
}

func TestResultsOfEveryOrigin(t *testing.T) {
	// Both with the pass that makes every result a fresh buffer, and with a user's pipeline that lacks it.
	for _, pipeline := range []string{"", `builtin.module(convert-elementwise-to-linalg,
		one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},
		convert-linalg-to-loops,convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts)`} {
		prog := check(mlirjit.Compile(t.Context(), []byte(bufferSource), &mlirjit.CompileOptions{Pipeline: pipeline}))(t)
		mod := check(prog.Load(nil))(t)
		data := []float32{1, 2, 3, 4, 5, 6}
		x := view(t, data, 2, 3)
		var got []any
		for _, call := range [][]any{
			{"scale", x, float32(2)}, {"same", x}, {"transposed", x}, {"global"}, {"constant"}, {"twice", 2}, {"twice", 0},
			{"unranked", x}, {"unranked_tensor", x}, {"scalar", view(t, []float32{4})},
		} {
			got = append(got, check(mod.Call(call[0].(string), call[1:]...))(t)...)
		}
		must(t, mod.Close())
		clear(data)
		const want = "[[2 3]: [2 4 6 8 10 12] [2 3]: [1 2 3 4 5 6] [3 2]: [1 4 2 5 3 6] [3]: [1 2 3] [2]: [4 5] [2]: [7 7] [2]: [7 7] [2]: [7 7] " +
			"[0]: [] [0]: [] [0]: [] [2 3]: [1 2 3 4 5 6] 2 [2 3]: [1 2 3 4 5 6] []: [8]]"
		if fmt.Sprint(got) != want {
			t.Errorf("pipeline %q:\n got %v\nwant %s", pipeline, got, want)
		}
	}
}

// strided draws a matrix whose elements are distinct and do not overlap, in any order and direction.
func strided(t *rapid.T, rows, columns int) floats {
	inner, gap := rapid.IntRange(1, 3).Draw(t, "inner"), rapid.IntRange(0, 2).Draw(t, "gap")
	strides := []int{inner*columns + gap, inner}
	if rapid.Bool().Draw(t, "transposed") {
		strides = []int{inner, inner*rows + gap}
	}
	for i := range strides {
		strides[i] *= rapid.SampledFrom([]int{1, 1, -1}).Draw(t, "direction")
	}
	data := make([]float32, 100)
	for i := range data {
		data[i] = float32(i + 1)
	}
	m, err := mlirjit.StridedView(data[rapid.IntRange(0, 3).Draw(t, "offset"):], []int{rows, columns}, strides)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestStridedViews(t *testing.T) {
	mod := load(t, bufferSource, nil)
	scale := function[scaleFunc](t, mod, "scale")
	copyTo := function[func(from, to floats) error](t, mod, "copy")
	transposed := function[func(floats) (floats, error)](t, mod, "transposed")
	unranked := function[func(floats) (floats, error)](t, mod, "unranked")
	rapid.Check(t, func(r *rapid.T) {
		rows, columns := rapid.IntRange(0, 4).Draw(r, "rows"), rapid.IntRange(0, 4).Draw(r, "columns")
		x, to := strided(r, rows, columns), strided(r, rows, columns)
		before := slices.Clone(x.Data())
		scaled, flipped, same := check(scale(x, 2))(t), check(transposed(x))(t), check(unranked(x))(t)
		must(t, copyTo(x, to))
		if !slices.Equal(before, x.Data()) {
			r.Fatalf("the tensor argument was written to: %v", x)
		}
		for i := range rows {
			for j := range columns {
				if v := x.At(i, j); scaled.Data()[i*columns+j] != 2*v || flipped.Data()[j*rows+i] != v || same.At(i, j) != v || to.At(i, j) != v {
					r.Fatalf("%v: scaled %v, transposed %v, unranked %v, copied %v", x, scaled, flipped, same, to)
				}
			}
		}
	})
}

func TestBindWritesIntoItsResults(t *testing.T) {
	mod := load(t, bufferSource, nil)
	out := make([]float32, 4)
	x, by, y := view(t, []float32{1, 2, 3, 4}, 2, 2), float32(10), view(t, out, 2, 2)
	scale := check(mod.Bind("scale", &x, &by, &y))(t)
	must(t, scale.Do())
	equal(t, view(t, out, 4), "[4]: [10 20 30 40]")

	// A result that is a view of where it, or another, goes.
	must(t, check(mod.Bind("transposed", &x, &x))(t).Do())
	must(t, check(mod.Bind("swap", &x, &y, &x, &y))(t).Do())
	equal(t, x, "[2 2]: [10 20 30 40]")
	equal(t, y, "[2 2]: [1 3 2 4]")

	x = view(t, []float32{5}, 1, 1)
	must(t, scale.Do())
	equal(t, y, "[1 1]: [50]")
	equal(t, view(t, out, 4), "[4]: [1 3 2 4]")
}

func doubled[T mlirjit.Element](t *testing.T, mod *mlirjit.Module, name string, data []T, want string) {
	t.Helper()
	x := view(t, data, len(data))
	results := check(mod.Call(name, x, x))(t)
	if got := fmt.Sprint(x, " ", results[0].(mlirjit.MemRef[T])); got != want+" "+want {
		t.Errorf("%s: got %s, want %s twice", name, got, want)
	}
}

func TestElementTypes(t *testing.T) {
	var source string
	for name, op := range map[string][2]string{
		"i1": {"i1", "arith.xori"}, "i4": {"i4", "arith.addi"}, "i24": {"i24", "arith.addi"}, "i16": {"i16", "arith.addi"},
		"index": {"index", "arith.addi"}, "f16": {"f16", "arith.addf"}, "bf16": {"bf16", "arith.addf"},
		"c32": {"complex<f32>", "complex.add"}, "c64": {"complex<f64>", "complex.add"},
	} {
		source += fmt.Sprintf(`
func.func @%s(%%in: memref<?x%[2]s>, %%out: memref<?x%[2]s>) -> memref<?x%[2]s> {
  linalg.map ins(%%in : memref<?x%[2]s>) outs(%%out : memref<?x%[2]s>) (%%v: %[2]s, %%old: %[2]s) {
    %%sum = %[3]s %%v, %%v : %[2]s
    linalg.yield %%sum : %[2]s
  }
  return %%out : memref<?x%[2]s>
}`, name, op[0], op[1])
	}
	mod := load(t, source, nil)
	for name, run := range map[string]func(string){
		"i1":    func(name string) { doubled(t, mod, name, []bool{true, false}, "[2]: [false false]") },
		"i16":   func(name string) { doubled(t, mod, name, []int16{-300, 4}, "[2]: [-600 8]") },
		"index": func(name string) { doubled(t, mod, name, []int{-1 << 40}, "[1]: [-2199023255552]") },
		"f16":   func(name string) { doubled(t, mod, name, []mlirjit.Float16{mlirjit.NewFloat16(1.5)}, "[1]: [3]") },
		"bf16":  func(name string) { doubled(t, mod, name, []mlirjit.BFloat16{mlirjit.NewBFloat16(-2)}, "[1]: [-4]") },
		"c32":   func(name string) { doubled(t, mod, name, []complex64{1 + 2i, 3i}, "[2]: [(2+4i) (0+6i)]") },
		"c64":   func(name string) { doubled(t, mod, name, []complex128{1 + 2i, 3i}, "[2]: [(2+4i) (0+6i)]") },
	} {
		run(name)
	}
	// Narrow integers go through a copy, so the two arguments are distinct.
	out := view(t, make([]int8, 3), 3)
	equal(t, check(mod.Call("i4", view(t, []int8{-1, 3, 5}, 3), out))(t)[0].(mlirjit.MemRef[int8]), "[3]: [-2 6 -6]")
	equal(t, out, "[3]: [-2 6 -6]")
	wide := view(t, []int32{-1, 1 << 22}, 2)
	equal(t, check(mod.Call("i24", wide, view(t, []int32{-1, -1}, 2)))(t)[0].(mlirjit.MemRef[int32]), "[2]: [-2 -8388608]")
}

// heapGrowth returns how many more bytes C's heap holds after body has run many times.
func heapGrowth(t *testing.T, body func()) int64 {
	t.Helper()
	probe := load(t, `
func.func private @heap_in_use() -> i64
func.func @used() -> i64 {
  %n = call @heap_in_use() : () -> i64
  return %n : i64
}`, listing(library(t, `#include <malloc.h>
long heap_in_use(void) { struct mallinfo2 m = mallinfo2(); return m.uordblks + m.hblkhd; }`)))
	used := function[func() (int64, error)](t, probe, "used")
	body()
	before := check(used())(t)
	for range leakRounds {
		body()
	}
	return check(used())(t) - before
}

// A leak of malloc's smallest block, 32 bytes, in each round is well above the noise of a new thread's arena.
const leakRounds, leakLimit = 4000, 32 << 10

func TestResultsDoNotLeak(t *testing.T) {
	mod := load(t, bufferSource, nil)
	x := view(t, []float32{1, 2}, 1, 2)
	if grown := heapGrowth(t, func() {
		for _, call := range [][]any{{"scale", x, float32(2)}, {"same", x}, {"global"}, {"constant"}, {"twice", 5}, {"unranked", x}} {
			check(mod.Call(call[0].(string), call[1:]...))(t)
		}
	}); grown > leakLimit {
		t.Errorf("the heap grew by %d bytes", grown)
	}
}

func TestModuleThatFreesItsArgument(t *testing.T) {
	mod := load(t, `
func.func @consume(%m: memref<2xf32>) {
  memref.dealloc %m : memref<2xf32>
  return
}`, nil)
	x := view(t, []float32{1, 2}, 2)
	check(mod.Call("consume", x))(t)
	equal(t, x, "[2]: [1 2]")
}
