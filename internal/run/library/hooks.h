#ifndef MLIRJIT_HOOKS_H
#define MLIRJIT_HOOKS_H

#include <stddef.h>

// The layout of llvm::StringMapEntry<void *>. The key follows it.
typedef struct {
  size_t key_length;
  void *value;
} mlirjit_export;

// The layout of llvm::StringMap<void *>.
typedef struct {
  mlirjit_export **buckets;
  unsigned bucket_count, item_count, tombstone_count, item_size;
} mlirjit_export_map;

// The export in a bucket of the map, or NULL.
static inline mlirjit_export *mlirjit_export_at(const mlirjit_export_map *map, unsigned bucket) {
  const size_t tombstone = -_Alignof(mlirjit_export); // LLVM's mark for an erased entry
  return (size_t)map->buckets[bucket] == tombstone ? NULL : map->buckets[bucket];
}

static inline void mlirjit_call_destroy(void *hook) { ((void (*)(void))hook)(); }

#endif
