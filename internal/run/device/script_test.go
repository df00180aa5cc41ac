package device_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mlirjit/mlirjit/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// TestScripts covers GPU programs from the command line. The condition [cuda] holds when CUDA_ROOT names a toolkit.
func TestScripts(t *testing.T) {
	root := must(testenv.Root())
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROOT", root)
			env.Setenv("DATA", filepath.Join(root, "internal/run/device/testdata"))
			env.Setenv("LLVM", testenv.LLVM)
			env.Setenv("CUDA_ROOT", os.Getenv("CUDA_ROOT"))
			env.Setenv("MLIRJIT_CACHE", filepath.Join(env.WorkDir, ".cache"))
			return nil
		},
		Condition: func(string) (bool, error) { return os.Getenv("CUDA_ROOT") != "", nil },
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
