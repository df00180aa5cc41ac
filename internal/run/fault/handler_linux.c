#define _GNU_SOURCE
#include "fault.h"

#include "../native/native.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

enum { MAX_FRAMES = 256, LOCK_TRIES = 200, NEAR_STACK_POINTER = 64 << 10 };

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};
static const char *command_name;

// One thread reports, so its state is static and spares the small signal stack.
static atomic_int reporter;
static sigjmp_buf give_up;
static struct frame {
  uintptr_t pc;
  unsigned repeats;
} frames[MAX_FRAMES];
static unsigned frame_count;

// Runs a step of the report that may itself fault, since the process is damaged.
#define ATTEMPT(step)                                                                                                  \
  if (sigsetjmp(give_up, 0) == 0)                                                                                      \
  step

// Another thread may hold the stream for good, so this does not wait long for it.
static void flush(FILE *stream) {
  for (int i = 0; i < LOCK_TRIES && ftrylockfile(stream) != 0; i++)
    usleep(1000);
  fflush_unlocked(stream);
}

static void print_headline(int signal, const siginfo_t *info, const void *context) {
  char cause[64] = "", line[256];
  uintptr_t address = (uintptr_t)info->si_addr;
  bool by_cpu = info->si_code > 0;
  if (by_cpu && (signal == SIGSEGV || signal == SIGBUS)) {
    if (info->si_code == SI_KERNEL)
      strcpy(cause, ": a misaligned or invalid address");
    else if (address - mlirjit_fault_sp(context) + NEAR_STACK_POINTER < 2 * NEAR_STACK_POINTER)
      strcpy(cause, ": stack overflow");
    else
      snprintf(cause, sizeof cause, ": bad access at address 0x%" PRIxPTR, address);
  } else if (signal == SIGFPE && info->si_code == FPE_INTDIV) {
    strcpy(cause, ": integer division by zero, or one that overflows");
  }
  int length = snprintf(line, sizeof line, "%s: fatal signal SIG%s (%s)%s\n", command_name, sigabbrev_np(signal),
                        sigdescr_np(signal), cause);
  (void)!write(STDERR_FILENO, line, length);
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *unused) {
  int interrupted;
  uintptr_t pc = _Unwind_GetIPInfo(context, &interrupted);
  if (pc == 0)
    return _URC_END_OF_STACK;
  if (frame_count == 0 && !interrupted)
    return _URC_NO_REASON; // still in this handler
  pc -= !interrupted;      // a return address may belong to the line after the call
  if (frame_count > 0 && frames[frame_count - 1].pc == pc)
    return ++frames[frame_count - 1].repeats < 1u << 24 ? _URC_NO_REASON : _URC_END_OF_STACK;
  frames[frame_count++].pc = pc;
  return frame_count < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void collect_frames(int signal, const siginfo_t *info, void *context) {
  if (signal == SIGSEGV && info->si_code > 0 && (uintptr_t)info->si_addr == mlirjit_fault_pc(context))
    mlirjit_fault_undo_call(context); // a call through a bad pointer
  _Unwind_Backtrace(add_frame, NULL);
}

static void print_frames(void) {
  static char self[] = "/proc/self/exe", places[MAX_FRAMES][32];
  static char *arguments[2 * MAX_FRAMES + 2] = {MLIRJIT_FAULT_HELPER};
  for (unsigned i = 0; i < frame_count; i++) {
    uintptr_t address = frames[i].pc;
    char *file = "";
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) == 0) {
      address -= object.dlfo_link_map->l_addr;
      file = *object.dlfo_link_map->l_name ? object.dlfo_link_map->l_name : self;
    }
    snprintf(places[i], sizeof places[i], "%" PRIxPTR " %u", address, frames[i].repeats);
    arguments[2 * i + 1] = file;
    arguments[2 * i + 2] = places[i];
  }
  pid_t helper;
  if (posix_spawn(&helper, self, NULL, NULL, arguments, environ) == 0)
    waitpid(helper, NULL, 0);
}

static void report(int signal, siginfo_t *info, void *context) {
  // While the loader maps a library, parts of it lie past the end of its file and give SIGBUS.
  if ((signal == SIGSEGV || signal == SIGBUS) && info->si_code > 0)
    mlirjit_park_if_orphaned((uintptr_t)info->si_addr, mlirjit_fault_pc(context));
  int first = 0;
  if (!atomic_compare_exchange_strong(&reporter, &first, gettid())) {
    if (first == gettid())
      siglongjmp(give_up, 1);
    for (;;)
      pause();
  }
  ATTEMPT(flush(stdout));
  ATTEMPT(flush(stderr));
  ATTEMPT(print_headline(signal, info, context));
  ATTEMPT(collect_frames(signal, info, context));
  ATTEMPT(print_frames());
  sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  raise(signal);
}

void mlirjit_fault_install(const char *command) {
  command_name = command;
  struct sigaction action = {.sa_sigaction = report, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
  sigfillset(&action.sa_mask);
  enum { COUNT = sizeof fatal_signals / sizeof *fatal_signals };
  for (int i = 0; i < COUNT; i++)
    sigdelset(&action.sa_mask, fatal_signals[i]);
  for (int i = 0; i < COUNT; i++)
    sigaction(fatal_signals[i], &action, NULL);
  // These end a native program. Go would answer Ctrl-\ with a dump of its goroutines, and ignore the others.
  static const int left_to_the_system[] = {SIGQUIT, SIGALRM, SIGVTALRM, SIGXCPU, SIGUSR1, SIGUSR2};
  for (size_t i = 0; i < sizeof left_to_the_system / sizeof *left_to_the_system; i++)
    sigaction(left_to_the_system[i], &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}
