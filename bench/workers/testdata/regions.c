// Runs parallel regions in which two threads meet and do nothing else, and prints the nanoseconds for each.
#include <stdint.h>
#include <stdio.h>
#include <time.h>

enum { REGIONS = 20000 };

void __mlirjit_parallel(void (*)(void *, int64_t, int64_t), void *, int64_t, int64_t);

static void meet(void *arrivals, int64_t begin, int64_t end) {
  __atomic_add_fetch((int64_t *)arrivals, end - begin, __ATOMIC_SEQ_CST);
  while (__atomic_load_n((int64_t *)arrivals, __ATOMIC_SEQ_CST) < 2) continue;
}

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1e9 + t.tv_nsec;
}

static void region(void) {
  int64_t arrivals = 0;
#ifdef _OPENMP
#pragma omp parallel num_threads(2)
  meet(&arrivals, 0, 1);
#else
  __mlirjit_parallel(meet, &arrivals, 2, INT32_MAX);
#endif
}

void run(void) {
  region();
  double start = now();
  for (int i = 0; i < REGIONS; i++) region();
  printf("%f", (now() - start) / REGIONS);
}
