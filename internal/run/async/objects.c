// MLIR's async runtime interface. Tokens, values and groups are all one object that becomes ready once.
#include "async.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct object object;

typedef struct awaiter {
  struct awaiter *next;
  enum { COROUTINE, SCHEDULER, GROUP } kind;
  mlirjit_task task;
  object *group;
} awaiter;

// Stands for the list of awaiters once an object is ready.
static awaiter ready;

struct object {
  mlirjit_async *runtime;
  mlirjit_async_kind kind;
  atomic_bool failed;
  atomic_int_least64_t references;
  _Atomic(awaiter *) awaiters;           // newest first
  atomic_int_least64_t pending, members; // of a group
  char storage[];                        // of a value
};

// A value may be a vector, which the module stores with aligned instructions.
enum { STORAGE_ALIGNMENT = 64 };

static void *allocate(mlirjit_async *runtime, size_t size) {
  void *block = malloc(size);
  if (!block) mlirjit_trap(runtime->module, "out of memory for async objects");
  return block;
}

static object *create(mlirjit_async_kind kind, int64_t references, size_t storage) {
  mlirjit_async *runtime = mlirjit_context;
  object *o = allocate(runtime, sizeof *o + storage);
  *o = (object){.runtime = runtime, .kind = kind, .references = references};
  memset(o->storage, 0, storage);
  __atomic_add_fetch(&runtime->live[kind], 1, __ATOMIC_RELAXED);
  return o;
}

// A token or a value starts with a second reference, which making it ready drops.
static object *create_token(void) { return create(MLIRJIT_TOKEN, 2, 0); }
static object *create_value(int64_t size) { return create(MLIRJIT_VALUE, 2, size + STORAGE_ALIGNMENT - 1); }

static object *create_group(int64_t size) {
  object *group = create(MLIRJIT_GROUP, 1, 0);
  group->pending = size;
  group->awaiters = size > 0 ? NULL : &ready;
  return group;
}

static void *storage_of(object *value) { return value->storage + -(uintptr_t)value->storage % STORAGE_ALIGNMENT; }

static void add_references(object *o, int64_t count) {
  atomic_fetch_add_explicit(&o->references, count, memory_order_relaxed);
}

static void drop_references(object *o, int64_t count) {
  if (atomic_fetch_sub(&o->references, count) != count) return;
  __atomic_sub_fetch(&o->runtime->live[o->kind], 1, __ATOMIC_RELAXED);
  free(o);
}

static bool is_ready(void *o) { return atomic_load(&((object *)o)->awaiters) == &ready; }
static bool is_failed(object *o) { return atomic_load(&o->failed); }

static bool add_awaiter(object *o, awaiter fields) {
  fields.next = atomic_load(&o->awaiters);
  if (fields.next == &ready) return false;
  awaiter *node = allocate(o->runtime, sizeof *node);
  *node = fields;
  while (!atomic_compare_exchange_weak(&o->awaiters, &node->next, node)) {
    if (node->next == &ready) {
      free(node);
      return false;
    }
  }
  return true;
}

static void count_member(object *group, bool failed);

// Makes an object ready and drops a reference to it, before the awaiters run: they may well be the module's last act.
static void complete(object *o) {
  struct mlirjit_scheduler *scheduler = o->runtime->scheduler;
  bool failed = is_failed(o);
  awaiter *oldest = NULL;
  for (awaiter *node = atomic_exchange(&o->awaiters, &ready), *next; node && node != &ready; node = next) {
    next = node->next;
    node->next = oldest;
    oldest = node;
  }
  drop_references(o, 1);
  while (oldest) {
    awaiter node = *oldest;
    free(oldest);
    oldest = node.next;
    if (node.kind == GROUP)
      count_member(node.group, failed);
    else if (node.kind == SCHEDULER)
      node.task.resume(node.task.handle);
    else
      mlirjit_continue(scheduler, node.task);
  }
}

static void fail(object *o) {
  atomic_store(&o->failed, true);
  complete(o);
}

static void count_member(object *group, bool failed) {
  if (failed) atomic_store(&group->failed, true);
  if (atomic_fetch_sub(&group->pending, 1) == 1)
    complete(group);
  else
    drop_references(group, 1);
}

