// The CPU device, on the library's own workers.
#include "device/cpu/cpu.h"
#include "device/device.h"
#include "runtime.h"

static void trap(struct gpu_device *device, const char *message, const char *place) {
  (void)device;
  __mlirjit_trap(message, place, 0, 0);
}

static void parallel(void *pool, void (*body)(void *, int64_t, int64_t), void *env, int64_t count, int64_t cost) {
  (void)pool;
  __mlirjit_parallel(body, env, count, cost);
}

GPU_HIDDEN struct gpu_device __mlirjit_gpu_device = {.trap = trap, .lock = PTHREAD_MUTEX_INITIALIZER};

FIRST static void open_device(void) { __mlirjit_gpu_device.driver = gpu_open_cpu(parallel, NULL); }

LAST static void close_device(void) {
  struct gpu_step step;
  if (!gpu_enter(&step, &__mlirjit_gpu_device, "")) return;
  gpu_release(&step);
  gpu_leave(&step);
  __mlirjit_gpu_device.driver = NULL;
  step.driver->close(step.driver);
}
