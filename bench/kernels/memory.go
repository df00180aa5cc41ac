package main

import (
	"fmt"
	"strings"
)

const memoryElements = 16 << 20

// chains has y = max(2x + 1, 0)² as four ops on tensors, into the caller's buffer and into a new one.
const chains = `
!t = tensor<COUNTxf32>
!m = memref<COUNTxf32>
func.func @given(%from: !m, %to: !m) {
  %y = bufferization.to_tensor %to restrict writable : !m to !t
  CHAIN
  bufferization.materialize_in_destination %squared in writable %to : (!t, !m) -> ()
  return
}
func.func @new(%from: !m, %i: index) -> f32 {
  %y = tensor.empty() : !t
  CHAIN
  %element = tensor.extract %squared[%i] : !t
  return %element : f32
}`

const chain = `%x = bufferization.to_tensor %from restrict : !m to !t
  %two = arith.constant dense<2.0> : !t
  %one = arith.constant dense<1.0> : !t
  %zero = arith.constant dense<0.0> : !t
  %room = tensor.empty() : !t
  %scaled = linalg.mul ins(%x, %two : !t, !t) outs(%room : !t) -> !t
  %moved = linalg.add ins(%scaled, %one : !t, !t) outs(%room : !t) -> !t
  %clipped = linalg.max ins(%moved, %zero : !t, !t) outs(%room : !t) -> !t
  %squared = linalg.square ins(%clipped : !t) outs(%y : !t) -> !t`

const memcpy = `
func.func private @memcpy(!llvm.ptr, !llvm.ptr, i64) -> !llvm.ptr
func.func @copy(%from: !llvm.ptr, %to: !llvm.ptr, %bytes: i64) {
  func.call @memcpy(%to, %from, %bytes) : (!llvm.ptr, !llvm.ptr, i64) -> !llvm.ptr
  return
}`

func memory() {
	program := compileTuned(strings.NewReplacer("COUNT", fmt.Sprint(memoryElements), "CHAIN", chain).Replace(chains))
	from, to := random[float32](memoryElements), random[float32](memoryElements)
	bytes := int64(4 * memoryElements)
	seconds := race(
		enter(compileTuned(memcpy), 1, "copy", new(&from.Data()[0]), new(&to.Data()[0]), &bytes),
		enter(program, 1, "given", from, to),
		enter(program, 2, "given", from, to),
		enter(program, 1, "new", from, new(0), new(float32)),
		enter(program, 2, "new", from, new(0), new(float32)),
	)
	printHeader("64 MB in, 64 MB out", "ms", "GB/s", "Share of memcpy")
	for i, name := range []string{
		"`memcpy`", "Chain into the caller's buffer, 1 thread", "The same, 2 threads", "Chain into a new buffer, 1 thread", "The same, 2 threads",
	} {
		printRow(name, figure(seconds[i]*1e3), figure(2*float64(bytes)/seconds[i]/1e9), percent(seconds[0]/seconds[i]))
	}
}
