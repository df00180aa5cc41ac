// Failures: how one is raised, and whether it may unwind.
#include "_cgo_export.h"
#include "internal.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TRAP_STATUS = 134 };

static _Noreturn void end_process(const char *place, const char *message) {
  fflush(NULL);
  if (place && *place)
    fprintf(stderr, "%s: %s\n", place, message);
  else
    fprintf(stderr, "mlirjit: %s\n", message);
  _exit(TRAP_STATUS);
}

static void *need(void *allocated) {
  if (!allocated) end_process(NULL, "out of memory");
  return allocated;
}

static const void *object_of(const void *address) {
  Dl_info info;
  return dladdr(address, &info) ? info.dli_fbase : NULL;
}

static bool may_skip(const mlirjit_module *module, const char *return_address) {
  const char *call = return_address - 1;
  if ((uintptr_t)call >= module->image_begin && (uintptr_t)call < module->image_end) return true;
  return object_of(call) == object_of((const void *)object_of);
}

// Whether only frames of the module and of the engine lie between here and the scope. A fiber's stack ends early.
static bool can_unwind_to(const mlirjit_scope *scope) {
  for (int room = 64;; room *= 8) {
    void **frames = need(malloc(room * sizeof *frames));
    int count = backtrace(frames, room), i = 0;
    while (i < count && frames[i] != scope->return_address && may_skip(scope->module, frames[i])) i++;
    bool reached = i < count ? frames[i] == scope->return_address : count > 0;
    free(frames);
    if (i < room) return reached;
  }
}

static mlirjit_scope *catching_scope(const mlirjit_module *module) {
  mlirjit_scope *scope = mlirjit_innermost;
  return scope && scope->module == module && scope->kind != MLIRJIT_CALLBACK ? scope : NULL;
}

// Of two failures the first is the cause, but one that stops the module must not be lost.
static void record(mlirjit_scope *scope, mlirjit_failure *failure) {
  if (!scope->failure)
    scope->failure = failure;
  else if (failure->kind == MLIRJIT_HOST_ERROR)
    mlirjit_discard(failure);
  else
    mlirjit_post(scope->module, failure);
}

static _Noreturn void unwind(mlirjit_scope *scope, mlirjit_failure *failure) {
  mlirjit_module *module = scope->module;
  record(scope, failure);
  if (scope->kind == MLIRJIT_ENTRY && module->settle) module->settle(module->tasks);
  if (scope->kind == MLIRJIT_ENTRY) mlirjit_reclaim(scope);
  __builtin_longjmp(scope->landing, 1);
}

void mlirjit_rethrow(mlirjit_module *module, mlirjit_failure *failure) {
  mlirjit_scope *scope = catching_scope(module);
  bool fatal = module->end_process && (failure->kind == MLIRJIT_TRAP || failure->kind == MLIRJIT_EXIT);
  failure->unwound = scope && !fatal && can_unwind_to(scope);
  if (failure->unwound) unwind(scope, failure);
  switch (failure->kind) {
  case MLIRJIT_HOST_ERROR:
    if (scope)
      record(scope, failure);
    else
      mlirjit_post(module, failure);
    return;
  case MLIRJIT_EXIT:
    mlirjit_exit_status = failure->status;
    exit(failure->status);
  case MLIRJIT_TRAP:
  case MLIRJIT_ABANDONED:
    end_process(failure->place, failure->message);
  }
}

static _Noreturn void throw(mlirjit_module *module, mlirjit_failure failure) {
  mlirjit_rethrow(module, memcpy(need(malloc(sizeof failure)), &failure, sizeof failure));
  __builtin_unreachable();
}

static _Noreturn void throw_trap(mlirjit_module *module, const char *place, char *message) {
  throw(module, (mlirjit_failure){.kind = MLIRJIT_TRAP, .message = message, .place = need(strdup(place ? place : ""))});
}

static char *format_list(const char *format, va_list arguments) {
  char *text;
  return need(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

static char *format_text(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = format_list(format, arguments);
  va_end(arguments);
  return text;
}

void mlirjit_trap_at(mlirjit_module *module, const char *place, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *message = format_list(format, arguments);
  va_end(arguments);
  throw_trap(module, place, message);
}

void mlirjit_trap_text(const char *message, const char *place) {
  throw_trap(mlirjit_context, place, need(strdup(message)));
}

void mlirjit_trap_values(const char *message, const char *place, long long a, long long b) {
  throw_trap(mlirjit_context, place, format_text(message, a, b));
}

void mlirjit_abort(void) { mlirjit_trap(mlirjit_context, "the module called abort"); }

void mlirjit_unloaded(void) {
  end_process(NULL, "a library called back into a closed module, which called another library that has unloaded");
}

void mlirjit_assert_fail(const char *condition, const char *file, unsigned line) {
  throw_trap(mlirjit_context, format_text("%s:%u", file, line), format_text("assertion failed: %s", condition));
}

void mlirjit_exit(int status) { throw(mlirjit_context, (mlirjit_failure){.kind = MLIRJIT_EXIT, .status = status}); }

void mlirjit_abandon(mlirjit_module *module) {
  throw(module, (mlirjit_failure){.kind = MLIRJIT_ABANDONED, .message = need(strdup("an awaited async task failed"))});
}

void mlirjit_post(mlirjit_module *module, mlirjit_failure *failure) { mlirjitPost(module->handle, failure); }

void mlirjit_discard(mlirjit_failure *failure) {
  if (failure->error) mlirjitDropError(failure->error);
  mlirjit_free_failure(failure);
}

void mlirjit_free_failure(mlirjit_failure *failure) {
  free(failure->message);
  free(failure->place);
  free(failure);
}
