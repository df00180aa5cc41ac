#ifndef MLIRJIT_DL_H
#define MLIRJIT_DL_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
  const char *name;
  int flags;
  void *handle;
  char *error;
} mlirjit_dl_request;

typedef struct {
  uintptr_t base;
  char *name;
} mlirjit_dl_object;

static inline void mlirjit_dl_run(void *function, void *argument) { ((void (*)(void *))function)(argument); }

void mlirjit_dl_open(void *request);
void mlirjit_dl_close(void *handle);
void mlirjit_dl_finalise(void *handle);
const char *mlirjit_dl_needed(void *handle, int index);
void *mlirjit_dl_symbol(void *handle, const char *name);
void *mlirjit_dl_base(void *handle);
const char *mlirjit_dl_name(void *handle);
bool mlirjit_dl_find(uintptr_t address, mlirjit_dl_object *found);
bool mlirjit_dl_find_at(uintptr_t base, const char *name);
int mlirjit_dl_list_after(uintptr_t base, mlirjit_dl_object *objects, int room);

#endif
