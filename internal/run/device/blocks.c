// A set of memory blocks, keyed by address.
#define _GNU_SOURCE
#include <search.h>
#include <stdlib.h>

#include "device.h"

static int compare(const void *a, const void *b) {
  uintptr_t x = (uintptr_t)((const struct gpu_block *)a)->pointer, y = (uintptr_t)((const struct gpu_block *)b)->pointer;
  return (x > y) - (x < y);
}

bool gpu_blocks_add(struct gpu_blocks *blocks, struct gpu_block block) {
  gpu_blocks_remove(blocks, block.pointer);
  struct gpu_block *kept = malloc(sizeof *kept);
  if (!kept) return false;
  *kept = block;
  if (!tsearch(kept, &blocks->tree, compare)) {
    free(kept);
    return false;
  }
  blocks->count++;
  return true;
}

bool gpu_blocks_remove(struct gpu_blocks *blocks, void *pointer) {
  struct gpu_block key = {.pointer = pointer};
  struct gpu_block **found = tfind(&key, &blocks->tree, compare);
  if (!found) return false;
  struct gpu_block *kept = *found;
  tdelete(&key, &blocks->tree, compare);
  free(kept);
  blocks->count--;
  return true;
}

bool gpu_blocks_take(struct gpu_blocks *blocks, struct gpu_block *block) {
  if (!blocks->tree) return false;
  // A node starts with a pointer to its key.
  *block = **(struct gpu_block **)blocks->tree;
  return gpu_blocks_remove(blocks, block->pointer);
}

static void append(const void *node, VISIT visit, void *end) {
  if (visit == postorder || visit == leaf) *(*(struct gpu_block **)end)++ = **(struct gpu_block *const *)node;
}

void gpu_blocks_list(const struct gpu_blocks *blocks, struct gpu_block *list) { twalk_r(blocks->tree, append, &list); }
