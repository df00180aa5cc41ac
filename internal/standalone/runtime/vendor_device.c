// The device that CUDA's or HIP's runtime has current. VENDOR is cuda or hip: but for that prefix, the two agree.
#define _GNU_SOURCE
#include "device/device.h"
#include "runtime.h"

#define JOIN(prefix, name) prefix##name
#define EXPAND(prefix, name) JOIN(prefix, name)
#define API(name) EXPAND(VENDOR, name)

struct dim3 {
  unsigned x, y, z;
};

const char *API(GetErrorString)(int status);
int API(LaunchKernel)(const void *key, struct dim3 grid, struct dim3 block, void **params, size_t shared, void *stream);
int API(FuncSetAttribute)(void *key, int attribute, int value);
int API(MemcpyAsync)(void *to, const void *from, size_t size, int kind, void *stream);
int API(Malloc)(void **pointer, size_t size);
int API(MallocManaged)(void **pointer, size_t size, unsigned flags);
int API(Free)(void *pointer);
int API(HostRegister)(void *pointer, size_t size, unsigned flags);
int API(HostUnregister)(void *pointer);
int API(StreamCreateWithFlags)(void **stream, unsigned flags);
int API(StreamDestroy)(void *stream);
int API(StreamSynchronize)(void *stream);
int API(StreamWaitEvent)(void *stream, void *event, unsigned flags);
int API(EventCreateWithFlags)(void **event, unsigned flags);
int API(EventRecord)(void *event, void *stream);
int API(EventDestroy)(void *event);

static const char *describe(struct gpu_driver *driver, int status) {
  (void)driver;
  return API(GetErrorString)(status);
}

static struct dim3 dim3_of(const int64_t sizes[3]) { return (struct dim3){sizes[0], sizes[1], sizes[2]}; }

// The module's constructor registered each kernel under the address of its gpu_kernel.
static bool launch(struct gpu_driver *driver, struct gpu_kernel *kernel, const struct gpu_shape *shape, void **params,
                   void *stream, struct gpu_error *error) {
  int status = API(LaunchKernel)(kernel, dim3_of(shape->grid), dim3_of(shape->block), params, shape->shared, stream);
  return gpu_check(driver, status, "launching the kernel", error);
}

static int copy(struct gpu_driver *driver, void *to, const void *from, size_t size, void *stream) {
  (void)driver;
  return API(MemcpyAsync)(to, from, size, GPU_COPY_DEFAULT, stream);
}

static struct gpu_driver driver = {
    .describe = describe,
    .launch = launch,
    .copy = copy,
    .alloc = API(Malloc),
    .alloc_managed = API(MallocManaged),
    .free = API(Free),
#ifdef VENDOR_cuda
    .set_attribute = cudaFuncSetAttribute,
#endif
    .pin = API(HostRegister),
    .unpin = API(HostUnregister),
    .stream_create = API(StreamCreateWithFlags),
    .stream_destroy = API(StreamDestroy),
    .stream_sync = API(StreamSynchronize),
    .stream_wait = API(StreamWaitEvent),
    .event_create = API(EventCreateWithFlags),
    .event_record = API(EventRecord),
    .event_destroy = API(EventDestroy),
};

static void trap(struct gpu_device *device, const char *message, const char *place) {
  (void)device;
  __mlirjit_trap(message, place, 0, 0);
}

GPU_HIDDEN struct gpu_device __mlirjit_gpu_device = {.driver = &driver, .trap = trap, .lock = PTHREAD_MUTEX_INITIALIZER};

#ifdef VENDOR_hip
// HIP's runtime leaks each time that it is loaded, so it stays when the library goes.
FIRST static void keep_runtime(void) {
  Dl_info runtime;
  if (dladdr((void *)hipMalloc, &runtime)) gpu_keep(runtime.dli_fname);
}
#endif

// The module's destructor calls this before it unregisters its images. At exit the runtime may have begun to stop, and
// then refuses all of it, to no harm.
GPU_HIDDEN void __mlirjit_gpu_stop(void) {
  struct gpu_step step;
  if (!gpu_enter(&step, &__mlirjit_gpu_device, "")) return;
  gpu_drain(&step);
  gpu_release(&step);
  gpu_leave(&step);
}
