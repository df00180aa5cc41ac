// Notices a call of exit, by anyone, before the handlers that libraries registered have run.
#include "_cgo_export.h"
#include "internal.h"

#include <stdlib.h>
#include <unistd.h>

// glibc exports these and declares them in no header.
int __cxa_thread_atexit_impl(void (*function)(void *), void *argument, void *owner);
int __cxa_atexit(void (*function)(void *), void *argument, void *owner);
void __cxa_finalize(void *owner);

int mlirjit_exit_status;
MLIRJIT_THREAD_LOCAL bool mlirjit_thread_watched;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t process, exiting_thread;
static MLIRJIT_THREAD_LOCAL bool withdrawing;

// Whether no other thread began to exit before this one.
static bool exits_first(void) {
  pid_t first = 0, self = gettid();
  return __atomic_compare_exchange_n(&exiting_thread, &first, self, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED) || first == self;
}

static void exiting(void *unused) {
  // A forked child has no Go runtime to call.
  if (withdrawing || getpid() != __atomic_load_n(&process, __ATOMIC_RELAXED)) return;
  exits_first();
  mlirjitExiting();
}

void mlirjit_exit_process(int status) {
  // A second exit would cut the first one's handlers short, and replace its status.
  while (!exits_first()) pause();
  mlirjit_exit_status = status;
  exiting(NULL);
  exit(status);
}

// exit runs the calling thread's destructors before any handler. A thread that merely ends has no scope open. From glibc
// 2.41 on only the first thread to exit gets this far: any other blocks for good.
static void thread_destructor(void *unused) {
  if (mlirjit_innermost) exiting(unused);
}

void mlirjit_watch_thread(void) {
  mlirjit_thread_watched = true;
  __cxa_thread_atexit_impl(thread_destructor, NULL, &process);
}

// For an exit on any other thread there are two handlers: one for good, and one that is moved to the top of libc's list.
// libc reuses free places only at that top, so the moving one must not lie under what comes and goes with a library.
static char moving;

static void withdraw(void) {
  withdrawing = true;
  __cxa_finalize(&moving);
  withdrawing = false;
}

void mlirjit_lower_exit_watch(void) {
  pthread_mutex_lock(&lock);
  withdraw();
  pthread_mutex_unlock(&lock);
}

void mlirjit_watch_exit(void) {
  pthread_mutex_lock(&lock);
  if (process) {
    withdraw();
    __cxa_atexit(exiting, NULL, &moving);
  } else {
    __atomic_store_n(&process, getpid(), __ATOMIC_RELAXED);
    __cxa_atexit(exiting, NULL, &process);
  }
  pthread_mutex_unlock(&lock);
}
