// A module's worker pool, for C code of the engine. A package that includes this header imports package parallel.
#ifndef MLIRJIT_PARALLEL_H
#define MLIRJIT_PARALLEL_H

#include "../native/native.h"

typedef void (*mlirjit_range)(void *env, int64_t begin, int64_t end);

// Covers [0, count) with calls of body on the module's threads, the caller's among them. The cost estimates the cycles
// of one index. If a call of body fails, no more are started, and the failure is rethrown here once the rest have ended.
void mlirjit_parallel(mlirjit_module *, mlirjit_range body, void *env, int64_t count, int64_t cost);

#endif
