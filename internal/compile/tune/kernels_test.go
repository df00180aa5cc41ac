package tune_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mlirjit/mlirjit"
)

// A family is the arguments of drawProblem.
type family struct {
	pattern string
	largest []int
}

func draw(t *rapid.T, families ...family) *problem {
	f := rapid.SampledFrom(families).Draw(t, "family")
	return drawProblem(t, f.pattern, f.largest...)
}

func floatProduct[T float32 | float64]() formula[T, T] {
	return formula[T, T]{"%p = arith.mulf %x, %y : IN\n%w = arith.addf %z, %p : OUT", func(x, y, z T) T {
		return z + T(x*y) //nolint:unconvert // forbids Go to fuse the two
	}}
}

func checkSumOfProducts(t *rapid.T, p *problem) {
	switch rapid.IntRange(0, 2).Draw(t, "type") {
	case 0:
		check(t, p, floatProduct[float32]())
	case 1:
		check(t, p, floatProduct[float64]())
	default:
		check(t, p, formula[int8, int32]{
			"%u = arith.extsi %x : IN to OUT\n%v = arith.extui %y : IN to OUT\n%p = arith.muli %u, %v : OUT\n%w = arith.addi %p, %z : OUT",
			func(x, y int8, z int32) int32 { return z + int32(x)*int32(uint8(y)) },
		})
	}
}

func TestContractions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkSumOfProducts(t, draw(t,
			family{"i k; k j; i j", []int{150, 150, 150}},
			family{"i k; k j; i j", []int{30, 700, 1200}},
			family{"k i; k j; i j", []int{120, 200, 600}},
			family{"i k; j k; i j", []int{50, 300, 700}},
			family{"k i; j k; j i", []int{100, 100, 200}},
			family{"b i k; b k j; b i j", []int{5, 40, 90, 70}},
			family{"b i k; b k j; i j", []int{5, 40, 90, 70}},
			family{"i k; k; i", []int{300, 900}},
			family{"k; k j; j", []int{700, 900}},
			family{"k; k; ", []int{600_000}},
		))
	})
}

func TestConvolutions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkSumOfProducts(t, draw(t,
			family{"a b+r c+s t; r s t f; a b c f", []int{2, 14, 14, 80, 3, 3, 70}},
			family{"a 2b+r 2c+2s t; r s t f; a b c f", []int{2, 12, 12, 40, 4, 3, 9}},
			family{"a q c+r d+s; b q r s; a b c d", []int{2, 30, 20, 40, 70, 3, 3}},
			family{"a q 2c+r 2d+s; b q r s; a b c d", []int{2, 30, 20, 20, 10, 3, 3}},
			family{"a b+r c+s t; f r s t; a b c f", []int{2, 10, 10, 80, 3, 3, 30}},
			family{"a b+r 2c+s d; r s d; a b c d", []int{2, 20, 20, 100, 3, 3}},
			family{"a b c+r 2d+s; b r s; a b c d", []int{2, 10, 20, 100, 3, 3}},
			family{"i+r j+s; r s; i j", []int{90, 200, 5, 5}},
		))
	})
}

func TestReductionsAndPooling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		check(t, draw(t,
			family{"i j; j; i", []int{200, 500}},
			family{"i j; i; j", []int{200, 500}},
			family{"i j; i j; ", []int{700, 700}},
			family{"i j k; k; j", []int{20, 30, 100}},
			family{"a 2b+r 2c+s d; r s; a b c d", []int{2, 20, 20, 80, 3, 3}},
			family{"a b c+r d+s; r s; a b c d", []int{2, 9, 20, 80, 3, 3}},
		), rapid.SampledFrom([]formula[float32, float32]{
			{"%w = arith.addf %z, %x : OUT", func(x, _, z float32) float32 { return z + x }},
			{"%w = arith.maximumf %x, %z : OUT", func(x, _, z float32) float32 { return max(x, z) }},
			{"%d = arith.subf %x, %y : IN\n%w = arith.minimumf %z, %d : OUT", func(x, y, z float32) float32 { return min(x-y, z) }},
			{"%w = arith.subf %x, %z : OUT", func(x, _, z float32) float32 { return x - z }},
			{"%p = arith.cmpf ogt, %z, %x : IN\n%w = arith.select %p, %z, %x : OUT", func(x, _, z float32) float32 {
				if z > x {
					return z
				}
				return x
			}},
		}).Draw(t, "formula"))
	})
}

