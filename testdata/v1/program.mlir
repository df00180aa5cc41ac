// The source of program.bin, a Program of format version 1 that every release must run. Once released, that file is
// never built again. It was built in this folder by:
//
//   mlirjit build program.mlir --cpu x86-64 -o program.bin

memref.global "private" constant @primes : memref<4xi64> = dense<[2, 3, 5, 7]>

llvm.func @note(i32)
llvm.func internal @early() {
  %n = llvm.mlir.constant(1 : i32) : i32
  llvm.call @note(%n) : (i32) -> ()
  llvm.return
}
llvm.func internal @late() {
  %n = llvm.mlir.constant(2 : i32) : i32
  llvm.call @note(%n) : (i32) -> ()
  llvm.return
}
llvm.mlir.global_ctors ctors = [@late, @early], priorities = [200 : i32, 100 : i32], data = [#llvm.zero, #llvm.zero]
llvm.mlir.global_dtors dtors = [@early, @late], priorities = [100 : i32, 200 : i32], data = [#llvm.zero, #llvm.zero]

func.func @scalars(%b: i1, %i: i16, %f: f32, %c: complex<f64>) -> (i64, f16, bf16, complex<f64>) {
  %zero = arith.constant 0 : i16
  %chosen = arith.select %b, %i, %zero : i16
  %wide = arith.extsi %chosen : i16 to i64
  %half = arith.truncf %f : f32 to f16
  %brain = arith.truncf %f : f32 to bf16
  %square = complex.mul %c, %c : complex<f64>
  return %wide, %half, %brain, %square : i64, f16, bf16, complex<f64>
}

func.func @square(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %y = linalg.matmul ins(%x, %x : tensor<?x?xf32>, tensor<?x?xf32>) outs(%x : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

func.func @table() -> memref<*xi64> {
  %table = memref.get_global @primes : memref<4xi64>
  %any = memref.cast %table : memref<4xi64> to memref<*xi64>
  return %any : memref<*xi64>
}

func.func @count(%m: memref<?xindex, strided<[?], offset: ?>>) {
  %zero = arith.constant 0 : index
  %n = memref.dim %m, %zero : memref<?xindex, strided<[?], offset: ?>>
  scf.forall (%i) in (%n) {
    memref.store %i, %m[%i] : memref<?xindex, strided<[?], offset: ?>>
  }
  return
}

func.func private @total(memref<4xi64>) -> i64
func.func @print() {
  %table = memref.get_global @primes : memref<4xi64>
  %total = call @total(%table) : (memref<4xi64>) -> i64
  vector.print %total : i64
  %wide = arith.constant -1267650600228229401496703205376 : i128
  vector.print %wide : i128
  %pair = arith.constant dense<[0.5, 1.5]> : vector<2xf32>
  vector.print %pair : vector<2xf32>
  return
}

func.func @trap(%ok: i1) {
  cf.assert %ok, "it was false"
  return
}
