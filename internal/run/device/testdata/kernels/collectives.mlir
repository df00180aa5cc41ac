// A block of 9x5 threads, so its last subgroup is never full. Thread 43 writes down what it gets.
func.func private @total(%value: f64) -> f64 {
  %sum = gpu.all_reduce add %value {} : (f64) -> f64
  return %sum : f64
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %c9 = arith.constant 9 : index
  %out = gpu.alloc host_shared () : memref<8xi64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%nx = %c9, %ny = %c5, %nz = %c1) {
    %thread = affine.linearize_index [%ty, %tx] by (5, 9) : index
    %wide = arith.index_cast %thread : index to i64
    %real = arith.sitofp %wide : i64 to f64
    // 990, and then 45 times that, twice.
    %looped = scf.for %turn = %c0 to %c3 step %c1 iter_args(%value = %real) -> f64 {
      %sum = func.call @total(%value) : (f64) -> f64
      scf.yield %sum : f64
    }
    %r0 = arith.fptosi %looped : f64 to i64

    // The order counts here: the last thread's value wins.
    %byte = arith.trunci %wide : i64 to i8
    %last = gpu.all_reduce %byte {
    ^bb0(%a: i8, %b: i8):
      gpu.yield %b : i8
    } : (i8) -> i8
    %r1 = arith.extsi %last : i8 to i64

    // Of the cluster 41, 43, 45 and 47, two exist.
    %half = arith.sitofp %wide : i64 to f16
    %halves = vector.broadcast %half : f16 to vector<3xf16>
    %sums = gpu.subgroup_reduce add %halves cluster(size = 4, stride = 2) : (vector<3xf16>) -> vector<3xf16>
    %third = vector.extract %sums[2] : f16 from vector<3xf16>
    %r2 = arith.fptosi %third : f16 to i64

    %lane = gpu.lane_id
    %first = gpu.subgroup_broadcast %thread, first_active_lane : index
    %back = arith.addi %first, %lane : index
    %r3 = arith.index_cast %back : index to i64

    %billions = arith.constant 10000000000 : i64
    %large = arith.muli %wide, %billions : i64
    %one = arith.constant 1 : i32
    %width = arith.constant 32 : i32
    %r4, %valid = gpu.shuffle xor %large, %one, %width : i64
    %next, %in_range = gpu.rotate %wide, 1, 32 : i64
    %r5 = arith.subi %next, %wide : i64
    %r6 = gpu.all_reduce xor %wide {} : (i64) -> i64
    %r7 = gpu.subgroup_reduce maxui %wide : (i64) -> i64

    %c43 = arith.constant 43 : index
    %writes = arith.cmpi eq, %thread, %c43 : index
    scf.if %writes {
      %row = vector.from_elements %r0, %r1, %r2, %r3, %r4, %r5, %r6, %r7 : vector<8xi64>
      vector.store %row, %out[%c0] : memref<8xi64>, vector<8xi64>
    }
    gpu.terminator
  }
  %row = vector.load %out[%c0] : memref<8xi64>, vector<8xi64>
  vector.print %row : vector<8xi64>
  gpu.dealloc %out : memref<8xi64>
  return
}
