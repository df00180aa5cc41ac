// Times create, invoke and destroy in MLIR's C API, and prints the nanoseconds of one round. Parsing is not counted.
// Usage: engine SOURCE ROUNDS
#include <mlir-c/ExecutionEngine.h>
#include <mlir-c/RegisterEverything.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void round_trip(MlirModule module) {
  MlirExecutionEngine engine = mlirExecutionEngineCreate(module, 2, 0, NULL, false, false);
  if (mlirExecutionEngineIsNull(engine))
    exit(1);
  int a = 2, b = 3, sum = 0;
  void (*add)(void **) = mlirExecutionEngineLookupPacked(engine, mlirStringRefCreateFromCString("add"));
  add((void *[]){&a, &b, &sum});
  if (sum != 5)
    exit(1);
  mlirExecutionEngineDestroy(engine);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  MlirContext context = mlirContextCreate();
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  mlirRegisterAllDialects(registry);
  mlirContextAppendDialectRegistry(context, registry);
  mlirRegisterAllLLVMTranslations(context);
  MlirModule module = mlirModuleCreateParse(context, mlirStringRefCreateFromCString(argv[1]));
  if (mlirModuleIsNull(module))
    return 1;

  round_trip(module);
  int rounds = atoi(argv[2]);
  double start = now();
  for (int i = 0; i < rounds; i++)
    round_trip(module);
  printf("%.0f\n", (now() - start) / rounds);
}
