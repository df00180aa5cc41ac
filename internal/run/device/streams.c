// Steps on the device, its streams, and launches.
#include <inttypes.h>

#include "device.h"

bool gpu_enter(struct gpu_step *step, struct gpu_device *device, const char *place) {
  struct gpu_driver *driver = device->driver;
  step->device = device;
  step->driver = driver;
  step->error.place = place;
  if (!driver) return gpu_fail(&step->error, "the module's device has been released");
  return !driver->enter || gpu_check(driver, driver->enter(driver, &step->saved), "selecting the device", &step->error);
}

void gpu_leave(struct gpu_step *step) {
  if (step->driver->leave) step->driver->leave(step->driver, step->saved);
}

void gpu_begin(struct gpu_step *step, struct gpu_device *device, const char *place) {
  if (!gpu_enter(step, device, place)) device->trap(device, step->error.message, place);
}

void gpu_end(struct gpu_step *step, bool ok) {
  gpu_leave(step);
  if (!ok) step->device->trap(step->device, step->error.message, step->error.place);
}

GPU_CALL(void *, stream) {
  struct gpu_step step;
  gpu_begin(&step, device, place);
  void *stream = NULL;
  int status = 0;
  if (step.driver->stream_create) {
    pthread_mutex_lock(&device->lock);
    void **slot = &device->streams[device->next_stream++ % GPU_STREAMS];
    stream = *slot;
    if (!stream && !(status = step.driver->stream_create(&stream, GPU_STREAM_NON_BLOCKING))) *slot = stream;
    pthread_mutex_unlock(&device->lock);
  }
  gpu_end(&step, gpu_check(step.driver, status, "creating a stream", &step.error));
  return stream;
}

// join puts all later work of stream after what other has been given so far.
GPU_CALL(void, join, void *stream, void *other) {
  if (stream == other) return;
  struct gpu_step step;
  gpu_begin(&step, device, place);
  struct gpu_driver *driver = step.driver;
  void *event;
  int status = 0;
  if (driver->event_create && !(status = driver->event_create(&event, GPU_EVENT_DISABLE_TIMING))) {
    if (!(status = driver->event_record(event, other))) status = driver->stream_wait(stream, event, 0);
    // The driver keeps the event until it has happened.
    driver->event_destroy(event);
  }
  gpu_end(&step, gpu_check(driver, status, "joining two streams", &step.error));
}

bool gpu_synchronize(struct gpu_step *step, void *stream) {
  struct gpu_driver *driver = step->driver;
  return !driver->stream_sync || gpu_check(driver, driver->stream_sync(stream), "waiting for the device", &step->error);
}

bool gpu_drain(struct gpu_step *step) {
  bool ok = true;
  for (int i = 0; i < GPU_STREAMS; i++) {
    pthread_mutex_lock(&step->device->lock);
    void *stream = step->device->streams[i];
    pthread_mutex_unlock(&step->device->lock);
    if (stream) ok &= gpu_synchronize(step, stream);
  }
  return ok;
}

// wait with no stream waits for all.
GPU_CALL(void, wait, void *stream) {
  struct gpu_step step;
  gpu_begin(&step, device, place);
  gpu_end(&step, stream ? gpu_synchronize(&step, stream) : gpu_drain(&step));
}

GPU_CALL(void, select, int64_t index) {
  if (index == 0) return;
  struct gpu_error error;
  gpu_fail(&error, "device %" PRId64 " was asked for, and a module runs on device 0 alone", index);
  device->trap(device, error.message, place);
}

static bool within(const struct gpu_kernel *kernel, int64_t size, int64_t limit, const char *what, const char *axis,
                   struct gpu_error *error) {
  return (size >= 0 && size <= limit) ||
         gpu_fail(error, "the launch of %s has %" PRId64 " %s%s; the device allows 0 to %" PRId64, kernel->name, size,
                  what, axis, limit);
}

static bool within_limits(const struct gpu_kernel *kernel, const struct gpu_shape *shape, struct gpu_error *error) {
  static const char axes[3][2] = {"x", "y", "z"};
  for (int i = 0; i < 3; i++)
    if (!within(kernel, shape->grid[i], kernel->limits.grid[i], "blocks along ", axes[i], error) ||
        !within(kernel, shape->block[i], kernel->limits.block[i], "threads along ", axes[i], error))
      return false;
  int64_t threads = shape->block[0] * shape->block[1] * shape->block[2];
  return within(kernel, threads, kernel->limits.threads, "threads in a block", "", error) &&
         within(kernel, shape->shared, kernel->limits.shared, "bytes of dynamic shared memory", "", error);
}

static bool is_empty(const struct gpu_shape *shape) {
  for (int i = 0; i < 3; i++)
    if (!shape->grid[i] || !shape->block[i]) return true;
  return false;
}

// Each module looks a name up in its own image, so two may use the same one.
static bool find_function(struct gpu_step *step, struct gpu_kernel *kernel) {
  if (kernel->function || !step->driver->find) return true;
  void *function;
  int status = step->driver->find(&function, step->device->image(step->device, kernel->image), kernel->name);
  if (!status) kernel->function = function;
  return gpu_check(step->driver, status, "finding the kernel", &step->error);
}

// CUDA gives a kernel 48 KiB of shared memory, static and dynamic together, unless it asks. What it has asked for only
// rises, since another thread may be about to launch it with more.
static bool ask_for_shared(struct gpu_step *step, struct gpu_kernel *kernel, int64_t size) {
  struct gpu_driver *driver = step->driver;
  if (!driver->set_attribute || size <= kernel->granted) return true;
  int status = 0;
  pthread_mutex_lock(&step->device->lock);
  if (size > kernel->granted) {
    status = driver->set_attribute(driver->find ? kernel->function : kernel, GPU_MAX_DYNAMIC_SHARED, size);
    if (!status) kernel->granted = size;
  }
  pthread_mutex_unlock(&step->device->lock);
  return gpu_check(driver, status, "asking for dynamic shared memory", &step->error);
}

GPU_CALL(void, launch, void *stream, struct gpu_kernel *kernel, const struct gpu_shape *shape, void **params) {
  struct gpu_step step;
  gpu_begin(&step, device, place);
  bool ok = within_limits(kernel, shape, &step.error);
  if (ok && !is_empty(shape))
    ok = find_function(&step, kernel) && ask_for_shared(&step, kernel, shape->shared) &&
         gpu_launch_borrowing(&step, kernel, shape, params, stream);
  gpu_end(&step, ok);
}

void gpu_release(struct gpu_step *step) {
  struct gpu_device *device = step->device;
  for (int i = 0; i < GPU_STREAMS; i++) {
    if (device->streams[i]) step->driver->stream_destroy(device->streams[i]);
    device->streams[i] = NULL;
  }
  struct gpu_block block;
  while (gpu_blocks_take(&device->pinned, &block)) step->driver->unpin(block.pointer);
  while (gpu_blocks_take(&device->allocated, &block)) step->driver->free(block.pointer);
}
