// Loops that are mapped to blocks and threads. The first numbers a matrix, and the second reverses each row.
!tile = memref<4xindex, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %matrix = gpu.alloc host_shared () : memref<2x4xindex>
  scf.parallel (%row) = (%c0) to (%c2) step (%c1) {
    scf.parallel (%column) = (%c0) to (%c4) step (%c1) {
      %number = affine.linearize_index [%row, %column] by (2, 4) : index
      memref.store %number, %matrix[%row, %column] : memref<2x4xindex>
    } {mapping = [#gpu.loop_dim_map<processor = thread_x, map = (i) -> (i), bound = (i) -> (i)>]}
  } {mapping = [#gpu.loop_dim_map<processor = block_x, map = (i) -> (i), bound = (i) -> (i)>]}
  scf.forall (%row) in (2) {
    %tile = memref.alloc() : !tile
    scf.forall (%column) in (4) {
      %number = memref.load %matrix[%row, %column] : memref<2x4xindex>
      memref.store %number, %tile[%column] : !tile
    } {mapping = [#gpu.thread<x>]}
    gpu.barrier
    scf.forall (%column) in (4) {
      %mirror = arith.subi %c3, %column : index
      %number = memref.load %tile[%mirror] : !tile
      memref.store %number, %matrix[%row, %column] : memref<2x4xindex>
    } {mapping = [#gpu.thread<x>]}
    memref.dealloc %tile : !tile
  } {mapping = [#gpu.block<x>]}
  scf.for %row = %c0 to %c2 step %c1 {
    %all = vector.load %matrix[%row, %c0] : memref<2x4xindex>, vector<4xindex>
    vector.print %all : vector<4xindex>
  }
  gpu.dealloc %matrix : memref<2x4xindex>
  return
}