func TestElementwise(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := draw(t,
			family{"i; i; i", []int{200_000}},
			family{"i j; j; i j", []int{300, 300}},
			family{"j i; i; i j", []int{300, 300}},
			family{"k i j; ; i j k", []int{40, 40, 70}},
			family{"2i 3j; i j; j i", []int{200, 200}},
		)
		if rapid.Bool().Draw(t, "integers") {
			check(t, p, formula[int8, int32]{
				"%one = arith.constant 1 : IN\n%odd = arith.ori %y, %one : IN\n%u = arith.extsi %x : IN to OUT\n" +
					"%v = arith.extsi %odd : IN to OUT\n%w = arith.divsi %u, %v : OUT",
				func(x, y int8, _ int32) int32 { return int32(x) / int32(y|1) },
			})
			return
		}
		check(t, p, formula[float32, float64]{
			"%q = arith.divf %x, %y : IN\n%e = arith.extf %q : IN to OUT\n%p = arith.mulf %e, %z : OUT\n%w = arith.addf %p, %z : OUT",
			func(x, y float32, z float64) float64 { return float64(float64(x/y)*z) + z },
		})
	})
}

// LLVM has special instructions for a sum over one vector of bytes, and each length here ends in one.
func TestDotProductsOfBytes(t *testing.T) {
	x, y := make([]int8, 1<<17), make([]int8, 1<<17)
	for i := range x {
		x[i], y[i] = int8(rand.Int()), int8(rand.Int())
	}
	for _, n := range []int{1024 + 16, 1024 + 8, 1<<16 + 63, 1<<16 + 64} {
		for _, signedness := range []string{"si", "ui"} {
			program := compile(t, strings.NewReplacer("SIGN", signedness, "BYTES", fmt.Sprintf("memref<%dxi8>", n)).Replace(`
#each = affine_map<(i) -> (i)>
func.func @f(%a: BYTES, %b: BYTES, %sum: memref<i32>) {
  linalg.generic {indexing_maps = [#each, #each, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%a, %b : BYTES, BYTES) outs(%sum : memref<i32>) {
  ^body(%x: i8, %y: i8, %z: i32):
    %u = arith.extsi %x : i8 to i32
    %v = arith.extSIGN %y : i8 to i32
    %p = arith.muli %u, %v : i32
    %w = arith.addi %z, %p : i32
    linalg.yield %w : i32
  }
  return
}`), mlirjit.CompileOptions{})
			got, want := []int32{0}, []int32{0}
			for i := range n {
				want[0] += int32(x[i]) * map[string]int32{"si": int32(y[i]), "ui": int32(uint8(y[i]))}[signedness]
			}
			call(t, program, 2, "f", view(t, x[:n], n), view(t, y[:n], n), view(t, got))
			expectSame(t, got, want, fmt.Sprint(n, " bytes, ext", signedness))
		}
	}
}

func TestOutputsTooLargeForTheCaches(t *testing.T) {
	program := compile(t, `
func.func @f(%x: memref<?xf32>, %y: memref<?xf32>) {
  linalg.negf ins(%x : memref<?xf32>) outs(%y : memref<?xf32>)
  return
}`, mlirjit.CompileOptions{})
	const n = 7<<20 + 5
	x, want, room := make([]float32, n), make([]float32, n), make([]float32, n+4)
	for i := range x {
		x[i], want[i] = float32(i), -float32(i)
	}
	for _, misalignment := range []int{0, 1, 4} {
		got := room[misalignment:][:n]
		call(t, program, 2, "f", view(t, x, n), view(t, got, n))
		expectSame(t, got, want, fmt.Sprint("from element ", misalignment))
	}
}

