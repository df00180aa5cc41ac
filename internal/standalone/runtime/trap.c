// A C caller has no way to take an error, so a trap ends the process, as a failed assert does.
#include <stdio.h>
#include <stdlib.h>

#include "runtime.h"

void __mlirjit_trap(const char *message, const char *place, int64_t a, int64_t b) {
  (void)a, (void)b;
  fflush(NULL);
  fprintf(stderr, "%s%s%s\n", place, *place ? ": " : "", message);
  abort();
}

void __mlirjit_trap_values(const char *message, const char *place, int64_t a, int64_t b) {
  char text[1024];
  snprintf(text, sizeof text, message, (long long)a, (long long)b);
  __mlirjit_trap(text, place, 0, 0);
}
