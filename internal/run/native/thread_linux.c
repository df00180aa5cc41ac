// The threads that the engine starts, and among them a module's own.
#include "internal.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum {
  LEAST_STACK = 64 << 20,
  MOST_STACK = 1 << 30,
  STACK_GUARD = 1 << 20, // a frame that holds a buffer must not step over it
  SIGNAL_STACK = 128 << 10,
  SPINS = 300, // some microseconds, which is what a sleep and a wake-up cost
};

MLIRJIT_THREAD_LOCAL bool mlirjit_is_engines_thread;

static size_t stack_size(void) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur < LEAST_STACK) return LEAST_STACK;
  return limit.rlim_cur < MOST_STACK ? limit.rlim_cur : MOST_STACK;
}

static void *thread_main(void *argument) {
  mlirjit_thread *thread = argument;
  char signal_stack[SIGNAL_STACK];
  sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
  mlirjit_is_engines_thread = true;
  mlirjit_watch_thread();
  thread->function(thread->argument);
  sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
  return NULL;
}

int mlirjit_thread_start(mlirjit_thread *thread, void (*function)(void *), void *argument) {
  thread->function = function;
  thread->argument = argument;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_size());
  pthread_attr_setguardsize(&attributes, STACK_GUARD);
  int error = pthread_create(&thread->id, &attributes, thread_main, thread);
  pthread_attr_destroy(&attributes);
  return error;
}

int mlirjit_thread_limit(const mlirjit_module *module) { return module->thread_limit; }

struct mlirjit_own_thread {
  mlirjit_thread thread;
  mlirjit_module *module;
  char name[16];
  pthread_mutex_t turn;
  sem_t asked, answered;
  void (*function)(void *); // NULL ends the thread
  void *argument;
  mlirjit_scope *callers_scope;
  mlirjit_failure *failure;
};

static void await(sem_t *semaphore) {
  for (int i = 0; i < SPINS; i++) {
    if (sem_trywait(semaphore) == 0) return;
    mlirjit_relax();
  }
  while (sem_wait(semaphore) != 0) continue;
}

static void serve(void *argument) {
  struct mlirjit_own_thread *own = argument;
  pthread_setname_np(pthread_self(), own->name);
  for (await(&own->asked); own->function; await(&own->asked)) {
    // The caller waits, so a module that it is inside of must not be waited for here either.
    mlirjit_innermost = own->callers_scope;
    own->failure = mlirjit_run_here(own->module, own->function, own->argument);
    mlirjit_innermost = NULL;
    sem_post(&own->answered);
  }
}

int mlirjit_own_thread_start(mlirjit_module *module, const char *name) {
  struct mlirjit_own_thread *own = malloc(sizeof *own);
  if (!own) return ENOMEM;
  *own = (struct mlirjit_own_thread){.module = module, .turn = PTHREAD_MUTEX_INITIALIZER};
  snprintf(own->name, sizeof own->name, "%s", name);
  sem_init(&own->asked, 0, 0);
  sem_init(&own->answered, 0, 0);
  int error = mlirjit_thread_start(&own->thread, serve, own);
  if (error)
    free(own);
  else
    module->own_thread = own;
  return error;
}

mlirjit_failure *mlirjit_own_thread_run(mlirjit_module *module, void (*function)(void *), void *argument) {
  struct mlirjit_own_thread *own = module->own_thread;
  pthread_mutex_lock(&own->turn);
  own->function = function;
  own->argument = argument;
  own->callers_scope = mlirjit_innermost;
  sem_post(&own->asked);
  await(&own->answered);
  mlirjit_failure *failure = own->failure;
  pthread_mutex_unlock(&own->turn);
  return failure;
}

void mlirjit_own_thread_join(mlirjit_module *module) {
  struct mlirjit_own_thread *own = module->own_thread;
  module->own_thread = NULL;
  own->function = NULL;
  sem_post(&own->asked);
  pthread_join(own->thread.id, NULL);
  free(own);
}
