// Soak loads, calls and closes a module many times, then makes many calls that return a buffer, and fails if either
// leaves the process with more threads, descriptors, mappings or heap blocks, or with 2 MB more memory.
//
//	make build && MLIRJIT_COMPILER=bin/mlirjit-compiler go run ./bench/soak
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/mlirjit/mlirjit"
)

var (
	//go:embed testdata/kernels.mlir
	kernels []byte
	//go:embed testdata/worker.c
	worker string
)

func main() {
	cycles := flag.Int("cycles", 100_000, "cycles of load, call and close")
	calls := flag.Int("calls", 1_000_000, "calls that return a buffer")
	flag.Parse()
	if err := soak(*cycles, *calls); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func soak(cycles, calls int) error {
	dir, err := os.MkdirTemp("", "mlirjit-soak-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	library := filepath.Join(dir, "worker.so")
	cc := exec.Command("cc", "-O2", "-shared", "-fPIC", "-pthread", "-o", library, "-x", "c", "-")
	cc.Stdin, cc.Stderr = strings.NewReader(worker), os.Stderr
	if err := cc.Run(); err != nil {
		return fmt.Errorf("building the library: %w", err)
	}
	prog, err := mlirjit.Compile(context.Background(), kernels, &mlirjit.CompileOptions{NoCache: true})
	if err != nil {
		return err
	}
	load := func(ownThread bool) (*mlirjit.Module, error) {
		return prog.Load(&mlirjit.LoadOptions{
			Libraries: []string{library},
			Funcs:     map[string]any{"in_go": func(x int64) int64 { return 2 * x }},
			OwnThread: ownThread,
		})
	}
	startSpareThreads()
	return errors.Join(soakCycles(load, cycles), soakCalls(load, calls))
}

type loader func(ownThread bool) (*mlirjit.Module, error)

func soakCycles(load loader, count int) error {
	return watch("cycles", count, 2000, func(i int) error {
		mod, err := load(i%2 == 1)
		if err != nil {
			return err
		}
		results, err := mod.Call("cycle", int64(i))
		if err == nil && results[0] != int64(2*(i+1)) {
			err = fmt.Errorf("cycle(%d) = %v", i, results[0])
		}
		return errors.Join(err, mod.Close())
	})
}

func soakCalls(load loader, count int) (err error) {
	mod, err := load(false)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, mod.Close()) }()
	type vector = mlirjit.MemRef[float32]
	double, err := mlirjit.Func[func(vector) (vector, error)](mod, "double")
	if err != nil {
		return err
	}
	data := make([]float32, 256)
	x, err := mlirjit.View(data, len(data))
	if err != nil {
		return err
	}
	return watch("calls", count, 20_000, func(i int) error {
		data[255] = float32(i)
		y, err := double(x)
		if err == nil && y.At(255) != 2*data[255] {
			err = fmt.Errorf("double(%d) = %v", i, y.At(255))
		}
		return err
	})
}

// watch repeats step, and compares what the process holds afterwards with what it held after a warm-up.
func watch(name string, count, warmUp int, step func(i int) error) error {
	collectEvery := max(warmUp/20, 1)
	repeat := func(count int) (usage, error) {
		for i := range count {
			if err := step(i); err != nil {
				return usage{}, fmt.Errorf("%s: %w", name, err)
			}
			// Left alone on a busy machine, Go's collector falls behind now and then, and the heap it grows looks like a leak.
			if i%collectEvery == 0 {
				runtime.GC()
			}
		}
		return measure()
	}
	before, err := repeat(warmUp)
	if err != nil {
		return err
	}
	start := time.Now()
	after, err := repeat(count)
	if err != nil {
		return err
	}
	fmt.Printf("%d %s in %v\n  before: %v\n  after:  %v\n", count, name, time.Since(start).Round(time.Millisecond), before, after)
	if after.exceeds(before) {
		return fmt.Errorf("the %s leak", name)
	}
	return nil
}
