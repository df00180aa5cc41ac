package gpu

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/mlirjit/mlirjit"
	"github.com/mlirjit/mlirjit/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func function[F any](b *testing.B, name string) F {
	source, err := os.ReadFile("testdata/kernels.mlir")
	if err != nil {
		b.Fatal(err)
	}
	program, err := mlirjit.Compile(b.Context(), source, nil)
	if err != nil {
		b.Fatal(err)
	}
	module, err := program.Load(nil)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = module.Close() })
	f, err := mlirjit.Func[F](module, name)
	if err != nil {
		b.Fatal(err)
	}
	return f
}

// race runs ours and the peer in turn, and returns the nanoseconds of the quickest run of each.
func race(b *testing.B, ours, peer func() error) (float64, float64) {
	best := [2]time.Duration{time.Hour, time.Hour}
	for b.Loop() {
		for i, run := range []func() error{ours, peer} {
			start := time.Now()
			if err := run(); err != nil {
				b.Fatal(err)
			}
			best[i] = min(best[i], time.Since(start))
		}
	}
	b.ReportMetric(float64(best[0]), "ns/op")
	return float64(best[0]), float64(best[1])
}

// BenchmarkAdd reports the time of a vector add as a multiple of scf.parallel's, in the caches and beyond them.
func BenchmarkAdd(b *testing.B) {
	type add = func(a, b, c mlirjit.MemRef[float32]) error
	kernel, loop := function[add](b, "add"), function[add](b, "add_loop")
	for _, size := range []int{1<<18 - 1, 1<<24 - 1} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			var vectors [4]mlirjit.MemRef[float32]
			for v := range vectors {
				data := make([]float32, size)
				for i := range data {
					data[i] = float32(v * (i % 1000))
				}
				vectors[v], _ = mlirjit.View(data, size)
			}
			x, y := vectors[1], vectors[2]
			ours, peer := race(b, func() error { return kernel(x, y, vectors[0]) }, func() error { return loop(x, y, vectors[3]) })
			for i, sum := range vectors[0].Data() {
				if sum != float32(3*(i%1000)) {
					b.Fatalf("element %d is %v", i, sum)
				}
			}
			b.ReportMetric(ours/peer, "x-scf.parallel")
		})
	}
}

// BenchmarkBarrier reports what a barrier costs one thread, as a multiple of an empty cgo call.
func BenchmarkBarrier(b *testing.B) {
	barriers := function[func(threads, turns int) error](b, "barriers")
	const waits = 1 << 17
	for _, threads := range []int{32, 256, 1024} {
		b.Run(fmt.Sprint(threads), func(b *testing.B) {
			ours, peer := race(b, func() error { return barriers(threads, waits/threads) }, func() error {
				for range waits {
					emptyCgoCall()
				}
				return nil
			})
			b.ReportMetric(ours/waits, "ns/barrier")
			b.ReportMetric(ours/peer, "x-cgo")
		})
	}
}