func TestOverlappingOperandsGiveThePlainLoopsResult(t *testing.T) {
	const n = 48
	source := strings.ReplaceAll(`
func.func @add(%a: T, %b: T, %c: T) {
  linalg.add ins(%a, %b : T, T) outs(%c : T)
  return
}
func.func @transpose(%a: T, %b: T, %c: T) {
  linalg.transpose ins(%a : T) outs(%c : T) permutation = [1, 0]
  return
}
func.func @matmul(%a: T, %b: T, %c: T) {
  %one = arith.constant 1 : i32
  linalg.fill ins(%one : i32) outs(%c : T)
  linalg.matmul ins(%a, %b : T, T) outs(%c : T)
  return
}`, "T", "memref<?x?xi32>")
	tuned, plain := compile(t, source, mlirjit.CompileOptions{}), compile(t, source, mlirjit.CompileOptions{OptLevel: mlirjit.O0})
	for _, name := range []string{"add", "transpose", "matmul"} {
		for _, shift := range []int{0, 1, -1, 17, n*n - 1, 1 - n*n, n * n} {
			want := make([]int32, 3*n*n)
			for i := range want {
				want[i] = rand.Int32()
			}
			got := slices.Clone(want)
			for program, memory := range map[*mlirjit.Program][]int32{tuned: got, plain: want} {
				in, out := view(t, memory[n*n:][:n*n], n, n), view(t, memory[n*n+shift:][:n*n], n, n)
				call(t, program, 2, name, in, in, out)
			}
			expectSame(t, got, want, fmt.Sprint(name, " shifted by ", shift))
		}
	}
}

func TestAFillReachesAnInputThatIsTheOutput(t *testing.T) {
	program := compile(t, `
func.func @f(%column: memref<?x1xf32>, %sums: memref<?xf32>) {
  %one = arith.constant 1.0 : f32
  linalg.fill ins(%one : f32) outs(%sums : memref<?xf32>)
  linalg.reduce {arith.addf} ins(%column : memref<?x1xf32>) outs(%sums : memref<?xf32>) dimensions = [1]
  return
}`, mlirjit.CompileOptions{})
	got := slices.Repeat([]float32{7}, 100)
	call(t, program, 1, "f", view(t, got, 100, 1), view(t, got, 100))
	expectSame(t, got, slices.Repeat([]float32{2}, 100), "the fill and then its own value")
}

func TestSumsHaveTheSameBitsOnAnyNumberOfThreads(t *testing.T) {
	program := compile(t, `
func.func @f(%x: tensor<?xf32>, %a: tensor<?x?xf32>, %sum: tensor<f32>) -> (tensor<f32>, tensor<?x?xf32>) {
  %dot = linalg.dot ins(%x, %x : tensor<?xf32>, tensor<?xf32>) outs(%sum : tensor<f32>) -> tensor<f32>
  %c = linalg.matmul ins(%a, %a : tensor<?x?xf32>, tensor<?x?xf32>) outs(%a : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %dot, %c : tensor<f32>, tensor<?x?xf32>
}`, mlirjit.CompileOptions{})
	data := make([]float32, 700*700)
	for i := range data {
		data[i] = rand.Float32()
	}
	args := []any{view(t, data, len(data)), view(t, data, 700, 700), view(t, []float32{0})}
	want := call(t, program, 1, "f", args...)
	for _, threads := range []int{2, 2, 5} {
		for i, got := range call(t, program, threads, "f", args...) {
			expectSame(t, got.(mlirjit.MemRef[float32]).Data(), want[i].(mlirjit.MemRef[float32]).Data(), fmt.Sprint(threads, " threads"))
		}
	}
}

func TestIdleLanesDivideNoIntegers(t *testing.T) {
	program := compile(t, `
func.func @f(%x: memref<?xi32>, %y: memref<?xi32>) {
  linalg.div ins(%x, %x : memref<?xi32>, memref<?xi32>) outs(%y : memref<?xi32>)
  linalg.div ins(%x, %y : memref<?xi32>, memref<?xi32>) outs(%y : memref<?xi32>)
  return
}`, mlirjit.CompileOptions{})
	want, got := slices.Repeat([]int32{7}, 23), make([]int32, 23)
	call(t, program, 1, "f", view(t, want, 23), view(t, got, 23))
	expectSame(t, got, want, "x / (x / x)")
}

func TestARowOfIndicesEndsInAPartialVector(t *testing.T) {
	program := compile(t, `
func.func @f(%x: memref<?xindex>, %y: memref<?xindex>) {
  linalg.map {arith.addi} ins(%x, %y : memref<?xindex>, memref<?xindex>) outs(%y : memref<?xindex>)
  return
}`, mlirjit.CompileOptions{})
	got := slices.Repeat([]int64{1 << 40}, 23)
	call(t, program, 1, "f", view(t, slices.Repeat([]int64{-7}, 23), 23), view(t, got, 23))
	expectSame(t, got, slices.Repeat([]int64{1<<40 - 7}, 23), "x + y")
}
