// A module's exit handlers and threads. libc would keep their addresses for longer than the module is mapped.
#include "internal.h"

#include <errno.h>
#include <stdlib.h>

// glibc exports these and declares them in no header.
int __cxa_atexit(void (*function)(void *), void *argument, void *owner);
int __cxa_at_quick_exit(void (*function)(void *), void *owner);
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *owner);
void __cxa_finalize(void *owner);

typedef struct mlirjit_handler {
  struct mlirjit_handler *older;
  void (*function)(void *);
  void (*function_of_status)(int, void *);
  void *argument, *owner;
  // The rest is for thread-exit handlers.
  mlirjit_module *module;
  pthread_t thread;
  bool on_callers_thread;
} handler;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static handler *thread_handlers;

static MLIRJIT_THREAD_LOCAL mlirjit_module *thread_starter;

static int push(handler **list, handler fields) {
  handler *node = malloc(sizeof *node);
  if (!node) return -1;
  *node = fields;
  pthread_mutex_lock(&lock);
  node->older = *list;
  *list = node;
  pthread_mutex_unlock(&lock);
  return 0;
}

typedef bool filter(const handler *, const void *key);

static bool is_any(const handler *node, const void *unused) { return true; }
static bool is_of_module(const handler *node, const void *module) { return node->module == module; }
static bool is_of_thread(const handler *node, const void *unused) { return pthread_equal(node->thread, pthread_self()); }
static bool is_of_owner(const handler *node, const void *owner) { return node->function && (!owner || node->owner == owner); }

// Go's threads may never end, and once the calls are over none of them runs the module's code again.
static bool is_due_at_close(const handler *node, const void *module) {
  return node->module == module && (node->on_callers_thread || is_of_thread(node, NULL));
}

static handler **find(handler **list, filter *matches, const void *key) {
  while (*list && !matches(*list, key)) list = &(*list)->older;
  return list;
}

static bool holds(handler **list, filter *matches, const void *key) {
  pthread_mutex_lock(&lock);
  bool found = *find(list, matches, key) != NULL;
  pthread_mutex_unlock(&lock);
  return found;
}

static void count_strays(mlirjit_module *module, int change) {
  __atomic_add_fetch(&module->stray_threads, change, __ATOMIC_SEQ_CST);
}

int mlirjit_stray_threads(mlirjit_module *module) { return __atomic_load_n(&module->stray_threads, __ATOMIC_SEQ_CST); }

static bool pop(handler **list, filter *matches, const void *key, handler *popped) {
  pthread_mutex_lock(&lock);
  handler **link = find(list, matches, key), *node = *link;
  if (node) {
    *popped = *node;
    *link = node->older;
    // Counted under the lock, so that its module cannot be unmapped between here and the handler's end.
    if (matches == is_of_thread) count_strays(node->module, 1);
  }
  pthread_mutex_unlock(&lock);
  bool found = node != NULL;
  free(node);
  return found;
}

static int add_exit_handler(handler fields) {
  mlirjit_module *module = mlirjit_context;
  if (__atomic_load_n(&module->handlers_are_late, __ATOMIC_RELAXED)) {
    module->registered_with_libc = true;
    if (__cxa_atexit(mlirjit_run_exit_handler, module, module) != 0) return -1;
  } else {
    mlirjit_watch_exit();
  }
  return push(&module->exit_handlers, fields);
}

int mlirjit_atexit(void (*function)(void *)) { return add_exit_handler((handler){.function = function}); }

int mlirjit_cxa_atexit(void (*function)(void *), void *argument, void *owner) {
  return add_exit_handler((handler){.function = function, .argument = argument, .owner = owner});
}

// libc's would miss the module's handlers, and with no owner would run those of the whole process.
void mlirjit_cxa_finalize(void *owner) {
  mlirjit_module *module = mlirjit_context;
  for (handler next; pop(&module->exit_handlers, is_of_owner, owner, &next);) next.function(next.argument);
}

