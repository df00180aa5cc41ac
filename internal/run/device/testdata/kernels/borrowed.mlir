// Kernels on the host's own memory: a constant, a buffer that is never registered, and one whose views overlap.
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @add(%from: memref<?xi32>, %to: memref<?xi32>) kernel {
      %i = gpu.thread_id x
      %a = memref.load %from[%i] : memref<?xi32>
      %b = memref.load %to[%i] : memref<?xi32>
      %sum = arith.addi %a, %b : i32
      memref.store %sum, %to[%i] : memref<?xi32>
      gpu.return
    }
  }
  memref.global "private" constant @table : memref<4xi32> = dense<[1, 2, 3, 4]>
  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %ten = arith.constant 10 : i32
    %table = memref.get_global @table : memref<4xi32>
    %from = memref.cast %table : memref<4xi32> to memref<?xi32>
    %to = memref.alloc(%c4) : memref<?xi32>
    linalg.fill ins(%ten : i32) outs(%to : memref<?xi32>)
    gpu.launch_func @kernels::@add blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1) args(%from : memref<?xi32>, %to : memref<?xi32>)
    %doubled = gpu.launch_func async @kernels::@add blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1)
      args(%to : memref<?xi32>, %to : memref<?xi32>)
    gpu.wait [%doubled]

    %constant = memref.cast %table : memref<4xi32> to memref<*xi32>
    %tail = memref.subview %to[2] [2] [1] : memref<?xi32> to memref<2xi32, strided<[1], offset: 2>>
    %head = memref.subview %to[0] [3] [1] : memref<?xi32> to memref<3xi32, strided<[1]>>
    %any_tail = memref.cast %tail : memref<2xi32, strided<[1], offset: 2>> to memref<*xi32>
    %any_head = memref.cast %head : memref<3xi32, strided<[1]>> to memref<*xi32>
    gpu.host_register %constant : memref<*xi32>
    gpu.host_register %any_tail : memref<*xi32>
    gpu.host_register %any_head : memref<*xi32>
    %added = gpu.launch_func async @kernels::@add blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1)
      args(%from : memref<?xi32>, %to : memref<?xi32>)
    gpu.host_unregister %any_head : memref<*xi32>
    gpu.wait [%added]

    %all = vector.load %to[%c0] : memref<?xi32>, vector<4xi32>
    vector.print %all : vector<4xi32>
    memref.dealloc %to : memref<?xi32>
    return
  }
}
