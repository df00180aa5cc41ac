package device_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/mlirjit/mlirjit"
	"github.com/mlirjit/mlirjit/internal/testenv"
)

func compile(t *testing.T, source, device string) *mlirjit.Program {
	t.Helper()
	program, err := mlirjit.Compile(t.Context(), []byte(source), &mlirjit.CompileOptions{Name: "test.mlir", Device: device})
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func load(t *testing.T, program *mlirjit.Program, libraries ...string) *mlirjit.Module {
	t.Helper()
	module, err := program.Load(&mlirjit.LoadOptions{Libraries: libraries})
	if err != nil {
		t.Fatal(err)
	}
	return module
}

func closeModule(t *testing.T, module *mlirjit.Module) {
	t.Helper()
	if err := module.Close(); err != nil {
		t.Fatal(err)
	}
}

// marker's kernel stores a number, which the stand-in finds in the PTX by its first four digits.
func marker(number int) string {
	return fmt.Sprintf(`module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @mark(%%out: memref<i32>) kernel {
      %%number = arith.constant %d : i32
      memref.store %%number, %%out[] : memref<i32>
      gpu.return
    }
  }
  func.func @run() -> i32 {
    %%c1 = arith.constant 1 : index
    %%out = gpu.alloc host_shared () : memref<i32>
    gpu.launch_func @kernels::@mark blocks in (%%c1, %%c1, %%c1) threads in (%%c1, %%c1, %%c1) args(%%out : memref<i32>)
    %%number = memref.load %%out[] : memref<i32>
    gpu.dealloc %%out : memref<i32>
    return %%number : i32
  }
}`, number)
}

// standIn builds a driver that the loader then takes for libcuda.so.1.
func standIn(t *testing.T) string {
	source := string(must(os.ReadFile("testdata/standin.c")))
	return testenv.Library(t, filepath.Join(t.TempDir(), "libcuda.so.1"), source, "-DDRIVER", "-Wl,-soname,libcuda.so.1")
}

func TestSameKernelNameInTwoModules(t *testing.T) {
	for device, libraries := range map[string][]string{"cpu": nil, "cuda": {standIn(t)}} {
		t.Run(device, func(t *testing.T) {
			numbers := []int{424201, 424202}
			programs := []*mlirjit.Program{compile(t, marker(numbers[0]), device), compile(t, marker(numbers[1]), device)}
			round := func(first int) {
				modules := []*mlirjit.Module{load(t, programs[0], libraries...), load(t, programs[1], libraries...)}
				check := func(i int) {
					if got := must(modules[i].Call("run"))[0]; got != int32(numbers[i]) {
						t.Fatalf("module %d ran the kernel that stores %v", i, got)
					}
				}
				check(0)
				check(1)
				closeModule(t, modules[first])
				check(1 - first)
				closeModule(t, modules[1-first])
			}
			// Threads and their caches come once, at no fixed time, whereas a leak shows in every thousand rounds.
			for range 5 {
				heap, mappings := heapInUse(), countMappings()
				for i := range 1000 {
					round(i % 2)
				}
				heap, mappings = heapInUse()-heap, countMappings()-mappings
				t.Logf("%d more bytes, %d more mappings", heap, mappings)
				// The smallest leak, a block of 32 bytes for each module, would be four times this.
				if heap < 16_000 && mappings <= 0 {
					return
				}
			}
			t.Error("memory grows")
		})
	}
}

func countMappings() int { return strings.Count(string(must(os.ReadFile("/proc/self/maps"))), "\n") }

// heapInUse is the live bytes of C's heap and Go's. A module asks for the former, since a test cannot use cgo.
func heapInUse() int64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return must(heapProbe().Call("in_use"))[0].(int64) + int64(stats.HeapAlloc)
}

var heapProbe = sync.OnceValue(func() *mlirjit.Module {
	return must(must(mlirjit.Compile(context.Background(), []byte(`
llvm.func @mallinfo2(!llvm.ptr {llvm.sret = !llvm.array<10 x i64>})
llvm.func @in_use() -> i64 {
  %one = llvm.mlir.constant(1 : i64) : i64
  %info = llvm.alloca %one x !llvm.array<10 x i64> : (i64) -> !llvm.ptr
  llvm.call @mallinfo2(%info) : (!llvm.ptr {llvm.sret = !llvm.array<10 x i64>}) -> ()
  %uordblks = llvm.getelementptr %info[7] : (!llvm.ptr) -> !llvm.ptr, i64
  %bytes = llvm.load %uordblks : !llvm.ptr -> i64
  llvm.return %bytes : i64
}`), nil)).Load(nil))
})

