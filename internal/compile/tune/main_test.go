package tune_test

import (
	"context"
	"flag"
	"math"
	"sync"
	"testing"

	"github.com/mlirjit/mlirjit"
	"github.com/mlirjit/mlirjit/internal/testenv"
)

func TestMain(m *testing.M) {
	// Each check compiles a kernel. The command line can ask for more of them, and for another seed.
	for name, value := range map[string]string{"rapid.checks": "40", "rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	testenv.Main(m)
}

var compiler = sync.OnceValues(func() (*mlirjit.Compiler, error) { return mlirjit.NewCompiler(1) })

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func compile(t failer, source string, options mlirjit.CompileOptions) *mlirjit.Program {
	t.Helper()
	c, err := compiler()
	if err != nil {
		t.Fatalf("%v", err)
	}
	options.NoCache = true
	program, err := c.Compile(context.Background(), []byte(source), &options)
	if err != nil {
		t.Fatalf("%v\n%s", err, source)
	}
	return program
}

// call loads the program for one call.
func call(t failer, program *mlirjit.Program, threads int, name string, args ...any) []any {
	t.Helper()
	module, err := program.Load(&mlirjit.LoadOptions{Threads: threads})
	if err != nil {
		t.Fatalf("%v", err)
	}
	results, err := module.Call(name, args...)
	if err != nil {
		t.Fatalf("%v", err)
	}
	if err := module.Close(); err != nil {
		t.Fatalf("%v", err)
	}
	for _, left := range module.Report().Leftovers {
		if !left.Expected {
			t.Fatalf("left behind: %+v", left)
		}
	}
	return results
}

func view[T mlirjit.Element](t failer, data []T, shape ...int) mlirjit.MemRef[T] {
	t.Helper()
	m, err := mlirjit.View(data, shape...)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return m
}

type number interface {
	int8 | int16 | int32 | int64 | float32 | float64
}

// same tells the zeros apart, and takes all NaNs as one.
func same[T number](x, y T) bool {
	return math.Float64bits(float64(x)) == math.Float64bits(float64(y)) || math.IsNaN(float64(x)) && math.IsNaN(float64(y))
}

func expectSame[T number](t failer, got, want []T, context string) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d elements, want %d\n%s", len(got), len(want), context)
	}
	for i := range want {
		if !same(got[i], want[i]) {
			t.Fatalf("element %d is %v, want %v\n%s", i, got[i], want[i], context)
		}
	}
}
