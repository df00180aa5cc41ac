// The allocator as an audited module imports it: libc's, with a record of the live blocks.
#include "internal.h"

#include <search.h>
#include <stdlib.h>

struct mlirjit_heap {
  pthread_mutex_t lock;
  void *blocks; // a tree, by address
};

bool mlirjit_heap_start(mlirjit_module *module) {
  module->heap = malloc(sizeof *module->heap);
  if (module->heap) *module->heap = (struct mlirjit_heap){.lock = PTHREAD_MUTEX_INITIALIZER};
  return module->heap != NULL;
}

static int by_address(const void *a, const void *b) {
  uintptr_t x = (uintptr_t)((const mlirjit_block *)a)->address, y = (uintptr_t)((const mlirjit_block *)b)->address;
  return (x > y) - (x < y);
}

static mlirjit_block forget(struct mlirjit_heap *heap, void *address) {
  mlirjit_block key = {.address = address};
  pthread_mutex_lock(&heap->lock);
  mlirjit_block **node = tfind(&key, &heap->blocks, by_address), *block = node ? *node : NULL;
  if (block) tdelete(&key, &heap->blocks, by_address);
  pthread_mutex_unlock(&heap->lock);
  mlirjit_block forgotten = block ? *block : (mlirjit_block){0};
  free(block);
  return forgotten;
}

static void *remember(struct mlirjit_heap *heap, void *address, size_t size, void *caller) {
  if (!address) return NULL;
  forget(heap, address); // a library may have freed an earlier block at this address
  mlirjit_block *block = malloc(sizeof *block);
  if (!block) return address;
  *block = (mlirjit_block){address, size, (uintptr_t)caller};
  pthread_mutex_lock(&heap->lock);
  if (!tsearch(block, &heap->blocks, by_address)) free(block);
  pthread_mutex_unlock(&heap->lock);
  return address;
}

static struct mlirjit_heap *callers_heap(void) { return ((mlirjit_module *)mlirjit_context)->heap; }

void *mlirjit_heap_malloc(size_t size) { return remember(callers_heap(), malloc(size), size, __builtin_return_address(0)); }

void *mlirjit_heap_calloc(size_t count, size_t size) {
  return remember(callers_heap(), calloc(count, size), count * size, __builtin_return_address(0));
}

void *mlirjit_heap_aligned_alloc(size_t alignment, size_t size) {
  return remember(callers_heap(), aligned_alloc(alignment, size), size, __builtin_return_address(0));
}

int mlirjit_heap_posix_memalign(void **block, size_t alignment, size_t size) {
  int error = posix_memalign(block, alignment, size);
  if (!error) remember(callers_heap(), *block, size, __builtin_return_address(0));
  return error;
}

void *mlirjit_heap_realloc(void *block, size_t size) {
  struct mlirjit_heap *heap = callers_heap();
  mlirjit_block old = forget(heap, block);
  void *moved = realloc(block, size);
  if (!moved && size) remember(heap, old.address, old.size, (void *)old.caller);
  return remember(heap, moved, size, __builtin_return_address(0));
}

void mlirjit_heap_free(mlirjit_module *module, void *block) {
  forget(module->heap, block);
  free(block);
}

typedef struct {
  mlirjit_block *blocks;
  size_t room, count;
} listing;

static void list_block(const void *node, VISIT visit, void *argument) {
  listing *list = argument;
  if (visit != postorder && visit != leaf) return;
  if (list->count < list->room) list->blocks[list->count] = **(mlirjit_block *const *)node;
  list->count++;
}

// Copies as many live blocks as fit, and returns how many there are.
size_t mlirjit_heap_blocks(mlirjit_module *module, mlirjit_block *blocks, size_t room) {
  listing list = {blocks, room, 0};
  pthread_mutex_lock(&module->heap->lock);
  twalk_r(module->heap->blocks, list_block, &list);
  pthread_mutex_unlock(&module->heap->lock);
  return list.count;
}

void mlirjit_heap_end(mlirjit_module *module) {
  if (module->heap) tdestroy(module->heap->blocks, free);
  free(module->heap);
}
