package mlirjit_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mlirjit/mlirjit"
)

func TestCompileError(t *testing.T) {
	_, err := mlirjit.Compile(t.Context(), []byte("func.func @f() {\n  return %x : i32\n}"), nil)
	refusal, ok := errors.AsType[*mlirjit.CompileError](err)
	if !ok {
		t.Fatalf("got %v", err)
	}
	const headline = "<source>:2:10: error: use of undeclared SSA value name"
	if d := refusal.Diagnostics[0]; err.Error() != headline || d.Line != 2 || !strings.Contains(d.String(), "\n  return %x : i32\n") {
		t.Errorf("got %q with %q", err, refusal.Diagnostics)
	}
}

func TestCompileOptions(t *testing.T) {
	const source = `func.func @at(%m: memref<?xf32>, %i: index) -> f32 {
  %v = memref.load %m[%i] : memref<?xf32>
  return %v : f32
}`
	with := func(options mlirjit.CompileOptions) (*mlirjit.Program, error) {
		return mlirjit.Compile(t.Context(), []byte(source), &options)
	}
	saved := func(options mlirjit.CompileOptions) string {
		var file strings.Builder
		check(check(with(options))(t).WriteTo(&file))(t)
		return file.String()
	}
	if byDefault := saved(mlirjit.CompileOptions{}); byDefault != saved(mlirjit.CompileOptions{OptLevel: mlirjit.O2}) ||
		byDefault == saved(mlirjit.CompileOptions{OptLevel: mlirjit.O0}) {
		t.Error("the default level is not O2, or O0 is the default")
	}
	failsWith(t, errorOf(with(mlirjit.CompileOptions{OptLevel: 4})), "OptLevel is 4")
	failsWith(t, errorOf(with(mlirjit.CompileOptions{CPU: "z80"})), "z80")
	failsWith(t, errorOf(with(mlirjit.CompileOptions{Pipeline: "builtin.module(no-such-pass)"})), "no-such-pass")

	t.Setenv("MLIRJIT_CACHE", t.TempDir())
	mod := check(check(with(mlirjit.CompileOptions{Name: "k.mlir", CheckBounds: true, NoCache: true}))(t).Load(nil))(t)
	trap, ok := errors.AsType[*mlirjit.TrapError](errorOf(mod.Call("at", view(t, make([]float32, 3), 3), 7)))
	if !ok || trap.Place != "k.mlir:2:8" || !strings.Contains(trap.Message, "7") {
		t.Errorf("got %#v", trap)
	}
	must(t, mod.Close())
	if entries := check(os.ReadDir(os.Getenv("MLIRJIT_CACHE")))(t); len(entries) > 0 {
		t.Errorf("the cache holds %v", entries)
	}
}

func TestCompiler(t *testing.T) {
	compiler := check(mlirjit.NewCompiler(2))(t)
	constant := func(ctx context.Context, n int) (*mlirjit.Program, error) {
		source := fmt.Appendf(nil, "func.func @n() -> index {\n %%n = arith.constant %d : index\n return %%n : index\n}", n)
		return compiler.Compile(ctx, source, &mlirjit.CompileOptions{NoCache: true})
	}
	programs, failures := make([]*mlirjit.Program, 6), make([]error, 6)
	together(len(programs), func(i int) { programs[i], failures[i] = constant(t.Context(), i) })
	must(t, errors.Join(failures...))

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := constant(cancelled, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("with a cancelled context: %v", err)
	}
	must(t, errors.Join(compiler.Close(), compiler.Close()))
	if _, err := constant(t.Context(), 0); !errors.Is(err, mlirjit.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}

	for i, prog := range programs {
		mod := check(prog.Load(nil))(t)
		if got := check(mod.Call("n"))(t); got[0] != i {
			t.Errorf("Program %d returns %v", i, got)
		}
		must(t, mod.Close())
	}
}

func TestProgramRoundTrip(t *testing.T) {
	var file bytes.Buffer
	n := check(compile(t, addSource+`
func.func private @hidden() { return }
func.func @pair(%t: tensor<2x?xbf16>, %u: memref<*xi8>) -> (tensor<2x?xbf16>, memref<*xi8>) {
  return %t, %u : tensor<2x?xbf16>, memref<*xi8>
}`).WriteTo(&file))(t)
	saved := file.Bytes()
	if n != int64(len(saved)) {
		t.Errorf("WriteTo returned %d for %d bytes", n, len(saved))
	}
	functions := check(mlirjit.ReadProgram(&file))(t).Functions()
	if got := fmt.Sprint(functions); got != "[add(i32, i32) -> i32 pair(tensor<2x?xbf16>, memref<*xi8>) -> (tensor<2x?xbf16>, memref<*xi8>)]" {
		t.Fatalf("Functions: %s", got)
	}
	var described []string
	for _, p := range slices.Concat(functions[0].Results, functions[1].Params) {
		shape, ranked := p.Shape()
		described = append(described, fmt.Sprintln(p.Elem(), p.IsBuffer(), shape, ranked))
	}
	if got := strings.Join(described, ""); got != "i32 false [] false\nbf16 true [2 -1] true\ni8 true [] false\n" {
		t.Errorf("types:\n%s", got)
	}

	failsWith(t, errorOf(mlirjit.ReadProgram(strings.NewReader(addSource))), "not an mlirjit Program")
	failsWith(t, errorOf(mlirjit.ReadProgram(bytes.NewReader(saved[:len(saved)/2]))), "cut short")
	saved[len(saved)/2] ^= 1
	failsWith(t, errorOf(mlirjit.ReadProgram(bytes.NewReader(saved))), "damaged")
}