static int64_t add_to_group(object *token, object *group) {
  int64_t rank = atomic_fetch_add_explicit(&group->members, 1, memory_order_relaxed);
  add_references(group, 1);
  if (!add_awaiter(token, (awaiter){.kind = GROUP, .group = group})) count_member(group, is_failed(token));
  return rank;
}

static bool notify(void *o, mlirjit_task task) { return add_awaiter(o, (awaiter){.kind = SCHEDULER, .task = task}); }

static void await(object *o) {
  if (!is_ready(o)) mlirjit_await(o->runtime->scheduler, (mlirjit_event){is_ready, notify, o});
}

static void await_and_execute(object *o, void *handle, void (*resume)(void *)) {
  struct mlirjit_scheduler *scheduler = o->runtime->scheduler;
  mlirjit_task task = {resume, handle};
  if (!add_awaiter(o, (awaiter){.kind = COROUTINE, .task = task})) mlirjit_continue(scheduler, task);
}

static void execute(void *handle, void (*resume)(void *)) {
  mlirjit_submit(((mlirjit_async *)mlirjit_context)->scheduler, (mlirjit_task){resume, handle});
}

static int64_t count_workers(void) { return mlirjit_thread_limit(((mlirjit_async *)mlirjit_context)->module); }

static void print_thread(void) {
  printf("Current thread id: %lu\n", pthread_self());
  fflush(stdout);
}

void *mlirjit_async_lookup(const char *name) {
  static const struct {
    const char *name;
    void *function;
  } functions[] = {
      {"mlirAsyncRuntimeAddRef", add_references},
      {"mlirAsyncRuntimeDropRef", drop_references},
      {"mlirAsyncRuntimeCreateToken", create_token},
      {"mlirAsyncRuntimeCreateValue", create_value},
      {"mlirAsyncRuntimeCreateGroup", create_group},
      {"mlirAsyncRuntimeAddTokenToGroup", add_to_group},
      {"mlirAsyncRuntimeEmplaceToken", complete},
      {"mlirAsyncRuntimeEmplaceValue", complete},
      {"mlirAsyncRuntimeSetTokenError", fail},
      {"mlirAsyncRuntimeSetValueError", fail},
      {"mlirAsyncRuntimeIsTokenError", is_failed},
      {"mlirAsyncRuntimeIsValueError", is_failed},
      {"mlirAsyncRuntimeIsGroupError", is_failed},
      {"mlirAsyncRuntimeAwaitToken", await},
      {"mlirAsyncRuntimeAwaitValue", await},
      {"mlirAsyncRuntimeAwaitAllInGroup", await},
      {"mlirAsyncRuntimeGetValueStorage", storage_of},
      {"mlirAsyncRuntimeExecute", execute},
      {"mlirAsyncRuntimeAwaitTokenAndExecute", await_and_execute},
      {"mlirAsyncRuntimeAwaitValueAndExecute", await_and_execute},
      {"mlirAsyncRuntimeAwaitAllInGroupAndExecute", await_and_execute},
      {"mlirAsyncRuntimGetNumWorkerThreads", count_workers}, // MLIR's spelling
      {"mlirAsyncRuntimePrintCurrentThreadId", print_thread},
  };
  for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
    if (strcmp(functions[i].name, name) == 0) return functions[i].function;
  return NULL;
}

mlirjit_async *mlirjit_async_create(mlirjit_module *module) {
  mlirjit_async *runtime = aligned_alloc(_Alignof(mlirjit_async), sizeof *runtime);
  if (!runtime) return NULL;
  *runtime = (mlirjit_async){.module = module, .scheduler = mlirjit_scheduler_create(module)};
  if (runtime->scheduler) return runtime;
  free(runtime);
  return NULL;
}

int64_t mlirjit_async_live(mlirjit_async *runtime, mlirjit_async_kind kind) {
  return __atomic_load_n(&runtime->live[kind], __ATOMIC_RELAXED);
}

void mlirjit_async_free(mlirjit_async *runtime) {
  mlirjit_scheduler_free(runtime->scheduler);
  free(runtime);
}
