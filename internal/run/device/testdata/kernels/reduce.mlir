// Reductions over blocks of 16x4 threads that hold 0 to 63 and 64 to 127. Thread 37 of each block writes them down.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %out = gpu.alloc host_shared () : memref<2x4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%nx = %c16, %ny = %c4, %nz = %c1) {
    %thread = affine.linearize_index [%ty, %tx] by (4, 16) : index
    %number = affine.linearize_index [%bx, %thread] by (2, 64) : index
    %value = arith.index_cast %number : index to i32
    %sum = gpu.all_reduce add %value uniform {} : (i32) -> i32
    %float = arith.sitofp %value : i32 to f32
    %most = gpu.all_reduce maximumf %float {} : (f32) -> f32
    %bits = gpu.all_reduce %value uniform {
    ^bb0(%a: i32, %b: i32):
      %either = arith.ori %a, %b : i32
      gpu.yield %either : i32
    } : (i32) -> i32
    %cluster = gpu.subgroup_reduce add %value uniform cluster(size = 4, stride = 2) : (i32) -> i32
    %c37 = arith.constant 37 : index
    %writes = arith.cmpi eq, %thread, %c37 : index
    scf.if %writes {
      %whole = arith.fptosi %most : f32 to i32
      %row = vector.from_elements %sum, %whole, %bits, %cluster : vector<4xi32>
      vector.store %row, %out[%bx, %c0] : memref<2x4xi32>, vector<4xi32>
    }
    gpu.terminator
  }
  scf.for %block = %c0 to %c2 step %c1 {
    %row = vector.load %out[%block, %c0] : memref<2x4xi32>, vector<4xi32>
    vector.print %row : vector<4xi32>
  }
  gpu.dealloc %out : memref<2x4xi32>
  return
}
