// The C side of a module, for packages native, parallel and async.
#ifndef MLIRJIT_MODULE_H
#define MLIRJIT_MODULE_H

#include "native.h"

#include <time.h>

enum { MLIRJIT_SPARE_BLOCKS = 2, MLIRJIT_SCOPE_BLOCKS = 64 };

struct mlirjit_module {
  uintptr_t handle; // of the Go side
  uintptr_t image_begin, image_end;
  int thread_limit;
  bool end_process, keeps_spares;
  // Set if a call that is cut off may free the blocks that its scope lists.
  bool reclaims;

  struct mlirjit_own_thread *own_thread;
  struct mlirjit_pool *pool;
  bool pool_taken; // by a parallel region, or for good by the teardown
  struct mlirjit_heap *heap;
  void *spare_blocks[MLIRJIT_SPARE_BLOCKS];

  // Waits for tasks that may use a call's stack or arguments, before a failure unwinds that call.
  void (*settle)(void *tasks);
  void *tasks;

  struct mlirjit_handler *exit_handlers;
  bool registered_with_libc, handlers_are_late;
  // The threads that the module started and that still run, and thread-exit handlers in progress.
  int stray_threads;
};

typedef enum {
  MLIRJIT_TRAP,
  MLIRJIT_EXIT,
  MLIRJIT_HOST_ERROR,
  MLIRJIT_ABANDONED, // a wait for a task that failed
} mlirjit_failure_kind;

struct mlirjit_failure {
  mlirjit_failure_kind kind;
  int status;
  bool unwound;    // the code that it happened in did not go on
  uintptr_t error; // a handle of the host's error
  char *message, *place;
};

typedef enum {
  MLIRJIT_ENTRY,    // Go called the module
  MLIRJIT_CATCH,    // mlirjit_try
  MLIRJIT_CALLBACK, // the module called Go
} mlirjit_scope_kind;

// A stretch of a thread's stack that belongs to a module.
typedef struct mlirjit_scope {
  struct mlirjit_scope *outer;
  mlirjit_module *module;
  mlirjit_scope_kind kind;
  int block_count;
  mlirjit_failure *failure;
  void *return_address;
  void *landing[5];
  void *blocks[MLIRJIT_SCOPE_BLOCKS]; // allocated in this scope, and live
} mlirjit_scope;

extern MLIRJIT_THREAD_LOCAL mlirjit_scope *mlirjit_innermost;

// Counts this thread's scopes of one kind: those of the module, or all if it is NULL.
int mlirjit_count_scopes(const mlirjit_module *, mlirjit_scope_kind);

// Hands Go a failure that no caller waits for. The calls that are running return it.
void mlirjit_post(mlirjit_module *, mlirjit_failure *);

// Gives up the running call or task, because what it waits for has failed.
_Noreturn void mlirjit_abandon(mlirjit_module *);

static inline int64_t mlirjit_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

// Tells the CPU that this thread spins.
static inline void mlirjit_relax(void) {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

#endif
