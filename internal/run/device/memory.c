// Device memory: allocation, copies and fills.
#include <inttypes.h>

#include "device.h"

bool gpu_remember(struct gpu_device *device, struct gpu_blocks *blocks, struct gpu_block block) {
  pthread_mutex_lock(&device->lock);
  bool added = gpu_blocks_add(blocks, block);
  pthread_mutex_unlock(&device->lock);
  return added;
}

bool gpu_forget(struct gpu_device *device, struct gpu_blocks *blocks, struct gpu_block *block) {
  pthread_mutex_lock(&device->lock);
  bool removed = gpu_blocks_remove(blocks, block);
  pthread_mutex_unlock(&device->lock);
  return removed;
}

GPU_CALL(void *, alloc, int64_t size, int64_t managed) {
  struct gpu_step step;
  gpu_begin(&step, device, place);
  struct gpu_driver *driver = step.driver;
  void *pointer = NULL;
  // The drivers refuse an empty block.
  size_t asked = size ? (size_t)size : 1;
  int status = size < 0  ? GPU_ERROR_OUT_OF_MEMORY
               : managed ? driver->alloc_managed(&pointer, asked, GPU_MEM_ATTACH_GLOBAL)
                         : driver->alloc(&pointer, asked);
  if (!status && !gpu_remember(device, &device->allocated, (struct gpu_block){pointer, size, place})) {
    driver->free(pointer);
    status = GPU_ERROR_OUT_OF_MEMORY;
  }
  gpu_end(&step, !status || gpu_fail(&step.error, "allocating %" PRId64 " bytes on the device: %s (error %d)", size,
                                     driver->describe(driver, status), status));
  return pointer;
}

GPU_CALL(void, free, void *stream, void *pointer) {
  // The drivers free at once, not in the stream's order.
  __mlirjit_gpu_wait(device, place, stream);
  struct gpu_step step;
  gpu_begin(&step, device, place);
  gpu_end(&step, gpu_forget(device, &device->allocated, &(struct gpu_block){.pointer = pointer})
                     ? gpu_check(step.driver, step.driver->free(pointer), "freeing device memory", &step.error)
                     : gpu_fail(&step.error, "gpu.dealloc of memory that gpu.alloc did not return, or that is free already"));
}

struct gpu_block gpu_span(int64_t element, int64_t rank, const struct gpu_memref *buffer, const char *place) {
  int64_t low = buffer->offset, high = buffer->offset;
  for (int64_t i = 0; i < rank; i++) {
    if (buffer->extents[i] == 0) return (struct gpu_block){0};
    int64_t reach = (buffer->extents[i] - 1) * buffer->extents[rank + i];
    *(reach < 0 ? &low : &high) += reach;
  }
  return (struct gpu_block){buffer->data + low * element, (high - low + 1) * element, place};
}

// A transfer goes through two buffers of one shape, in the longest runs that are contiguous in both.
struct transfer {
  struct gpu_driver *driver;
  void *stream;
  int64_t element, rank;
  const struct gpu_memref *to, *from;
  const void *value; // of a fill, whose from is its to
  int64_t outer;     // the dimensions that lie outside a run
  size_t run;        // in bytes
};

// The drivers' own fills take elements of up to four bytes. Doubling what is there already takes any.
static int fill_run(const struct transfer *t, char *to) {
  struct gpu_driver *driver = t->driver;
  int status = driver->copy(driver, to, t->value, t->element, t->stream);
  // The value is on the caller's stack.
  if (!status && driver->stream_sync) status = driver->stream_sync(t->stream);
  for (size_t done = t->element; !status && done < t->run; done *= 2)
    status = driver->copy(driver, to + done, to, done < t->run - done ? done : t->run - done, t->stream);
  return status;
}

static int each_run(const struct transfer *t, int64_t dimension, char *to, const char *from) {
  if (dimension == t->outer) return t->value ? fill_run(t, to) : t->driver->copy(t->driver, to, from, t->run, t->stream);
  int64_t to_step = t->to->extents[t->rank + dimension] * t->element;
  int64_t from_step = t->from->extents[t->rank + dimension] * t->element;
  int status = 0;
  for (int64_t i = 0; !status && i < t->to->extents[dimension]; i++)
    status = each_run(t, dimension + 1, to + i * to_step, from + i * from_step);
  return status;
}

static bool transfer(struct transfer t, struct gpu_error *error) {
  const int64_t *sizes = t.to->extents;
  for (int64_t i = 0; i < t.rank; i++)
    if (sizes[i] != t.from->extents[i])
      return gpu_fail(error, "gpu.memcpy from size %" PRId64 " to size %" PRId64 " in dimension %" PRId64,
                      t.from->extents[i], sizes[i], i);
  if (!gpu_span(t.element, t.rank, t.to, NULL).size) return true;
  int64_t count = 1;
  for (t.outer = t.rank; t.outer > 0; count *= sizes[--t.outer]) {
    int64_t stride = t.rank + t.outer - 1;
    if (sizes[t.outer - 1] != 1 && (t.to->extents[stride] != count || t.from->extents[stride] != count)) break;
  }
  t.run = count * t.element;
  int status = each_run(&t, 0, t.to->data + t.to->offset * t.element, t.from->data + t.from->offset * t.element);
  return gpu_check(t.driver, status, t.value ? "filling device memory" : "copying", error);
}

GPU_CALL(void, copy, void *stream, int64_t element, int64_t rank, const struct gpu_memref *to,
         const struct gpu_memref *from) {
  struct gpu_step step;
  gpu_begin(&step, device, place);
  gpu_end(&step, transfer((struct transfer){step.driver, stream, element, rank, to, from, .value = NULL}, &step.error));
}

GPU_CALL(void, fill, void *stream, int64_t element, int64_t rank, const struct gpu_memref *to, const void *value) {
  struct gpu_step step;
  gpu_begin(&step, device, place);
  gpu_end(&step, transfer((struct transfer){step.driver, stream, element, rank, to, to, .value = value}, &step.error));
}
