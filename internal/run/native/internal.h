// What the files of this package share with each other and with its Go side.
#ifndef MLIRJIT_NATIVE_INTERNAL_H
#define MLIRJIT_NATIVE_INTERNAL_H

#include "module.h"

// scope.c
mlirjit_failure *mlirjit_call(uintptr_t module, uintptr_t entry, uint64_t *frame);
mlirjit_failure *mlirjit_run_here(mlirjit_module *, void (*function)(void *), void *argument);
bool mlirjit_is_inside(const mlirjit_module *);
void mlirjit_call_host(int64_t index, uint64_t *frame);
void mlirjit_forget_callback(void);

// trap.c
void mlirjit_free_failure(mlirjit_failure *);
void mlirjit_trap_text(const char *message, const char *place);
void mlirjit_trap_values(const char *message, const char *place, long long a, long long b);
void mlirjit_abort(void);
void mlirjit_unloaded(void);
void mlirjit_assert_fail(const char *condition, const char *file, unsigned line);
void mlirjit_exit(int status);

// thread_linux.c
extern MLIRJIT_THREAD_LOCAL bool mlirjit_is_engines_thread;
int mlirjit_own_thread_start(mlirjit_module *, const char *name);
mlirjit_failure *mlirjit_own_thread_run(mlirjit_module *, void (*function)(void *), void *argument);
void mlirjit_own_thread_join(mlirjit_module *);

// orphans_linux.c
void mlirjit_adopt_threads(const char *name);
void mlirjit_orphan_threads(void);

// handlers_linux.c
int mlirjit_atexit(void (*function)(void *));
int mlirjit_cxa_atexit(void (*function)(void *), void *argument, void *owner);
void mlirjit_cxa_finalize(void *owner);
int mlirjit_on_exit(void (*function)(int, void *), void *argument);
int mlirjit_thread_atexit(void (*function)(void *), void *argument);
int mlirjit_at_quick_exit(void (*function)(void *));
int mlirjit_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void));
int mlirjit_pthread_create(pthread_t *, const pthread_attr_t *, void *(*function)(void *), void *argument);
void mlirjit_pthread_exit(void *result);
bool mlirjit_has_exit_handler(mlirjit_module *);
bool mlirjit_has_thread_handler(mlirjit_module *);
void mlirjit_run_exit_handler(void *module);
void mlirjit_run_thread_handler(void *module);
void mlirjit_pass_on_late_handlers(mlirjit_module *);
void mlirjit_drop_handlers(mlirjit_module *);
int mlirjit_stray_threads(mlirjit_module *);

// exit_linux.c
extern int mlirjit_exit_status;
extern MLIRJIT_THREAD_LOCAL bool mlirjit_thread_watched;
void mlirjit_watch_thread(void);
void mlirjit_watch_exit(void);
void mlirjit_lower_exit_watch(void);
void mlirjit_exit_process(int status);

// allocator.c
void *mlirjit_malloc(size_t size);
void *mlirjit_aligned_alloc(size_t alignment, size_t size);
void mlirjit_free(void *block);
void mlirjit_free_block(mlirjit_module *, void *block);
void mlirjit_free_spares(mlirjit_module *);
void mlirjit_reclaim(mlirjit_scope *);

// heap.c
typedef struct {
  void *address;
  size_t size;
  uintptr_t caller;
} mlirjit_block;
bool mlirjit_heap_start(mlirjit_module *);
void *mlirjit_heap_malloc(size_t size);
void *mlirjit_heap_calloc(size_t count, size_t size);
void *mlirjit_heap_realloc(void *block, size_t size);
void *mlirjit_heap_aligned_alloc(size_t alignment, size_t size);
int mlirjit_heap_posix_memalign(void **block, size_t alignment, size_t size);
void mlirjit_heap_free(mlirjit_module *, void *block);
size_t mlirjit_heap_blocks(mlirjit_module *, mlirjit_block *blocks, size_t room);
void mlirjit_heap_end(mlirjit_module *);

// thunk_amd64.c
enum { MLIRJIT_THUNK_SIZE = 32 };
void mlirjit_write_thunk(void *code, void *function, void *context);

#endif
