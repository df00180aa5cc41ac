package mlirjit_test

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mlirjit/mlirjit"
	"github.com/mlirjit/mlirjit/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// check is must for a call's two results: check(f())(t).
func check[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		must(t, err)
		return value
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failsWith(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func compile(t testing.TB, source string) *mlirjit.Program {
	t.Helper()
	return check(mlirjit.Compile(t.Context(), []byte(source), &mlirjit.CompileOptions{Name: "test.mlir"}))(t)
}

// load gives a module that the test's end closes.
func load(t testing.TB, source string, options *mlirjit.LoadOptions) *mlirjit.Module {
	t.Helper()
	mod := check(compile(t, source).Load(options))(t)
	t.Cleanup(func() { must(t, mod.Close()) })
	return mod
}

func function[F any](t testing.TB, mod *mlirjit.Module, name string) F {
	t.Helper()
	return check(mlirjit.Func[F](mod, name))(t)
}

func view[T mlirjit.Element](t testing.TB, data []T, shape ...int) mlirjit.MemRef[T] {
	t.Helper()
	return check(mlirjit.View(data, shape...))(t)
}

func library(t testing.TB, source string, flags ...string) string {
	t.Helper()
	return testenv.Library(t, filepath.Join(t.TempDir(), "lib.so"), source, flags...)
}

func listing(libraries ...string) *mlirjit.LoadOptions {
	return &mlirjit.LoadOptions{Libraries: libraries}
}

func defining(name string, f any) *mlirjit.LoadOptions {
	return &mlirjit.LoadOptions{Funcs: map[string]any{name: f}}
}

// together runs body on n goroutines and waits for them.
func together(n int, body func(i int)) {
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { body(i) })
	}
	group.Wait()
}

const addSource = `
func.func @add(%a: i32, %b: i32) -> i32 {
  %sum = arith.addi %a, %b : i32
  return %sum : i32
}`

type addFunc = func(a, b int32) (int32, error)
