// The crossings between Go and a module. Each opens a scope on its thread's stack.
#include "_cgo_export.h"
#include "internal.h"

#include <stdlib.h>

MLIRJIT_THREAD_LOCAL void *mlirjit_context;
MLIRJIT_THREAD_LOCAL mlirjit_scope *mlirjit_innermost;

// An initialiser would clear all of the scope.
static inline void open_scope(mlirjit_scope *scope, mlirjit_module *module, mlirjit_scope_kind kind) {
  scope->outer = mlirjit_innermost;
  scope->module = module;
  scope->kind = kind;
  scope->block_count = 0;
  scope->failure = NULL;
  mlirjit_innermost = scope;
}

// The compiler's own setjmp stores three words, where libc's stores eight and mangles them.
__attribute__((noinline)) static mlirjit_failure *run_in_scope(mlirjit_module *module, mlirjit_scope_kind kind,
                                                               void (*function)(void *), void *argument) {
  mlirjit_scope scope;
  scope.return_address = __builtin_return_address(0);
  open_scope(&scope, module, kind);
  if (!__builtin_setjmp(scope.landing)) function(argument);
  mlirjit_innermost = scope.outer;
  return scope.failure;
}

mlirjit_failure *mlirjit_try(mlirjit_module *module, void (*function)(void *), void *argument) {
  return run_in_scope(module, MLIRJIT_CATCH, function, argument);
}

mlirjit_failure *mlirjit_run_here(mlirjit_module *module, void (*function)(void *), void *argument) {
  if (__builtin_expect(!mlirjit_thread_watched, false)) mlirjit_watch_thread();
  return run_in_scope(module, MLIRJIT_ENTRY, function, argument);
}

mlirjit_failure *mlirjit_call(uintptr_t module_address, uintptr_t function_address, uint64_t *argument) {
  mlirjit_module *module = (mlirjit_module *)module_address;
  void (*function)(void *) = (void (*)(void *))function_address;
  // A call from a callback stays where it is: the module's own thread is waiting for that callback.
  if (__builtin_expect(module->own_thread != NULL, false) && !mlirjit_is_inside(module))
    return mlirjit_own_thread_run(module, function, argument);
  return mlirjit_run_here(module, function, argument);
}

int mlirjit_count_scopes(const mlirjit_module *module, mlirjit_scope_kind kind) {
  int count = 0;
  for (const mlirjit_scope *scope = mlirjit_innermost; scope; scope = scope->outer)
    count += scope->kind == kind && (!module || scope->module == module);
  return count;
}

bool mlirjit_is_inside(const mlirjit_module *module) {
  for (const mlirjit_scope *scope = mlirjit_innermost; scope; scope = scope->outer)
    if (scope->module == module) return true;
  return false;
}

void mlirjit_call_host(int64_t index, uint64_t *frame) {
  mlirjit_module *module = mlirjit_context;
  mlirjit_scope scope;
  open_scope(&scope, module, MLIRJIT_CALLBACK);
  bool foreign = !scope.outer || mlirjit_is_engines_thread;
  bool rooted = foreign || scope.outer->kind != MLIRJIT_ENTRY || module->tasks;
  uintptr_t error = mlirjitCallHost(module->handle, index, frame, rooted, foreign);
  mlirjit_innermost = scope.outer;
  if (!error) return;
  mlirjit_failure *failure = malloc(sizeof *failure);
  if (!failure) mlirjit_trap(module, "out of memory");
  *failure = (mlirjit_failure){.kind = MLIRJIT_HOST_ERROR, .error = error};
  mlirjit_rethrow(module, failure);
}

// Go ends a goroutine inside a callback by dropping the native frames above it, back to the call that it made.
void mlirjit_forget_callback(void) {
  mlirjit_scope *scope = mlirjit_innermost;
  while (scope && scope->kind != MLIRJIT_ENTRY) scope = scope->outer;
  mlirjit_innermost = scope ? scope->outer : NULL;
}
