#include "session.h"

#include <stdlib.h>
#include <string.h>

#include "../parallel/parallel.h"
#include "cpu/cpu.h"
#include "cuda/cuda.h"
#include "hip/hip.h"

static void trap(struct gpu_device *device, const char *message, const char *place) {
  mlirjit_trap_at(((struct gpu_session *)device)->module, place, "%s", message);
}

static void *image(struct gpu_device *device, int64_t index) {
  return gpu_registry_handle(&((struct gpu_session *)device)->registry, index);
}

static void parallel(void *module, mlirjit_range body, void *env, int64_t count, int64_t cost) {
  mlirjit_parallel(module, body, env, count, cost);
}

struct gpu_session *gpu_session_new(mlirjit_module *module) {
  struct gpu_session *session = calloc(1, sizeof *session);
  if (!session) return NULL;
  session->device = (struct gpu_device){.trap = trap, .image = image, .lock = PTHREAD_MUTEX_INITIALIZER};
  session->module = module;
  return session;
}

void *gpu_provide(struct gpu_session *session, const char *name) {
#define PROVIDE(call) if (!strcmp(name, "__mlirjit_gpu_" #call)) return (void *)__mlirjit_gpu_##call
  PROVIDE(stream);
  PROVIDE(join);
  PROVIDE(wait);
  PROVIDE(select);
  PROVIDE(alloc);
  PROVIDE(free);
  PROVIDE(pin);
  PROVIDE(unpin);
  PROVIDE(copy);
  PROVIDE(fill);
  PROVIDE(launch);
  PROVIDE(trap);
  PROVIDE(trap_values);
  return strcmp(name, "__mlirjit_gpu_device") ? NULL : &session->device;
}

void gpu_session_open(void *argument) {
  struct gpu_session *session = argument;
  gpu_fail(&session->error, "out of memory");
  session->device.driver = session->kind == GPU_CUDA  ? gpu_open_cuda(&session->error)
                           : session->kind == GPU_HIP ? gpu_open_hip(&session->error)
                                                      : gpu_open_cpu(parallel, session->module);
  session->ok = session->device.driver;
}

void gpu_session_load(void *argument) {
  struct gpu_session *session = argument;
  struct gpu_step step;
  struct gpu_image image = {.index = session->index, .live = true};
  bool ok = gpu_enter(&step, &session->device, "");
  if (ok) {
    if (step.driver->load) {
      ok = step.driver->load(step.driver, session->image, &image.handle, &step.error);
      image.unload = step.driver->unload;
    }
    ok = ok && (gpu_registry_add(&session->registry, image) || gpu_fail(&step.error, "out of memory"));
    gpu_leave(&step);
  }
  if (!(session->ok = ok)) session->error = step.error;
}

// A failure of work that nobody waited for has no call left to end, so it is kept for the report.
void gpu_session_drain(struct gpu_session *session) {
  struct gpu_step step;
  if (!gpu_enter(&step, &session->device, "")) return;
  if (!gpu_drain(&step) && !session->drain_failed) {
    session->drain_failed = true;
    session->error = step.error;
  }
  gpu_leave(&step);
}

void gpu_session_release(void *argument) {
  struct gpu_session *session = argument;
  struct gpu_driver *driver = session->device.driver;
  struct gpu_step step;
  bool entered = gpu_enter(&step, &session->device, "");
  gpu_registry_release(&session->registry);
  // Inside exit other threads may still use the memory and the streams.
  if (entered && !session->exiting) gpu_release(&step);
  if (entered) gpu_leave(&step);
  if (!driver || session->exiting) return;
  session->device.driver = NULL;
  driver->close(driver);
}

void gpu_session_free(struct gpu_session *session) {
  gpu_registry_free(&session->registry);
  struct gpu_block block;
  while (gpu_blocks_take(&session->foreign, &block) || gpu_blocks_take(&session->device.allocated, &block) ||
         gpu_blocks_take(&session->device.pinned, &block)) {
  }
  for (struct gpu_passage *passage; (passage = session->passages); free(passage)) session->passages = passage->next;
  free(session);
}
