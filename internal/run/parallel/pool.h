#ifndef MLIRJIT_POOL_H
#define MLIRJIT_POOL_H

#include "parallel.h"

void mlirjit_parallel_import(mlirjit_range body, void *env, int64_t count, int64_t cost);
int64_t mlirjit_threads_import(void);
void mlirjit_pool_end(mlirjit_module *);

#endif
