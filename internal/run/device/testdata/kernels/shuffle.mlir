// Each row is one mode, over eight lanes that hold 10 to 17. A lane whose source is not valid shows -1.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %out = memref.alloc() : memref<4x8xi32>
  %any = memref.cast %out : memref<4x8xi32> to memref<*xi32>
  gpu.host_register %any : memref<*xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%nx = %c8, %ny = %c1, %nz = %c1) {
    %lane = gpu.lane_id
    %number = arith.index_cast %lane : index to i32
    %ten = arith.constant 10 : i32
    %value = arith.addi %number, %ten : i32
    %three = arith.constant 3 : i32
    %width = arith.constant 8 : i32
    %none = arith.constant -1 : i32
    %xor, %xor_ok = gpu.shuffle xor %value, %three, %width : i32
    %up, %up_ok = gpu.shuffle up %value, %three, %width : i32
    %down, %down_ok = gpu.shuffle down %value, %three, %width : i32
    %idx, %idx_ok = gpu.shuffle idx %value, %three, %width : i32
    %r0 = arith.select %xor_ok, %xor, %none : i32
    %r1 = arith.select %up_ok, %up, %none : i32
    %r2 = arith.select %down_ok, %down, %none : i32
    %r3 = arith.select %idx_ok, %idx, %none : i32
    memref.store %r0, %out[%c0, %tx] : memref<4x8xi32>
    memref.store %r1, %out[%c1, %tx] : memref<4x8xi32>
    memref.store %r2, %out[%c2, %tx] : memref<4x8xi32>
    memref.store %r3, %out[%c3, %tx] : memref<4x8xi32>
    gpu.terminator
  }
  scf.for %row = %c0 to %c4 step %c1 {
    %all = vector.load %out[%row, %c0] : memref<4x8xi32>, vector<8xi32>
    vector.print %all : vector<8xi32>
  }
  gpu.host_unregister %any : memref<*xi32>
  memref.dealloc %out : memref<4x8xi32>
  return
}
