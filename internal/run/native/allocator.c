// malloc and free as a module imports them. They are libc's, but for one thing: libc gives a large block back to the
// system, so a kernel that is called again would spend as long faulting its result in as computing it.
#include "internal.h"

#include <malloc.h>
#include <stdlib.h>

enum { LEAST_SPARE = 4 << 20, MOST_SPARE = 256 << 20, MALLOC_ALIGNMENT = 16 };

static void *swap_spare(mlirjit_module *module, int index, void *block) {
  return __atomic_exchange_n(&module->spare_blocks[index], block, __ATOMIC_ACQ_REL);
}

void mlirjit_free_spares(mlirjit_module *module) {
  for (int i = 0; i < MLIRJIT_SPARE_BLOCKS; i++) free(swap_spare(module, i, NULL));
}

// If no spare block fits, all of them go, so that they do not add to the peak.
static void *take_spare(mlirjit_module *module, size_t alignment, size_t size) {
  for (int i = 0; i < MLIRJIT_SPARE_BLOCKS; i++) {
    void *block = swap_spare(module, i, NULL);
    size_t room = malloc_usable_size(block);
    if (room >= size && room - size <= size / 8 && ((uintptr_t)block & (alignment - 1)) == 0) return block;
    free(swap_spare(module, i, block));
  }
  mlirjit_free_spares(module);
  return NULL;
}

void *mlirjit_malloc(size_t size) {
  mlirjit_module *module = mlirjit_context;
  void *spare = size >= LEAST_SPARE ? take_spare(module, MALLOC_ALIGNMENT, size) : NULL;
  return spare ? spare : malloc(size);
}

void *mlirjit_aligned_alloc(size_t alignment, size_t size) {
  mlirjit_module *module = mlirjit_context;
  void *spare = size >= LEAST_SPARE ? take_spare(module, alignment, size) : NULL;
  return spare ? spare : aligned_alloc(alignment, size);
}

void mlirjit_free_block(mlirjit_module *module, void *block) {
  if (module->heap) {
    mlirjit_heap_free(module, block);
    return;
  }
  size_t room = module->keeps_spares ? malloc_usable_size(block) : 0;
  // Each spare block moves down a place, and the oldest goes.
  for (int i = 0; room >= LEAST_SPARE && room <= MOST_SPARE && block && i < MLIRJIT_SPARE_BLOCKS; i++)
    block = swap_spare(module, i, block);
  free(block);
}

void mlirjit_free(void *block) { mlirjit_free_block(mlirjit_context, block); }
