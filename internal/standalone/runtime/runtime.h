// What a standalone library has in place of the engine. None of it is exported.
#pragma once

#include <stdint.h>

#pragma GCC visibility push(hidden)

_Noreturn void __mlirjit_trap(const char *message, const char *place, int64_t a, int64_t b);
_Noreturn void __mlirjit_trap_values(const char *message, const char *place, int64_t a, int64_t b);

void __mlirjit_parallel(void (*body)(void *env, int64_t begin, int64_t end), void *env, int64_t count, int64_t cost);
int64_t __mlirjit_threads(void);

#pragma GCC visibility pop

// These run before all of the module's constructors, and after all of its destructors.
#define FIRST __attribute__((constructor(0)))
#define LAST __attribute__((destructor(0)))
