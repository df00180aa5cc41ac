package call

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"

	"github.com/mlirjit/mlirjit"
	"github.com/mlirjit/mlirjit/internal/testenv"
)

func loadAndCall(prog *mlirjit.Program) *mlirjit.Module {
	mod := must(prog.Load(nil))
	if sum := must(mod.Call("add", int32(2), int32(3))); sum[0] != int32(5) {
		panic(sum)
	}
	return mod
}

// BenchmarkLoadCallClose reports how many times faster a module's life is than in MLIR's engine, which must compile.
func BenchmarkLoadCallClose(b *testing.B) {
	engine, lib := filepath.Join(b.TempDir(), "engine"), testenv.LLVM+"/lib"
	cc := exec.Command("cc", "-O2", "-o", engine, "testdata/engine.c", "-I"+testenv.LLVM+"/include", "-L"+lib, "-Wl,-rpath,"+lib,
		"-lMLIRCAPIExecutionEngine", "-lMLIRCAPIRegisterEverything", "-lMLIRCAPIIR", "-lMLIRExecutionEngine",
		"-lMLIRExecutionEngineUtils", "-lMLIR", "-lLLVM", "-lstdc++")
	cc.Stderr = os.Stderr
	check(cc.Run())
	theirs := must(strconv.ParseFloat(strings.TrimSpace(string(must(exec.Command(engine, addSource, "100").Output()))), 64))

	prog := must(mlirjit.Compile(b.Context(), []byte(addSource), nil))
	for b.Loop() {
		check(loadAndCall(prog).Close())
	}
	b.ReportMetric(theirs, "mlir-ns/op")
	b.ReportMetric(theirs*float64(b.N)/float64(b.Elapsed()), "x-faster")
}

// BenchmarkLiveModules loads many modules, keeps them all, and closes them oldest first. The figures are per module, so
// they stay level if the cost grows as the job does.
func BenchmarkLiveModules(b *testing.B) {
	prog := must(mlirjit.Compile(b.Context(), []byte(addSource), nil))
	for _, count := range []int{1000, 10_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			var loading, closing, memory float64
			for b.Loop() {
				var live []*mlirjit.Module
				before := resident()
				loading += nanoseconds(count, func() { live = append(live, loadAndCall(prog)) })
				memory += (resident() - before) / float64(count)
				closing += nanoseconds(count, func() {
					check(live[0].Close())
					live = live[1:]
				})
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(loading/float64(b.N)/1e3, "µs/load")
			b.ReportMetric(closing/float64(b.N)/1e3, "µs/close")
			b.ReportMetric(memory/float64(b.N)/1e3, "kB/module")
		})
	}
}

func resident() float64 {
	debug.FreeOSMemory()
	var size, pages int
	must(fmt.Sscan(string(must(os.ReadFile("/proc/self/statm"))), &size, &pages))
	return float64(pages * os.Getpagesize())
}
