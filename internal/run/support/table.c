#include "support.h"

#include <string.h>

// The linker gathers the entries of all files between these two.
extern SHARED struct routine __start_mlirjit_support[], __stop_mlirjit_support[];

SHARED void *mlirjit_support_lookup(const char *name, size_t length) {
  for (const struct routine *r = __start_mlirjit_support; r < __stop_mlirjit_support; r++)
    if (strnlen(r->name, length + 1) == length && memcmp(r->name, name, length) == 0)
      return r->code;
  return NULL;
}
