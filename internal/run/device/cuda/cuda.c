// CUDA's driver API, in the primary context of the first device: the context that CUDA's runtime uses too.
#include "cuda.h"

#include <stdlib.h>

static const char library_name[] = "libcuda.so.1";

enum { JIT_ERROR_LOG_BUFFER = 5, JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6 };

struct cuda {
  struct gpu_driver driver;
  void *library;
  int device;
  void *context;

  int (*init)(unsigned flags);
  int (*error_string)(int status, const char **text);
  int (*device_count)(int *count);
  int (*device_get)(int *device, int ordinal);
  int (*context_retain)(void **context, int device);
  int (*context_release)(int device);
  int (*context_push)(void *context);
  int (*context_pop)(void **context);
  int (*load)(void **module, const void *image, unsigned count, int *options, void **values);
  int (*launch)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                unsigned block_z, unsigned shared, void *stream, void **params, void **extra);
  int (*copy)(void *to, const void *from, size_t size, void *stream);
};

static const char *describe(struct gpu_driver *driver, int status) {
  const char *text;
  return ((struct cuda *)driver)->error_string(status, &text) ? "unknown error" : text;
}

static int enter(struct gpu_driver *driver, int *saved) {
  *saved = 0;
  struct cuda *cuda = (struct cuda *)driver;
  return cuda->context_push(cuda->context);
}

static void leave(struct gpu_driver *driver, int saved) {
  (void)saved;
  void *context;
  ((struct cuda *)driver)->context_pop(&context);
}

static bool load(struct gpu_driver *driver, const void *image, void **handle, struct gpu_error *error) {
  char log[768] = "";
  int options[] = {JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void *)sizeof log};
  int status = ((struct cuda *)driver)->load(handle, image, 2, options, values);
  return !status || gpu_fail(error, "%s (error %d)%s%s", describe(driver, status), status, *log ? "\n" : "", log);
}

static bool launch(struct gpu_driver *driver, struct gpu_kernel *kernel, const struct gpu_shape *shape, void **params,
                   void *stream, struct gpu_error *error) {
  struct cuda *cuda = (struct cuda *)driver;
  const int64_t *grid = shape->grid, *block = shape->block;
  int status = cuda->launch(kernel->function, grid[0], grid[1], grid[2], block[0], block[1], block[2], shape->shared,
                            stream, params, NULL);
  return gpu_check(driver, status, "launching the kernel", error);
}

static int copy(struct gpu_driver *driver, void *to, const void *from, size_t size, void *stream) {
  return ((struct cuda *)driver)->copy(to, from, size, stream);
}

static void close_cuda(struct gpu_driver *driver) {
  struct cuda *cuda = (struct cuda *)driver;
  if (cuda->context) cuda->context_release(cuda->device);
  if (cuda->library) dlclose(cuda->library);
  free(cuda);
}

static bool connect_device(struct cuda *cuda, struct gpu_error *error) {
  struct gpu_driver *driver = &cuda->driver;
  // cuda.h turns several names into their _v2 by macros. The plain symbols are an older interface.
  const struct gpu_symbol symbols[] = {
      {"cuInit", &cuda->init},
      {"cuGetErrorString", &cuda->error_string},
      {"cuDeviceGetCount", &cuda->device_count},
      {"cuDeviceGet", &cuda->device_get},
      {"cuDevicePrimaryCtxRetain", &cuda->context_retain},
      {"cuDevicePrimaryCtxRelease_v2", &cuda->context_release},
      {"cuCtxPushCurrent_v2", &cuda->context_push},
      {"cuCtxPopCurrent_v2", &cuda->context_pop},
      {"cuModuleLoadDataEx", &cuda->load},
      {"cuModuleUnload", &driver->unload},
      {"cuModuleGetFunction", &driver->find},
      {"cuFuncSetAttribute", &driver->set_attribute},
      {"cuLaunchKernel", &cuda->launch},
      {"cuMemcpyAsync", &cuda->copy},
      {"cuMemAlloc_v2", &driver->alloc},
      {"cuMemAllocManaged", &driver->alloc_managed},
      {"cuMemFree_v2", &driver->free},
      {"cuPointerGetAttribute", &driver->pointer_attribute},
      {"cuMemHostRegister_v2", &driver->pin},
      {"cuMemHostUnregister", &driver->unpin},
      {"cuStreamCreate", &driver->stream_create},
      {"cuStreamDestroy_v2", &driver->stream_destroy},
      {"cuStreamSynchronize", &driver->stream_sync},
      {"cuStreamWaitEvent", &driver->stream_wait},
      {"cuEventCreate", &driver->event_create},
      {"cuEventRecord", &driver->event_record},
      {"cuEventDestroy_v2", &driver->event_destroy},
      {0},
  };
  if (!(cuda->library = dlopen(library_name, RTLD_NOW | RTLD_LOCAL)))
    return gpu_fail(error, "no CUDA driver: %s", dlerror());
  if (!gpu_bind(cuda->library, symbols, error)) return false;
  gpu_keep(library_name);

  int count = 0, status = cuda->init(0);
  if (!status) status = cuda->device_count(&count);
  if (status == GPU_ERROR_NO_DEVICE || (!status && !count)) return gpu_fail(error, "no CUDA device");
  if (!status) status = cuda->device_get(&cuda->device, 0);
  void *context;
  if (!status && !(status = cuda->context_retain(&context, cuda->device))) cuda->context = context;
  return gpu_check(driver, status, "starting the CUDA driver", error);
}

struct gpu_driver *gpu_open_cuda(struct gpu_error *error) {
  struct cuda *cuda = calloc(1, sizeof *cuda);
  if (!cuda) return gpu_fail(error, "out of memory"), NULL;
  cuda->driver = (struct gpu_driver){
      .describe = describe,
      .close = close_cuda,
      .enter = enter,
      .leave = leave,
      .load = load,
      .launch = launch,
      .copy = copy,
  };
  if (connect_device(cuda, error)) return &cuda->driver;
  close_cuda(&cuda->driver);
  return NULL;
}