// Goroutines change threads, and the stand-in aborts on a call that has no context.
func TestConcurrentLaunches(t *testing.T) {
	module := load(t, compile(t, marker(424203), "cuda"), standIn(t))
	defer closeModule(t, module)
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for range 100 {
				if got := must(module.Call("run"))[0]; got != int32(424203) {
					t.Errorf("got %v", got)
				}
				runtime.Gosched()
			}
		})
	}
	callers.Wait()
}

// For each thread, meetings stores the sum of its block, that of its subgroup, and the value of the lane next to it.
const meetings = `
func.func @meet(%values: memref<?x?xi32>, %out: memref<?x?x3xi32>, %x: index, %y: index, %z: index, %arriving: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %blocks = memref.dim %values, %c0 : memref<?x?xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %blocks, %gz = %c1) threads(%tx, %ty, %tz) in (%nx = %x, %ny = %y, %nz = %z) {
    %thread = affine.linearize_index [%tz, %ty, %tx] by (%nz, %ny, %nx) : index
    %arrives = arith.cmpi ult, %thread, %arriving : index
    scf.if %arrives {
      %value = memref.load %values[%by, %thread] : memref<?x?xi32>
      %block = gpu.all_reduce add %value {} : (i32) -> i32
      %subgroup = gpu.subgroup_reduce add %value : (i32) -> i32
      %one = arith.constant 1 : i32
      %width = arith.constant 32 : i32
      %before, %valid = gpu.shuffle up %value, %one, %width : i32
      %all = vector.from_elements %block, %subgroup, %before : vector<3xi32>
      vector.store %all, %out[%by, %thread, %c0] : memref<?x?x3xi32>, vector<3xi32>
    }
    gpu.terminator
  }
  return
}`

type meet = func(values, out mlirjit.MemRef[int32], x, y, z, arriving int) error

func TestMeetingsInBlocksOfAnyShape(t *testing.T) {
	module := load(t, compile(t, meetings, ""))
	defer closeModule(t, module)
	run := must(mlirjit.Func[meet](module, "meet"))
	sum := func(values []int32) (total int32) {
		for _, v := range values {
			total += v
		}
		return total
	}
	rapid.Check(t, func(t *rapid.T) {
		x := rapid.IntRange(1, 70).Draw(t, "x")
		y, z, blocks := rapid.IntRange(1, 4).Draw(t, "y"), rapid.IntRange(1, 3).Draw(t, "z"), rapid.IntRange(1, 20).Draw(t, "blocks")
		threads, next := x*y*z, rapid.Int32().Draw(t, "seed")
		values, got := make([]int32, blocks*threads), make([]int32, blocks*threads*3)
		for i := range values {
			next = next*1664525 + 1013904223
			values[i] = next
		}
		var want []int32
		for block := range slices.Chunk(values, threads) {
			total := sum(block)
			for subgroup := range slices.Chunk(block, 32) {
				for lane := range subgroup {
					want = append(want, total, sum(subgroup), subgroup[max(lane-1, 0)])
				}
			}
		}
		if err := run(must(mlirjit.View(values, blocks, threads)), must(mlirjit.View(got, blocks, threads, 3)), x, y, z, threads); err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestDeviceErrorIsTheCallsError(t *testing.T) {
	module := load(t, compile(t, meetings, ""))
	defer closeModule(t, module)
	const blocks, threads = 500, 64
	values, out := make([]int32, blocks*threads), make([]int32, blocks*threads*3)
	err := must(mlirjit.Func[meet](module, "meet"))(must(mlirjit.View(values, blocks, threads)), must(mlirjit.View(out, blocks, threads, 3)), threads, 1, 1, 40)
	if _, trapped := errors.AsType[*mlirjit.TrapError](err); !trapped || !strings.Contains(err.Error(), "test.mlir:11:16: only 40 of the 64 threads") {
		t.Fatalf("got %v", err)
	}
}
