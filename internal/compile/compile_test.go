package compile_test

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mlirjit/mlirjit"
	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/driver"
	"github.com/mlirjit/mlirjit/internal/protocol"
	"github.com/mlirjit/mlirjit/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func build(t *testing.T, source string, options protocol.Options) *artifact.Program {
	t.Helper()
	options.Name = "test.mlir"
	return must(driver.Compile(t.Context(), []byte(source), options))(t)
}

// call loads a source and prints what one of its functions returns.
func call(t *testing.T, source string, options *mlirjit.LoadOptions, name string, args ...any) string {
	t.Helper()
	module := must(must(mlirjit.Compile(t.Context(), []byte(source), nil))(t).Load(options))(t)
	defer module.Close()
	return fmt.Sprint(must(module.Call(name, args...))(t)...)
}

func TestManifestKeepsTheSourcesTypes(t *testing.T) {
	program := build(t, `
		func.func @all(%a: ui8, %b: complex<f32>, %c: memref<?x4xbf16, strided<[?, 2], offset: ?>>, %d: tensor<*xi1>) -> (index, si64) {
			%0 = ub.poison : index
			%1 = ub.poison : si64
			return %0, %1 : index, si64
		}
		func.func @lanes(%v: vector<4xf32>) { return }
		func.func private @helper() { return }
		func.func private @unused() {
			call @helper() : () -> ()
			return
		}
		llvm.func internal @local() { llvm.return }`, protocol.Options{})
	var got []string
	for _, f := range program.Functions {
		got = append(got, fmt.Sprint(f.Name, f.Signature, " ", f.Private, f.Entry != 0, " ", f.Uncallable))
	}
	want := []string{
		"all(ui8, complex<f32>, memref<?x4xbf16, strided<[?, 2], offset: ?>>, tensor<*xi1>) -> (index, si64) false true ",
		"lanes(vector<4xf32>) -> () false false a value of type vector<4xf32> cannot cross to or from the host",
		"unused() -> () true true ",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAPipelineThatChangesASignatureMakesItUncallable(t *testing.T) {
	program := build(t, `func.func @f(%m: memref<2xf32>) { return }`,
		protocol.Options{Pipeline: "convert-func-to-llvm{use-bare-ptr-memref-call-conv}, reconcile-unrealized-casts"})
	if f := program.Function("f"); f.Entry != 0 || !strings.Contains(f.Uncallable, "signature") {
		t.Errorf("got %+v", f)
	}
}

func TestMappingAnImageRunsNothingAndNeedsNothing(t *testing.T) {
	program := build(t, `
		llvm.func @missing()
		llvm.func internal @up() {
			llvm.call @missing() : () -> ()
			llvm.return
		}
		llvm.mlir.global_ctors ctors = [@up], priorities = [7 : i32], data = [#llvm.zero]`, protocol.Options{})
	file := must(elf.NewFile(bytes.NewReader(program.Bytes)))(t)
	for _, tag := range []elf.DynTag{elf.DT_NEEDED, elf.DT_INIT, elf.DT_INIT_ARRAY, elf.DT_FINI_ARRAY} {
		if values := must(file.DynValue(tag))(t); len(values) > 0 {
			t.Errorf("the image has %v", tag)
		}
	}
	if strong := must(file.ImportedSymbols())(t); len(strong) > 0 {
		t.Errorf("the loader must find %v", strong)
	}
	if !slices.ContainsFunc(program.Imports, func(i artifact.Import) bool { return i.Name == "missing" && !i.Optional }) {
		t.Errorf("the imports are %+v", program.Imports)
	}
	if c := program.Constructors; len(c) != 1 || c[0].Priority != 7 || program.SharesCode {
		t.Errorf("the constructors are %+v, and SharesCode is %v", c, program.SharesCode)
	}
}

func TestSharesCode(t *testing.T) {
	for receiver, want := range map[string]bool{"atexit": false, "keep": true} {
		program := build(t, strings.ReplaceAll(`
			llvm.func @RECEIVER(!llvm.ptr) -> i32
			llvm.func @f() {
				%f = llvm.mlir.addressof @f : !llvm.ptr
				%r = llvm.call @RECEIVER(%f) : (!llvm.ptr) -> i32
				llvm.return
			}`, "RECEIVER", receiver), protocol.Options{})
		if program.SharesCode != want {
			t.Errorf("with %s, SharesCode is %v", receiver, program.SharesCode)
		}
	}
}

func TestImportsOfEveryKind(t *testing.T) {
	library := testenv.Library(t, t.TempDir()+"/libdata.so", "int table[2] = {3, 40}; int two(void) { return 2; }")
	got := call(t, `
		llvm.mlir.global external @table() {dso_local} : !llvm.array<2 x i32>
		llvm.mlir.global internal @second() : !llvm.ptr {
			%table = llvm.mlir.addressof @table : !llvm.ptr
			%at = llvm.getelementptr %table[1] : (!llvm.ptr) -> !llvm.ptr, i32
			llvm.return %at : !llvm.ptr
		}
		llvm.func hidden @two() -> i32
		llvm.func extern_weak @absent()
		func.func @f() -> (i32, i64) {
			%slot = llvm.mlir.addressof @second : !llvm.ptr
			%at = llvm.load volatile %slot : !llvm.ptr -> !llvm.ptr
			%forty = llvm.load %at : !llvm.ptr -> i32
			%two = llvm.call @two() : () -> i32
			%sum = arith.addi %forty, %two : i32
			%absent = llvm.mlir.addressof @absent : !llvm.ptr
			%address = llvm.ptrtoint %absent : !llvm.ptr to i64
			return %sum, %address : i32, i64
		}`, &mlirjit.LoadOptions{Libraries: []string{library}}, "f")
	if got != "42 0" {
		t.Errorf("got %s", got)
	}
}

func TestNamesStayText(t *testing.T) {
	for _, name := range []string{`a b"c`, "é%s", "f@v1", "f@@v2", "mlirjit.entry.0", ".Ltmp0", "\x01x"} {
		quoted := `@"` + strings.NewReplacer(`"`, `\22`, "\x01", `\01`).Replace(name)
		got := call(t, strings.ReplaceAll(`
			func.func private NAME.host"(i32) -> i32
			func.func NAME"(%x: i32) -> i32 {
				%c0 = arith.constant 0 : index
				%c1 = arith.constant 1 : index
				%y = call NAME.host"(%x) : (i32) -> i32
				scf.parallel (%i) = (%c0) to (%c1) step (%c1) {
					%z = func.call NAME.host"(%x) : (i32) -> i32
				}
				return %y : i32
			}`, "NAME", quoted), &mlirjit.LoadOptions{Funcs: map[string]any{name + ".host": func(x int32) int32 { return x + 1 }}}, name, int32(6))
		if got != "7" {
			t.Errorf("%q gives %s", name, got)
		}
	}
}

func TestAHostFunctionWithACInterfaceReturnsABuffer(t *testing.T) {
	got := call(t, `
		func.func private @make(memref<?xi32>) -> (i8, memref<?xi32>) attributes {llvm.emit_c_interface}
		func.func @f(%m: memref<?xi32>) -> (i8, memref<?xi32>) {
			%n, %r = call @make(%m) : (memref<?xi32>) -> (i8, memref<?xi32>)
			return %n, %r : i8, memref<?xi32>
		}`, &mlirjit.LoadOptions{Funcs: map[string]any{
		"make": func(m mlirjit.MemRef[int32]) (int8, mlirjit.MemRef[int32], error) {
			reversed, err := mlirjit.View([]int32{m.Data()[1], m.Data()[0]}, 2)
			return -3, reversed, err
		},
	}}, "f", must(mlirjit.View([]int32{5, 6}, 2))(t))
	if want := fmt.Sprint(int8(-3), must(mlirjit.View([]int32{6, 5}, 2))(t)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// Each of the two turns waits for the other, which only two threads can do.
func TestAForallRunsOnRealThreads(t *testing.T) {
	var threads sync.Map
	rendezvous := make(chan struct{})
	meet := func() error {
		threads.Store(syscall.Gettid(), true)
		select {
		case rendezvous <- struct{}{}:
		case <-rendezvous:
		case <-time.After(time.Minute):
			return errors.New("the other turn never came")
		}
		return nil
	}
	call(t, `
		func.func private @meet()
		func.func @f() {
			scf.forall (%i) in (2) { func.call @meet() : () -> () }
			return
		}`, &mlirjit.LoadOptions{Threads: 2, Funcs: map[string]any{"meet": meet}}, "f")
	count := 0
	for range threads.Range {
		count++
	}
	if count != 2 {
		t.Errorf("it ran on %d threads", count)
	}
}

func TestLocationsOfEveryKind(t *testing.T) {
	locations := []string{
		`unknown`, `"name"`, `"other.py":3:4`, `"other.py":0:0`, `"name"("other.py":3:4)`, `"a.py":1:2 to 3:4`, `fused[unknown, "name"]`,
		`fused<"why">["a.py":1:1, "b.py":2:2]`, `callsite("a.py":1:1 at unknown)`, `callsite(unknown at "a.py":1:1)`,
		`callsite("name" at callsite("a.py":1:1 at "b.py":2:2))`, `callsite(callsite("a.py":1:1 at "b.py":2:2) at "c.py":3:3)`,
	}
	var source strings.Builder
	for i, outer := range locations {
		fmt.Fprintf(&source, "func.func @f%d(%%x0: i32) -> i32 {\n", i)
		for j, inner := range locations {
			fmt.Fprintf(&source, "%%x%d = func.call @next(%%x%d) : (i32) -> i32 loc(%s)\n", j+1, j, inner)
		}
		fmt.Fprintf(&source, "return %%x%d : i32 loc(%s)\n} loc(%[2]s)\n", len(locations), outer)
	}
	source.WriteString("func.func @next(%x: i32) -> i32 {\n%y = arith.addi %x, %x : i32 loc(unknown)\nreturn %y : i32 }")
	if got, want := call(t, source.String(), nil, "f0", int32(1)), fmt.Sprint(1<<len(locations)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNestingUpToTheLimitCompiles(t *testing.T) {
	depth := protocol.MaxNesting - 3
	source := "func.func @f(%go: i1, %m: memref<i32>) {\n%one = arith.constant 1 : i32\n" + strings.Repeat("scf.if %go {\n", depth) +
		"memref.store %one, %m[] : memref<i32>\n" + strings.Repeat("}\n", depth) + "return }"
	cell := []int32{0}
	if call(t, source, nil, "f", true, must(mlirjit.View(cell))(t)); cell[0] != 1 {
		t.Error("the innermost region did not run")
	}
}

func TestRefusals(t *testing.T) {
	for want, job := range map[string]struct {
		source  string
		options protocol.Options
	}{
		`no processor "z80"`:           {options: protocol.Options{CPU: "z80"}},
		"cannot run 64-bit code":       {options: protocol.Options{CPU: "i686"}},
		"there is no op 'frob'":        {source: "llvm.func @f() { frob }"},
		"must be from 0 to 3":          {options: protocol.Options{OptLevel: 4}},
		"must be cpu, cuda or hip":     {options: protocol.Options{Device: "tpu"}},
		"the pipeline is wrong":        {options: protocol.Options{Pipeline: "canonicalize{"}},
		"invalid instruction mnemonic": {source: `llvm.func @f() { llvm.inline_asm has_side_effects "frob", "" : () -> ()` + "\nllvm.return }"},
		`thread-local variable "errno"`: {source: `llvm.mlir.global external thread_local @errno() : i32
			llvm.func @f() -> !llvm.ptr {
				%p = llvm.mlir.addressof @errno : !llvm.ptr
				llvm.return %p : !llvm.ptr
			}`},
	} {
		if _, err := driver.Compile(t.Context(), []byte(job.source), job.options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
