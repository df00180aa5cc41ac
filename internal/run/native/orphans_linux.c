// Nothing tells beforehand whether a library's destructors will end its threads, and one that goes on after dlclose
// faults. A command, which has one module at a time, knows such a thread by the name that it inherited or took.
#include "internal.h"

#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { NAME_SIZE = 16, NEAR_NULL = 64 << 10 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char go_threads[NAME_SIZE], live_module[NAME_SIZE];
static bool unloaded;

void mlirjit_adopt_threads(const char *name) {
  pthread_mutex_lock(&lock);
  if (!*go_threads) prctl(PR_GET_NAME, go_threads);
  snprintf(live_module, sizeof live_module, "%s", name);
  pthread_mutex_unlock(&lock);
}

void mlirjit_orphan_threads(void) {
  pthread_mutex_lock(&lock);
  unloaded = *go_threads;
  *live_module = 0;
  pthread_mutex_unlock(&lock);
}

void mlirjit_park_if_orphaned(uintptr_t fault_address, uintptr_t pc) {
  char name[NAME_SIZE] = "";
  prctl(PR_GET_NAME, name);
  bool orphan = unloaded && !mlirjit_innermost && strcmp(name, go_threads) != 0 && strcmp(name, live_module) != 0;
  // A null pointer is the thread's own doing.
  while (orphan && (fault_address == pc || fault_address >= NEAR_NULL)) pause();
}
