// A set of memory blocks, keyed by address.
#define _GNU_SOURCE
#include <search.h>
#include <stdlib.h>

#include "device.h"

static bool is_below(const struct gpu_block *a, const struct gpu_block *b) {
  return (uintptr_t)a->pointer + (a->size ? a->size : 1) <= (uintptr_t)b->pointer;
}

// The blocks of a set never overlap, so one that overlaps another counts as equal to it.
static int compare(const void *a, const void *b) { return is_below(b, a) - is_below(a, b); }

bool gpu_blocks_add(struct gpu_blocks *blocks, struct gpu_block block) {
  for (struct gpu_block stale; stale = block, gpu_blocks_remove(blocks, &stale);) {
  }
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

bool gpu_blocks_has(const struct gpu_blocks *blocks, struct gpu_block block) { return tfind(&block, &blocks->tree, compare); }

bool gpu_blocks_remove(struct gpu_blocks *blocks, struct gpu_block *block) {
  struct gpu_block **found = tfind(block, &blocks->tree, compare);
  if (!found) return false;
  struct gpu_block *kept = *found;
  *block = *kept;
  tdelete(block, &blocks->tree, compare);
  free(kept);
  blocks->count--;
  return true;
}

bool gpu_blocks_take(struct gpu_blocks *blocks, struct gpu_block *block) {
  if (!blocks->tree) return false;
  // A node starts with a pointer to its key.
  *block = **(struct gpu_block **)blocks->tree;
  return gpu_blocks_remove(blocks, block);
}

static void append(const void *node, VISIT visit, void *end) {
  if (visit == postorder || visit == leaf) *(*(struct gpu_block **)end)++ = **(struct gpu_block *const *)node;
}

void gpu_blocks_list(const struct gpu_blocks *blocks, struct gpu_block *list) { twalk_r(blocks->tree, append, &list); }
