// What the support routines share. They depend on libc alone, so a standalone library can be built from these files.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#ifdef MLIRJIT_SUPPORT_TABLE

// In the engine a routine is found through a table and has no symbol, which could clash with one of the host's.
struct routine {
  const char *name;
  void *code;
};

#if __has_attribute(retain)
#define TABLE_ENTRY __attribute__((section("mlirjit_support"), used, retain, aligned(8)))
#else
#define TABLE_ENTRY __attribute__((section("mlirjit_support"), used, aligned(8)))
#endif

#define ROUTINE(result, name, params)                                                                                  \
  static result builtin_##name params;                                                                                 \
  TABLE_ENTRY static struct routine entry_##name = {#name, (void *)builtin_##name};                                    \
  static result builtin_##name params

#else

// In a standalone library it has its usual name, and yields to a definition in the module.
#define ROUTINE(result, name, params) __attribute__((weak, visibility("hidden"))) result name params

#endif

#define SHARED __attribute__((visibility("hidden")))

// The descriptor of a ranked memref: extents holds the sizes and then the strides.
struct ranked {
  char *allocated, *data;
  int64_t offset;
  int64_t extents[];
};

struct unranked {
  int64_t rank;
  struct ranked *buffer;
};

struct element {
  int64_t size;
  void (*print)(FILE *out, const void *value);
  // matches is null for a type that cannot be verified.
  bool (*matches)(const void *actual, const void *expected);
};

SHARED float mlirjit_half_to_float(uint16_t bits);
SHARED float mlirjit_bfloat_to_float(uint16_t bits);
SHARED void mlirjit_print_wide(FILE *out, const uint64_t *words, int64_t count, bool is_signed);
SHARED void mlirjit_print_memref(const char *title, struct unranked memref, const struct element *element);
SHARED void mlirjit_print_shape(struct unranked memref);
SHARED int64_t mlirjit_verify_memref(struct unranked actual, struct unranked expected, const struct element *element);
