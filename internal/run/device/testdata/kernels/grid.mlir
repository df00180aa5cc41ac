// Every thread of a 5x3x2 grid of 4x3x2 blocks counts itself, and adds the square of its number: 720 threads in all.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %zero = arith.constant 0 : i64
  %totals = gpu.alloc host_shared () : memref<3xi64>
  gpu.memset %totals, %zero : memref<3xi64>, i64
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c5, %gy = %c3, %gz = %c2)
             threads(%tx, %ty, %tz) in (%nx = %c4, %ny = %c3, %nz = %c2) {
    %number = affine.linearize_index [%bz, %by, %bx, %tz, %ty, %tx] by (%gz, %gy, %gx, %nz, %ny, %nx) : index
    %n = arith.index_cast %number : index to i64
    %square = arith.muli %n, %n : i64
    %one = arith.constant 1 : i64
    %0 = memref.atomic_rmw addi %one, %totals[%c0] : (i64, memref<3xi64>) -> i64
    %1 = memref.atomic_rmw addi %square, %totals[%c1] : (i64, memref<3xi64>) -> i64
    %2 = memref.atomic_rmw maxs %n, %totals[%c2] : (i64, memref<3xi64>) -> i64
    gpu.terminator
  }
  %all = vector.load %totals[%c0] : memref<3xi64>, vector<3xi64>
  vector.print %all : vector<3xi64>
  gpu.dealloc %totals : memref<3xi64>
  return
}
