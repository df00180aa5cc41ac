// HIP's module API, on the first device.
#include "hip.h"

#include <stdlib.h>

static const char *const library_names[] = {"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"};

struct hip {
  struct gpu_driver driver;
  void *library;

  const char *(*error_string)(int status);
  int (*device_count)(int *count);
  int (*get_device)(int *device);
  int (*set_device)(int device);
  int (*load)(void **module, const void *image);
  int (*launch)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                unsigned block_z, unsigned shared, void *stream, void **params, void **extra);
  int (*copy)(void *to, const void *from, size_t size, int kind, void *stream);
};

static const char *describe(struct gpu_driver *driver, int status) { return ((struct hip *)driver)->error_string(status); }

static int enter(struct gpu_driver *driver, int *saved) {
  struct hip *hip = (struct hip *)driver;
  int status = hip->get_device(saved);
  return status || *saved == 0 ? status : hip->set_device(0);
}

static void leave(struct gpu_driver *driver, int saved) {
  if (saved) ((struct hip *)driver)->set_device(saved);
}

static bool load(struct gpu_driver *driver, const void *image, void **handle, struct gpu_error *error) {
  int status = ((struct hip *)driver)->load(handle, image);
  return !status || gpu_fail(error, "%s (error %d)", describe(driver, status), status);
}

static bool launch(struct gpu_driver *driver, struct gpu_kernel *kernel, const struct gpu_shape *shape, void **params,
                   void *stream, struct gpu_error *error) {
  const int64_t *grid = shape->grid, *block = shape->block;
  int status = ((struct hip *)driver)->launch(kernel->function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                              shape->shared, stream, params, NULL);
  return gpu_check(driver, status, "launching the kernel", error);
}

static int copy(struct gpu_driver *driver, void *to, const void *from, size_t size, void *stream) {
  return ((struct hip *)driver)->copy(to, from, size, GPU_COPY_DEFAULT, stream);
}

static void close_hip(struct gpu_driver *driver) {
  struct hip *hip = (struct hip *)driver;
  if (hip->library) dlclose(hip->library);
  free(hip);
}

static bool connect_device(struct hip *hip, struct gpu_error *error) {
  struct gpu_driver *driver = &hip->driver;
  const struct gpu_symbol symbols[] = {
      {"hipGetErrorString", &hip->error_string},
      {"hipGetDeviceCount", &hip->device_count},
      {"hipGetDevice", &hip->get_device},
      {"hipSetDevice", &hip->set_device},
      {"hipModuleLoadData", &hip->load},
      {"hipModuleUnload", &driver->unload},
      {"hipModuleGetFunction", &driver->find},
      {"hipModuleLaunchKernel", &hip->launch},
      {"hipMemcpyAsync", &hip->copy},
      {"hipMalloc", &driver->alloc},
      {"hipMallocManaged", &driver->alloc_managed},
      {"hipFree", &driver->free},
      {"hipPointerGetAttribute", &driver->pointer_attribute},
      {"hipHostRegister", &driver->pin},
      {"hipHostUnregister", &driver->unpin},
      {"hipStreamCreateWithFlags", &driver->stream_create},
      {"hipStreamDestroy", &driver->stream_destroy},
      {"hipStreamSynchronize", &driver->stream_sync},
      {"hipStreamWaitEvent", &driver->stream_wait},
      {"hipEventCreateWithFlags", &driver->event_create},
      {"hipEventRecord", &driver->event_record},
      {"hipEventDestroy", &driver->event_destroy},
      {0},
  };
  const char *name = NULL;
  for (size_t i = 0; !hip->library && i < sizeof library_names / sizeof *library_names; i++)
    hip->library = dlopen(name = library_names[i], RTLD_NOW | RTLD_LOCAL);
  if (!hip->library) return gpu_fail(error, "no HIP runtime: %s", dlerror());
  if (!gpu_bind(hip->library, symbols, error)) return false;

  int count = 0, status = hip->device_count(&count);
  if (status == GPU_ERROR_NO_DEVICE || (!status && !count)) return gpu_fail(error, "no HIP device");
  gpu_keep(name);
  return gpu_check(driver, status, "starting the HIP runtime", error);
}

struct gpu_driver *gpu_open_hip(struct gpu_error *error) {
  struct hip *hip = calloc(1, sizeof *hip);
  if (!hip) return gpu_fail(error, "out of memory"), NULL;
  hip->driver = (struct gpu_driver){
      .describe = describe,
      .close = close_hip,
      .enter = enter,
      .leave = leave,
      .load = load,
      .launch = launch,
      .copy = copy,
  };
  if (connect_device(hip, error)) return &hip->driver;
  close_hip(&hip->driver);
  return NULL;
}
