// Ten threads update floats in the ways that processors have no instruction for, and in one that they have.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %one = arith.constant 1.0 : f32
  %cells = gpu.alloc host_shared () : memref<4xf32>
  gpu.memset %cells, %one : memref<4xf32>, f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%nx = %c5, %ny = %c1, %nz = %c1) {
    %two = arith.constant 2.0 : f32
    %old = memref.atomic_rmw mulf %two, %cells[%c0] : (f32, memref<4xf32>) -> f32
    %0 = memref.atomic_rmw addf %old, %cells[%c1] : (f32, memref<4xf32>) -> f32
    %1 = memref.atomic_rmw maximumf %old, %cells[%c2] : (f32, memref<4xf32>) -> f32
    %2 = memref.generic_atomic_rmw %cells[%c3] : memref<4xf32> {
    ^bb0(%now: f32):
      %next = arith.subf %now, %two : f32
      memref.atomic_yield %next : f32
    }
    gpu.terminator
  }
  %all = vector.load %cells[%c0] : memref<4xf32>, vector<4xf32>
  vector.print %all : vector<4xf32>
  gpu.dealloc %cells : memref<4xf32>
  return
}