void mlirjit_pass_on_late_handlers(mlirjit_module *module) {
  __atomic_store_n(&module->handlers_are_late, true, __ATOMIC_RELAXED);
}

int mlirjit_on_exit(void (*function)(int, void *), void *argument) {
  return add_exit_handler((handler){.function_of_status = function, .argument = argument});
}

bool mlirjit_has_exit_handler(mlirjit_module *module) { return holds(&module->exit_handlers, is_any, module); }

void mlirjit_run_exit_handler(void *argument) {
  mlirjit_module *module = argument;
  handler next;
  if (!pop(&module->exit_handlers, is_any, module, &next)) return;
  if (next.function)
    next.function(next.argument);
  else
    next.function_of_status(mlirjit_exit_status, next.argument);
}

static void thread_ends(void *unused) {
  (void)unused;
  for (handler next; pop(&thread_handlers, is_of_thread, NULL, &next); count_strays(next.module, -1)) {
    mlirjit_failure *failure = mlirjit_try(next.module, next.function, next.argument);
    if (failure) mlirjit_post(next.module, failure);
  }
  if (thread_starter) count_strays(thread_starter, -1);
  thread_starter = NULL;
}

static pthread_key_t thread_end_key;
static void create_thread_end_key(void) { pthread_key_create(&thread_end_key, thread_ends); }

static void notice_thread_end(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_thread_end_key);
  pthread_setspecific(thread_end_key, &thread_end_key);
}

int mlirjit_thread_atexit(void (*function)(void *), void *argument) {
  mlirjit_module *module = mlirjit_context;
  notice_thread_end();
  return push(&thread_handlers, (handler){.function = function,
                                          .argument = argument,
                                          .module = module,
                                          .thread = pthread_self(),
                                          .on_callers_thread = mlirjit_count_scopes(module, MLIRJIT_ENTRY) > 0});
}

bool mlirjit_has_thread_handler(mlirjit_module *module) { return holds(&thread_handlers, is_due_at_close, module); }

void mlirjit_run_thread_handler(void *module) {
  handler next;
  if (pop(&thread_handlers, is_due_at_close, module, &next)) next.function(next.argument);
}

int mlirjit_at_quick_exit(void (*function)(void *)) {
  mlirjit_module *module = mlirjit_context;
  module->registered_with_libc = true;
  return __cxa_at_quick_exit(function, module);
}

int mlirjit_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void)) {
  mlirjit_module *module = mlirjit_context;
  module->registered_with_libc = true;
  return __register_atfork(prepare, parent, child, module);
}

// __cxa_finalize also takes an owner's quick-exit and fork handlers off libc's lists.
void mlirjit_drop_handlers(mlirjit_module *module) {
  handler dropped;
  if (module->registered_with_libc) __cxa_finalize(module);
  while (pop(&thread_handlers, is_of_module, module, &dropped)) continue;
  while (pop(&module->exit_handlers, is_any, module, &dropped)) continue;
}

typedef struct {
  mlirjit_module *module;
  void *(*function)(void *);
  void *argument;
} thread_start;

static void *run_modules_thread(void *argument) {
  thread_start start = *(thread_start *)argument;
  free(argument);
  thread_starter = start.module;
  notice_thread_end();
  return start.function(start.argument);
}

int mlirjit_pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*function)(void *), void *argument) {
  mlirjit_module *module = mlirjit_context;
  thread_start *start = malloc(sizeof *start);
  if (!start) return EAGAIN;
  *start = (thread_start){module, function, argument};
  count_strays(module, 1);
  int error = pthread_create(id, attributes, run_modules_thread, start);
  if (error) {
    count_strays(module, -1);
    free(start);
  }
  return error;
}

// A caller would wait for ever for a thread that ended under it.
void mlirjit_pthread_exit(void *result) {
  if (mlirjit_innermost) mlirjit_trap(mlirjit_context, "the module called pthread_exit on a thread that it did not start");
  pthread_exit(result);
}
