// Each block turns its values round by three places, one place at a time, through three kinds of workgroup memory.
module attributes {gpu.container_module} {
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %bytes = arith.constant 32 : i32
  %out = gpu.alloc () : memref<8xi32>
  gpu.launch_func @kernels::@turn blocks in (%c2, %c1, %c1) threads in (%c4, %c1, %c1)
    dynamic_shared_memory_size %bytes args(%out : memref<8xi32>)
  %host = memref.alloca() : memref<8xi32>
  gpu.memcpy %host, %out : memref<8xi32>, memref<8xi32>
  gpu.dealloc %out : memref<8xi32>
  %all = vector.load %host[%c0] : memref<8xi32>, vector<8xi32>
  vector.print %all : vector<8xi32>
  return
}

gpu.module @kernels {
  memref.global "private" @global : memref<4xi32, #gpu.address_space<workgroup>>

  func.func @pass(%value: i32, %through: memref<4xi32, #gpu.address_space<workgroup>>) -> i32 {
    %me = gpu.thread_id x
    %next = affine.apply affine_map<(i) -> ((i + 1) mod 4)>(%me)
    memref.store %value, %through[%me] : memref<4xi32, #gpu.address_space<workgroup>>
    gpu.barrier
    %taken = memref.load %through[%next] : memref<4xi32, #gpu.address_space<workgroup>>
    return %taken : i32
  }

  gpu.func @turn(%out: memref<8xi32>) workgroup(%own: memref<4xi32, #gpu.address_space<workgroup>>)
      private(%kept: memref<1xi32, #gpu.address_space<private>>) kernel {
    %c0 = arith.constant 0 : index
    %c16 = arith.constant 16 : index
    %i = gpu.global_id x
    %v0 = arith.index_cast %i : index to i32
    %hundred = arith.constant 100 : i32
    %mark = arith.muli %v0, %hundred : i32
    memref.store %mark, %kept[%c0] : memref<1xi32, #gpu.address_space<private>>
    %global = memref.get_global @global : memref<4xi32, #gpu.address_space<workgroup>>
    %raw = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %dynamic = memref.view %raw[%c16][] : memref<?xi8, #gpu.address_space<workgroup>> to memref<4xi32, #gpu.address_space<workgroup>>
    %v1 = func.call @pass(%v0, %own) : (i32, memref<4xi32, #gpu.address_space<workgroup>>) -> i32
    %v2 = func.call @pass(%v1, %global) : (i32, memref<4xi32, #gpu.address_space<workgroup>>) -> i32
    %v3 = func.call @pass(%v2, %dynamic) : (i32, memref<4xi32, #gpu.address_space<workgroup>>) -> i32
    %back = memref.load %kept[%c0] : memref<1xi32, #gpu.address_space<private>>
    %result = arith.addi %v3, %back : i32
    memref.store %result, %out[%i] : memref<8xi32>
    gpu.return
  }
}
}
