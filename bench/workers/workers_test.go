package workers

import (
	"bytes"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mlirjit/mlirjit/internal/testenv"
)

const (
	bin = testenv.LLVM + "/bin/"
	lib = testenv.LLVM + "/lib/"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func BenchmarkAsyncTasks(b *testing.B) {
	lowered := pipe(b, "", bin+"mlir-opt", "testdata/tasks.mlir",
		"-async-to-async-runtime", "-async-runtime-ref-counting", "-async-runtime-ref-counting-opt", "-convert-async-to-llvm",
		"-convert-scf-to-cf", "-convert-to-llvm", "-reconcile-unrealized-casts")
	flags := []string{"-O2", "-entry-point-result=void", "-shared-libs=" + lib + "libmlir_c_runner_utils.so," + lib + "libmlir_async_runtime.so"}
	compare(b,
		func() string { return pipe(b, lowered, "mlirjit-runner", flags...) },
		func() string { return pipe(b, lowered, bin+"mlir-runner", flags...) })
}

func BenchmarkParallelRegions(b *testing.B) {
	if runtime.GOMAXPROCS(0) < 2 {
		b.Skip("two threads cannot meet on one core")
	}
	runner := func(flags ...string) func() string {
		ir := pipe(b, "", bin+"clang", append(flags, "-O2", "-fPIC", "-S", "-emit-llvm", "-o", "-", "testdata/regions.c")...)
		module := pipe(b, ir, bin+"mlir-translate", "--import-llvm")
		return func() string { return pipe(b, module, "mlirjit", "run", "-e", "run", "-") }
	}
	compare(b, runner(), runner("-fopenmp"))
}

// compare takes turns between two programs that print a time, and reports the medians.
func compare(b *testing.B, ours, peer func() string) {
	var times [2][]float64
	for b.Loop() {
		for i, run := range []func() string{ours, peer} {
			nanoseconds, err := strconv.ParseFloat(strings.TrimSpace(run()), 64)
			if err != nil {
				b.Fatal(err)
			}
			times[i] = append(times[i], nanoseconds)
		}
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(times[i]))[len(times[i])/2] }
	b.ReportMetric(median(0), "ns/op")
	b.ReportMetric(median(1), "peer-ns/op")
	b.ReportMetric(median(1)/median(0), "speedup")
}

func pipe(b *testing.B, input, name string, args ...string) string {
	b.Helper()
	var output bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &output, os.Stderr
	if err := cmd.Run(); err != nil {
		b.Fatalf("%s: %v", cmd, err)
	}
	return output.String()
}
