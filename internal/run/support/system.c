// Clocks, memory and the environment.
#include "support.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

ROUTINE(int64_t, nanoTime, (void)) { return now(); }
ROUTINE(int64_t, _mlir_ciface_nanoTime, (void)) { return now(); }
ROUTINE(double, rtclock, (void)) { return (double)now() * 1e-9; }

ROUTINE(void *, mlirAlloc, (uint64_t size)) { return malloc(size); }
ROUTINE(void *, mlirAlignedAlloc, (uint64_t alignment, uint64_t size)) { return aligned_alloc(alignment, size); }
ROUTINE(void, mlirFree, (void *block)) { free(block); }
ROUTINE(void, mlirAlignedFree, (void *block)) { free(block); }

ROUTINE(char *, getTensorFilename, (uint64_t number)) {
  char name[32];
  snprintf(name, sizeof name, "TENSOR%" PRIu64, number);
  char *path = getenv(name);
  if (!path) {
    fprintf(stderr, "Environment variable %s is not set\n", name);
    exit(1);
  }
  return path;
}
