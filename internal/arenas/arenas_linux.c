#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

// In KiB, as ulimit -v counts. With less, Go's runtime dies with a trace, or goes on without a reservation that it needs.
enum { LEAST_ADDRESS_SPACE = 1400000 };

// A constructor, because Go reserves its address space and starts its first threads before any Go code of ours runs.
__attribute__((constructor)) static void fit_address_space_limit(void) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
    return;
  if (limit.rlim_cur / 1024 < LEAST_ADDRESS_SPACE) {
    fprintf(stderr, "%s: the memory limit set by ulimit -v is %ju KiB, and it needs at least %d to start\n",
            program_invocation_short_name, (uintmax_t)limit.rlim_cur / 1024, LEAST_ADDRESS_SPACE);
    _exit(1);
  }
  mallopt(M_ARENA_MAX, 1);
}
