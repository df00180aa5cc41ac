package call

import (
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/mlirjit/mlirjit"
	"github.com/mlirjit/mlirjit/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// addSource is in the llvm dialect, which is all that MLIR's engine takes.
const addSource = `
llvm.func @add(%a: i32, %b: i32) -> i32 {
  %sum = llvm.add %a, %b : i32
  llvm.return %sum : i32
}`

const kernels = addSource + `
func.func @double(%x: tensor<16xf32>) -> tensor<16xf32> {
  %y = arith.addf %x, %x : tensor<16xf32>
  return %y : tensor<16xf32>
}
func.func private @in_go(i32) -> i32
func.func @ask(%x: i32) -> i32 {
  %y = call @in_go(%x) : (i32) -> i32
  return %y : i32
}`

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func load(b *testing.B, ownThread bool) *mlirjit.Module {
	mod := must(must(mlirjit.Compile(b.Context(), []byte(kernels), nil)).Load(&mlirjit.LoadOptions{
		Funcs: map[string]any{"in_go": func(x int32) int32 { return x }}, OwnThread: ownThread,
	}))
	b.Cleanup(func() { check(mod.Close()) })
	return mod
}

// nanoseconds times count calls of step.
func nanoseconds(count int, step func()) float64 {
	start := time.Now()
	for range count {
		step()
	}
	return float64(time.Since(start)) / float64(count)
}

func bindAdd(mod *mlirjit.Module) func() {
	// A line of its own in the processor's cache, as the variables of a real caller have.
	v := new([32]int32)
	call := must(mod.Bind("add", &v[0], &v[1], &v[2]))
	return func() { check(call.Do()) }
}

func funcAdd(mod *mlirjit.Module) func() {
	add := must(mlirjit.Func[func(a, b int32) (int32, error)](mod, "add"))
	return func() { must(add(2, 3)) }
}

// BenchmarkCall reports each form of call as a multiple of an empty cgo call.
func BenchmarkCall(b *testing.B) {
	type vector = mlirjit.MemRef[float32]
	mod := load(b, false)
	x, y, n := must(mlirjit.View(make([]float32, 16), 16)), vector{}, int32(0)
	double := must(mlirjit.Func[func(vector) (vector, error)](mod, "double"))
	bound, ask := must(mod.Bind("double", &x, &y)), must(mod.Bind("ask", &n, &n))
	for _, form := range []struct {
		name string
		step func()
	}{
		{"cgo", emptyCgoCall},
		{"Bind", bindAdd(mod)},
		{"Func", funcAdd(mod)},
		{"Call", func() { must(mod.Call("add", n, n)) }},
		{"Bind,buffers", func() { check(bound.Do()) }},
		{"Func,buffers", func() { must(double(x)) }},
		{"Bind,host", func() { check(ask.Do()) }},
		{"Bind,OwnThread", bindAdd(load(b, true))},
	} {
		b.Run(form.name, func(b *testing.B) {
			// The two take turns, so that both see the same clock rate and the same neighbours.
			var ours, floor float64
			for b.Loop() {
				ours += nanoseconds(2000, form.step)
				floor += nanoseconds(2000, emptyCgoCall)
			}
			b.ReportMetric(ours/float64(b.N), "ns/op")
			b.ReportMetric(ours/floor, "x-cgo")
			b.ReportMetric(testing.AllocsPerRun(1000, form.step), "allocs/call")
		})
	}
}

// BenchmarkCores reports how many more calls one module takes from every core than from one.
func BenchmarkCores(b *testing.B) {
	mod := load(b, false)
	for name, newStep := range map[string]func(*mlirjit.Module) func(){
		"cgo":  func(*mlirjit.Module) func() { return emptyCgoCall },
		"Bind": bindAdd,
		"Func": funcAdd,
	} {
		b.Run(name, func(b *testing.B) {
			onCores := func(cores int) float64 {
				return nanoseconds(1, func() {
					var group sync.WaitGroup
					for range cores {
						step := newStep(mod)
						group.Go(func() { nanoseconds(b.N, step) })
					}
					group.Wait()
				}) / float64(cores)
			}
			cores := runtime.GOMAXPROCS(0)
			one, all := onCores(1), onCores(cores)
			b.ReportMetric(all/float64(b.N), "ns/op")
			b.ReportMetric(one/all, "x-one-core")
		})
	}
}
