// Copies on two streams, a launch that waits for both, and a grid that is larger than its data.
module attributes {gpu.container_module} {
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %n = arith.constant 10 : index
  %hundred = arith.constant 100 : i32
  %host = memref.alloc(%n) : memref<?xi32>
  scf.for %i = %c0 to %n step %c1 {
    %v = arith.index_cast %i : index to i32
    memref.store %v, %host[%i] : memref<?xi32>
  }

  %s0 = gpu.wait async
  %a, %s1 = gpu.alloc async [%s0] (%n) : memref<?xi32>
  %s2 = gpu.memcpy async [%s1] %a, %host : memref<?xi32>, memref<?xi32>
  %t0 = gpu.wait async
  %b, %t1 = gpu.alloc async [%t0] (%n) : memref<?xi32>
  %t2 = gpu.memset async [%t1] %b, %hundred : memref<?xi32>, i32
  %u0 = gpu.launch_func async [%t2, %s2] @kernels::@add blocks in (%c4, %c1, %c1) threads in (%c4, %c1, %c1)
    args(%a : memref<?xi32>, %b : memref<?xi32>)
  %u1 = gpu.memcpy async [%u0] %host, %b : memref<?xi32>, memref<?xi32>
  %u2 = gpu.dealloc async [%u1] %a : memref<?xi32>
  gpu.wait [%u2]
  gpu.wait [%u2, %s2]
  gpu.dealloc %b : memref<?xi32>

  %all = vector.load %host[%c0] : memref<?xi32>, vector<10xi32>
  vector.print %all : vector<10xi32>
  memref.dealloc %host : memref<?xi32>
  return
}

gpu.module @kernels {
  gpu.func @add(%a: memref<?xi32>, %b: memref<?xi32>) kernel {
    %c0 = arith.constant 0 : index
    %i = gpu.global_id x
    %n = memref.dim %a, %c0 : memref<?xi32>
    %inside = arith.cmpi ult, %i, %n : index
    scf.if %inside {
      %x = memref.load %a[%i] : memref<?xi32>
      %y = memref.load %b[%i] : memref<?xi32>
      %sum = arith.addi %x, %y : i32
      memref.store %sum, %b[%i] : memref<?xi32>
    }
    gpu.return
  }
}
}
