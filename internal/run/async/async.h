// The async runtime of one module: objects.c is what the module calls, and scheduler_linux.c runs its tasks.
#ifndef MLIRJIT_ASYNC_H
#define MLIRJIT_ASYNC_H

#include "../native/module.h"

typedef enum { MLIRJIT_TOKEN, MLIRJIT_VALUE, MLIRJIT_GROUP, MLIRJIT_ASYNC_KINDS } mlirjit_async_kind;

typedef struct {
  mlirjit_module *module;
  struct mlirjit_scheduler *scheduler;
  _Alignas(64) int64_t live[MLIRJIT_ASYNC_KINDS];
} mlirjit_async;

typedef struct {
  void (*resume)(void *);
  void *handle;
} mlirjit_task;

// Something to wait for.
typedef struct {
  bool (*is_ready)(void *object);
  // Has the task run once the object is ready, on the thread that makes it so. Returns false if it is ready now.
  bool (*notify)(void *object, mlirjit_task);
  void *object;
} mlirjit_event;

// objects.c
mlirjit_async *mlirjit_async_create(mlirjit_module *);
void *mlirjit_async_lookup(const char *name);
int64_t mlirjit_async_live(mlirjit_async *, mlirjit_async_kind);
void mlirjit_async_free(mlirjit_async *);

// scheduler_linux.c
struct mlirjit_scheduler *mlirjit_scheduler_create(mlirjit_module *);
void mlirjit_submit(struct mlirjit_scheduler *, mlirjit_task);
void mlirjit_continue(struct mlirjit_scheduler *, mlirjit_task);
void mlirjit_await(struct mlirjit_scheduler *, mlirjit_event);
bool mlirjit_drain(struct mlirjit_scheduler *, int64_t nanoseconds);
void mlirjit_scheduler_stop(struct mlirjit_scheduler *);
void mlirjit_scheduler_free(struct mlirjit_scheduler *);

#endif
