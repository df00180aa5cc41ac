package offload

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// What a GPU gets in place of reductions and wide shuffles must give the same results on the CPU device.
func TestExpandedCollectives(t *testing.T) {
	ctx := mlir.NewContext(mlir.AllDialects, func(d mlir.Diagnostic) { t.Error(d) })
	defer ctx.Close()
	for _, dialect := range []string{"llvm", "scf", "vector"} {
		ctx.LoadDialect(dialect)
	}
	for _, name := range []string{"collectives", "reduce"} {
		path := filepath.Join("../../run/device/testdata/kernels", name)
		module, err := ctx.ParseModule(read(t, path+".mlir"), name)
		if err != nil {
			t.Fatal(err)
		}
		if err := module.RunPasses("gpu-kernel-outlining", true); err != nil {
			t.Fatal(err)
		}
		kernels := module.Named("gpu.module")[0]
		if err := expandCollectives(kernels, cpuLanes); err != nil {
			t.Fatal(err)
		}
		if left := kernels.Named("gpu.all_reduce", "gpu.subgroup_reduce", "gpu.rotate"); len(left) > 0 {
			t.Errorf("%s still has %s", name, left[0].Name())
		}
		// The host's copy of a kernel's function is no longer like it.
		if err := module.RunPasses("symbol-dce", true); err != nil {
			t.Fatal(err)
		}
		cmd := exec.CommandContext(t.Context(), "mlirjit", "run", "--no-cache", "-")
		cmd.Stdin = strings.NewReader(module.String())
		module.Erase()
		if got, err := cmd.CombinedOutput(); err != nil || string(got) != read(t, path+".out") {
			t.Errorf("%s: %v\n%s", name, err, got)
		}
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
