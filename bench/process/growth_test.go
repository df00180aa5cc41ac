package process

import (
	"bufio"
	"fmt"
	"io"
	"math/bits"
	"os"
	"path/filepath"
	"testing"
)

// BenchmarkGrowth runs a job and one ten times its size. A growth of 10 or less means that the cost grows no faster
// than the job.
func BenchmarkGrowth(b *testing.B) {
	b.Run("functions=500", func(b *testing.B) { growth(b, 500, manyFunctions) })
	b.Run("constant=4MiB", func(b *testing.B) { growth(b, 1<<20, largeConstant) })
}

// A generator writes a program of some size, and returns the number that it prints.
type generator func(w io.Writer, size int) int64

func growth(b *testing.B, size int, generate generator) {
	type job struct {
		pipeline
		want             int64
		cold, warm, peak []float64
	}
	var jobs []*job
	for _, size := range []int{size, 10 * size} {
		file, err := os.Create(filepath.Join(b.TempDir(), "main.mlir"))
		must(b, err)
		w := bufio.NewWriter(file)
		want := generate(w, size)
		must(b, w.Flush())
		must(b, file.Close())
		jobs = append(jobs, &job{pipeline: pipeline{commands: [][]string{{"mlirjit", "run", file.Name()}}}, want: want})
	}
	for b.Loop() {
		for _, j := range jobs {
			cold, warm := j.coldAndWarm(b)
			if want := fmt.Sprintln(j.want); cold.output != want || warm.output != want {
				b.Fatalf("printed %q and then %q, want %q", cold.output, warm.output, want)
			}
			j.cold = append(j.cold, milliseconds(cold.time))
			j.warm = append(j.warm, milliseconds(warm.time))
			j.peak = append(j.peak, float64(cold.peak)/1e6)
		}
	}
	b.ReportMetric(0, "ns/op")
	compare := func(name, unit string, base, tenfold []float64) {
		b.ReportMetric(median(base), name+"-"+unit)
		b.ReportMetric(median(tenfold)/median(base), name+"-growth")
	}
	compare("cold", "ms", jobs[0].cold, jobs[1].cold)
	compare("warm", "ms", jobs[0].warm, jobs[1].warm)
	compare("peak", "MB", jobs[0].peak, jobs[1].peak)
}

// manyFunctions writes public functions with a loop each, of which main calls the last.
func manyFunctions(w io.Writer, count int) int64 {
	for i := range count {
		fmt.Fprintf(w, `func.func @f%d(%%n: index) -> i64 {
  %%c0 = arith.constant 0 : index
  %%c1 = arith.constant 1 : index
  %%first = arith.constant %[1]d : i64
  %%sum = scf.for %%i = %%c0 to %%n step %%c1 iter_args(%%partial = %%first) -> i64 {
    %%term = arith.index_cast %%i : index to i64
    %%next = arith.addi %%partial, %%term : i64
    scf.yield %%next : i64
  }
  return %%sum : i64
}
`, i)
	}
	fmt.Fprintf(w, `func.func @main() -> i64 {
  %%n = arith.constant 10 : index
  %%sum = call @f%d(%%n) : (index) -> i64
  return %%sum : i64
}
`, count-1)
	return int64(count-1) + 45
}

// largeConstant writes a tensor of i32 in hexadecimal, as exporters write weights, and adds up its elements.
func largeConstant(w io.Writer, count int) (sum int64) {
	fmt.Fprint(w, "func.func @main() -> i64 {\n  %weights = arith.constant dense<\"0x")
	for i := range count {
		element := uint32(i) * 2654435761
		fmt.Fprintf(w, "%08X", bits.ReverseBytes32(element))
		sum += int64(element)
	}
	fmt.Fprintf(w, `"> : tensor<%dxi32>
  %%c0 = arith.constant 0 : index
  %%c1 = arith.constant 1 : index
  %%count = arith.constant %[1]d : index
  %%zero = arith.constant 0 : i64
  %%sum = scf.for %%i = %%c0 to %%count step %%c1 iter_args(%%partial = %%zero) -> i64 {
    %%element = tensor.extract %%weights[%%i] : tensor<%[1]dxi32>
    %%term = arith.extui %%element : i32 to i64
    %%next = arith.addi %%partial, %%term : i64
    scf.yield %%next : i64
  }
  return %%sum : i64
}
`, count)
	return sum
}
