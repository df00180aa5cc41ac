// Other dialects in a kernel, and a global that it shares with the host.
memref.global "private" @matrix : memref<2x3xf32> = dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%nx = %c1, %ny = %c1, %nz = %c1) {
    %matrix = memref.get_global @matrix : memref<2x3xf32>
    %zero = arith.constant 0.0 : f32
    %zeros = arith.constant dense<0.0> : vector<2xf32>
    // The transpose, but for its first row, which is past the end: ((2, 5), (3, 6), (0, 0)).
    %turned = vector.transfer_read %matrix[%c0, %nx], %zero {permutation_map = affine_map<(i, j) -> (j, i)>} : memref<2x3xf32>, vector<3x2xf32>
    %sums = vector.multi_reduction <add>, %turned, %zeros [0] : vector<3x2xf32> to vector<2xf32>
    %squares = vector.contract {
      indexing_maps = [affine_map<(j, k) -> (k, j)>, affine_map<(j, k) -> (k, j)>, affine_map<(j, k) -> (j)>],
      iterator_types = ["parallel", "reduction"]
    } %turned, %turned, %sums : vector<3x2xf32>, vector<3x2xf32> into vector<2xf32>
    %own = memref.alloc() : memref<2xf32>
    vector.store %squares, %own[%tx] : memref<2xf32>, vector<2xf32>
    %column = memref.subview %matrix[0, 0] [2, 1] [1, 1] : memref<2x3xf32> to memref<2xf32, strided<[3]>>
    memref.copy %own, %column : memref<2xf32> to memref<2xf32, strided<[3]>>
    memref.dealloc %own : memref<2xf32>

    %five = memref.load %matrix[%c1, %c1] : memref<2x3xf32>
    %exponent = arith.fptosi %five : f32 to i32
    %base = arith.constant -3 : i32
    %power = math.ipowi %base, %exponent : i32
    %zeros_ahead = math.ctlz %exponent : i32
    %both = arith.addi %power, %zeros_ahead : i32
    %real = arith.sitofp %both : i32 to f32
    %clamped = math.clampf %five to [%real, %zero] : f32
    memref.store %real, %matrix[%c0, %c1] : memref<2x3xf32>
    memref.store %clamped, %matrix[%c1, %c1] : memref<2x3xf32>
    gpu.terminator
  }
  %matrix = memref.get_global @matrix : memref<2x3xf32>
  %all = vector.load %matrix[%c0, %c0] : memref<2x3xf32>, vector<2x3xf32>
  vector.print %all : vector<2x3xf32>
  return
}
