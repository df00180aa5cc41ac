// Finds where another thread began, as a debugger does.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

// The thread may end meanwhile, so the kernel does the reading. It gives 0 for memory that has gone.
static uintptr_t peek(uintptr_t address) {
  uintptr_t word = 0;
  process_vm_readv(getpid(), &(struct iovec){&word, sizeof word}, 1, &(struct iovec){(void *)address, sizeof word}, 1, 0);
  return word;
}

// The head of a thread's list of robust mutexes lies at a fixed place in its pthread_t. Setting it is a thread's first act.
static bool find_robust_list(int thread, uintptr_t *head) {
  size_t size;
  return syscall(SYS_get_robust_list, thread, head, &size) == 0;
}

// Gives the thread's function, and the first word that its argument points to: for a std::thread, a virtual table in the
// library that made it. Either is 0 if it is unknown. Returns false for a thread that has yet to run.
bool mlirjit_thread_origins(int thread, uintptr_t origins[2]) {
  // glibc describes the field for libthread_db, as its size in bits, its count and its offset. The argument follows it.
  const uint32_t *field = dlsym(RTLD_DEFAULT, "_thread_db_pthread_start_routine");
  uintptr_t theirs, mine;
  if (!field || !find_robust_list(thread, &theirs) || !find_robust_list(0, &mine) || !mine) return true;
  if (!theirs) return false;
  uintptr_t function = theirs - (mine - pthread_self()) + field[2];
  origins[0] = peek(function);
  origins[1] = peek(peek(function + sizeof function));
  return true;
}
