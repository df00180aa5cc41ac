package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/mlirjit/mlirjit"
)

// gemmSource calls OpenBLAS for a row-major C = AB. Both sides of a race are thus reached in the same way.
const gemmSource = `
llvm.func @GEMM(i32, i32, i32, i32, i32, i32, ELEM, !llvm.ptr, i32, !llvm.ptr, i32, ELEM, !llvm.ptr, i32)
func.func @ELEM(%a: !llvm.ptr, %b: !llvm.ptr, %c: !llvm.ptr, %m: i32, %n: i32, %k: i32) {
  %rowMajor = arith.constant 101 : i32
  %asItIs = arith.constant 111 : i32
  %one = arith.constant 1.0 : ELEM
  %zero = arith.constant 0.0 : ELEM
  llvm.call @GEMM(%rowMajor, %asItIs, %asItIs, %m, %n, %k, %one, %a, %k, %b, %n, %zero, %c, %n)
    : (i32, i32, i32, i32, i32, i32, ELEM, !llvm.ptr, i32, !llvm.ptr, i32, ELEM, !llvm.ptr, i32) -> ()
  return
}`

const controlSource = `
func.func private @openblas_set_num_threads(i32)
func.func @threads(%n: i32) {
  call @openblas_set_num_threads(%n) : (i32) -> ()
  return
}`

var blasOptions = mlirjit.LoadOptions{Libraries: []string{"libopenblas.so.0"}}

// blas stays loaded, so that OpenBLAS keeps its threads and buffers from one race to the next.
var blas = sync.OnceValues(func() (*mlirjit.Program, *mlirjit.Module) {
	check(os.Unsetenv("OPENBLAS_L2_SIZE"))
	check(os.Unsetenv("OPENBLAS_CORETYPE"))
	if *core != "" {
		check(os.Setenv("OPENBLAS_CORETYPE", *core))
	}
	program := compileTuned(controlSource +
		strings.NewReplacer("GEMM", "cblas_sgemm", "ELEM", "f32").Replace(gemmSource) +
		strings.NewReplacer("GEMM", "cblas_dgemm", "ELEM", "f64").Replace(gemmSource))
	return program, must(program.Load(&blasOptions))
})

func elemName[T float32 | float64]() string {
	return strings.Replace(fmt.Sprintf("%T", T(0)), "float", "f", 1)
}

func enterOpenBLAS[T float32 | float64](threads int, a, b, c *mlirjit.MemRef[T]) contender {
	program, control := blas()
	must(control.Call("threads", int32(threads)))
	module := must(program.Load(&blasOptions))
	m, n, k := int32(c.Shape()[0]), int32(c.Shape()[1]), int32(a.Shape()[1])
	call := must(module.Bind(elemName[T](), new(&a.Data()[0]), new(&b.Data()[0]), new(&c.Data()[0]), &m, &n, &k))
	return contender{module: module, call: call, settle: time.Duration(threads-1) * 120 * time.Millisecond}
}
