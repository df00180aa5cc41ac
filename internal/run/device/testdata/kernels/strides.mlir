// A fill with eight-byte elements and a copy, each of a part of a buffer.
func.func @main() {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %half = arith.constant 0.5 : f64
  %device = gpu.alloc () : memref<3x5xf64>
  gpu.memset %device, %zero : memref<3x5xf64>, f64
  %middle = memref.subview %device[1, 1] [2, 3] [1, 1] : memref<3x5xf64> to memref<2x3xf64, strided<[5, 1], offset: 6>>
  gpu.memset %middle, %half : memref<2x3xf64, strided<[5, 1], offset: 6>>, f64
  %even = memref.subview %device[0, 0] [2, 3] [1, 2] : memref<3x5xf64> to memref<2x3xf64, strided<[5, 2]>>
  %host = memref.alloca() : memref<2x3xf64>
  gpu.memcpy %host, %even : memref<2x3xf64>, memref<2x3xf64, strided<[5, 2]>>
  gpu.dealloc %device : memref<3x5xf64>
  %all = vector.transfer_read %host[%c0, %c0], %zero : memref<2x3xf64>, vector<2x3xf64>
  vector.print %all : vector<2x3xf64>
  return
}
