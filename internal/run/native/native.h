// What the engine's C code shares: which module called, how a trap travels back to Go, and how a thread is started.
// A package that includes this header imports package native, which holds the definitions.
#ifndef MLIRJIT_NATIVE_H
#define MLIRJIT_NATIVE_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MLIRJIT_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

typedef struct mlirjit_module mlirjit_module;

// The Context of the native.Import through which the running function was called. Read it first thing: the next call
// of any import on this thread replaces it.
extern MLIRJIT_THREAD_LOCAL void *mlirjit_context;

// A trap, an exit or a host function's error on its way back to Go.
typedef struct mlirjit_failure mlirjit_failure;

// Runs function(argument) on this thread and returns NULL, or else the failure that cut it short, which the caller
// must pass on. It costs a few nanoseconds. Code that switches stacks must not leave one open across a switch.
mlirjit_failure *mlirjit_try(mlirjit_module *, void (*function)(void *), void *argument);

// Leaves for the innermost mlirjit_try on this thread, skipping frames of the module and of the engine, so hold no
// lock. From a fiber it lands on the stack of that mlirjit_try. Under a library's frame it ends the process instead.
// The place is "file:line:column" or NULL.
_Noreturn void mlirjit_trap_at(mlirjit_module *, const char *place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define mlirjit_trap(module, ...) mlirjit_trap_at(module, NULL, __VA_ARGS__)

// Passes on a failure that mlirjit_try caught, on any thread, as if it had happened here. It returns only when the
// failure is a host function's error that cannot unwind from here; the call then reports it when it ends.
void mlirjit_rethrow(mlirjit_module *, mlirjit_failure *);

// Drops a failure, when another is passed on in its place.
void mlirjit_discard(mlirjit_failure *);

// A thread with a large stack, and a signal stack on which its overflow can be reported.
typedef struct {
  pthread_t id;
  void (*function)(void *);
  void *argument;
} mlirjit_thread;

// Starts a thread, to be joined through its id, and returns 0 or an errno. The struct must stay where it is.
int mlirjit_thread_start(mlirjit_thread *, void (*function)(void *), void *argument);

// For a command's handler of SIGSEGV. If a library left this thread running and the fault comes of that library having
// been unloaded, it does not return: the thread sleeps for good, and the module's report lists it.
void mlirjit_park_if_orphaned(uintptr_t fault_address, uintptr_t pc);

// The most threads that the module may use for parallel work, the caller's among them.
int mlirjit_thread_limit(const mlirjit_module *);

#endif
