// malloc and free as a module imports them. They are libc's, but for two things. libc gives a large block back to the
// system, so a kernel that is called again would have to fault its result in again: the module keeps some as spares. And a
// call that is cut off never reaches the code that frees its buffers: its scope lists them.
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

static mlirjit_scope *listing_scope(mlirjit_module *module) {
  return __atomic_load_n(&module->reclaims, __ATOMIC_RELAXED) ? mlirjit_innermost : NULL;
}

static void *list(mlirjit_module *module, void *block) {
  mlirjit_scope *scope = listing_scope(module);
  if (scope && scope->block_count < MLIRJIT_SCOPE_BLOCKS) scope->blocks[scope->block_count++] = block;
  return block;
}

static void strike_off(mlirjit_module *module, void *block) {
  mlirjit_scope *scope = listing_scope(module);
  if (!scope || !block) return;
  for (int i = scope->block_count - 1; i >= 0; i--) {
    if (scope->blocks[i] == block) {
      scope->blocks[i] = scope->blocks[--scope->block_count];
      return;
    }
  }
  // A parallel region frees what another scope may list, so the lists cannot be trusted any more.
  if (scope->kind != MLIRJIT_ENTRY) __atomic_store_n(&module->reclaims, false, __ATOMIC_RELAXED);
}

void mlirjit_reclaim(mlirjit_scope *scope) {
  while (listing_scope(scope->module) && scope->block_count > 0) free(scope->blocks[--scope->block_count]);
}

void *mlirjit_malloc(size_t size) {
  mlirjit_module *module = mlirjit_context;
  void *spare = size >= LEAST_SPARE ? take_spare(module, MALLOC_ALIGNMENT, size) : NULL;
  return list(module, spare ? spare : malloc(size));
}

void *mlirjit_aligned_alloc(size_t alignment, size_t size) {
  mlirjit_module *module = mlirjit_context;
  void *spare = size >= LEAST_SPARE ? take_spare(module, alignment, size) : NULL;
  return list(module, spare ? spare : aligned_alloc(alignment, size));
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

void mlirjit_free(void *block) {
  mlirjit_module *module = mlirjit_context;
  strike_off(module, block);
  mlirjit_free_block(module, block);
}
