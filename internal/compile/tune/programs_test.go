package tune_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/mlirjit/mlirjit"
	"github.com/mlirjit/mlirjit/internal/testenv"
)

const programs = "testdata/programs.mlir"

// TestProgramsKeepTheirBits runs each function, whose parameters and results are tensors of f32, tuned and not.
func TestProgramsKeepTheirBits(t *testing.T) {
	source, err := os.ReadFile(programs)
	if err != nil {
		t.Fatal(err)
	}
	plain := compile(t, string(source), mlirjit.CompileOptions{OptLevel: mlirjit.O0})
	tuned := compile(t, string(source), mlirjit.CompileOptions{StrictFP: true})
	random := rand.New(rand.NewPCG(1, 2))
	for _, f := range plain.Functions() {
		var args []any
		for _, param := range f.Params {
			shape, count := []int{}, 1
			for _, size := range regexp.MustCompile(`(\d+|\?)x`).FindAllStringSubmatch(param.String(), -1) {
				n, _ := strconv.Atoi(strings.ReplaceAll(size[1], "?", "37"))
				shape, count = append(shape, n), count*n
			}
			data := make([]float32, count)
			for i := range data {
				data[i] = float32(random.NormFloat64())
			}
			args = append(args, view(t, data, shape...))
		}
		want := call(t, plain, 1, f.Name, args...)
		for i, got := range call(t, tuned, 2, f.Name, args...) {
			expectSame(t, got.(mlirjit.MemRef[float32]).Data(), want[i].(mlirjit.MemRef[float32]).Data(), f.Name)
		}
	}
}

// TestProgramsAreFused checks the number of kernels that each function calls.
func TestProgramsAreFused(t *testing.T) {
	lowered, err := exec.Command("mlirjit", "lower", programs, "--emit", "mlir").Output()
	if err != nil {
		t.Fatal(err)
	}
	check := exec.Command(testenv.LLVM+"/bin/FileCheck", programs, "--implicit-check-not=llvm.call @mlirjit.tuned")
	check.Stdin = bytes.NewReader(lowered)
	if out, err := check.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%.2000s", err, out)
	}
}

func TestALargeSplatStaysOutOfTheProgram(t *testing.T) {
	program := compile(t, `
func.func @f(%i: index) -> f32 {
  %weights = arith.constant dense<1.5> : tensor<4000001xf32>
  %x = func.call @pick(%weights, %i) : (tensor<4000001xf32>, index) -> f32
  return %x : f32
}
func.func @pick(%t: tensor<4000001xf32>, %i: index) -> f32 {
  %x = tensor.extract %t[%i] : tensor<4000001xf32>
  return %x : f32
}`, mlirjit.CompileOptions{})
	var file bytes.Buffer
	if _, err := program.WriteTo(&file); err != nil || file.Len() > 100_000 {
		t.Fatalf("the Program has %d bytes; error %v", file.Len(), err)
	}
	for _, i := range []int{0, 4_000_000} {
		if got := call(t, program, 2, "f", i)[0]; got != float32(1.5) {
			t.Errorf("element %d is %v", i, got)
		}
	}
}
