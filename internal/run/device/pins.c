// The host's memory that a GPU may use: what the program registers, and what a launch borrows.
#include <alloca.h>
#include <string.h>

#include "device.h"

static struct gpu_block joined(struct gpu_block a, struct gpu_block b) {
  char *low = a.pointer < b.pointer ? a.pointer : b.pointer;
  char *a_end = (char *)a.pointer + a.size, *b_end = (char *)b.pointer + b.size;
  return (struct gpu_block){low, (a_end > b_end ? a_end : b_end) - low, a.place};
}

static int pin(struct gpu_driver *driver, struct gpu_block block) {
  int status = driver->pin(block.pointer, block.size, 0);
  // A constant lies in memory that cannot be written.
  return status && status != GPU_ERROR_ALREADY_PINNED && !driver->pin(block.pointer, block.size, GPU_PIN_READ_ONLY) ? 0 : status;
}

static int pin_block(struct gpu_step *step, struct gpu_block block) {
  int status = pin(step->driver, block);
  // Another module, or the host's program, may have seen to it.
  if (status) return status == GPU_ERROR_ALREADY_PINNED ? 0 : status;
  if (gpu_remember(step->device, &step->device->pinned, block)) return 0;
  step->driver->unpin(block.pointer);
  return GPU_ERROR_OUT_OF_MEMORY;
}

// unpin_all unpins what overlaps a block, once no work uses it, and gives the range that it all covered.
static bool unpin_all(struct gpu_step *step, struct gpu_block block, struct gpu_block *range) {
  bool ok = true;
  *range = block;
  for (struct gpu_block old; ok && (old = block, gpu_forget(step->device, &step->device->pinned, &old));) {
    ok = gpu_drain(step);
    ok &= gpu_check(step->driver, step->driver->unpin(old.pointer), "unregistering host memory", &step->error);
    *range = joined(*range, old);
  }
  return ok;
}

// The drivers refuse a range that overlaps a pinned one. That may be another view of the buffer, which must stay pinned,
// or memory that was freed without being unregistered, which may be gone.
GPU_CALL(void, pin, int64_t element, int64_t rank, const struct gpu_memref *buffer) {
  struct gpu_block block = gpu_span(element, rank, buffer, place), range;
  if (!block.size) return;
  struct gpu_step step;
  gpu_begin(&step, device, place);
  bool ok = !step.driver->pin || unpin_all(&step, block, &range);
  if (ok && step.driver->pin && (range.size == block.size || pin_block(&step, range)))
    ok = gpu_check(step.driver, pin_block(&step, block), "registering host memory", &step.error);
  gpu_end(&step, ok);
}

GPU_CALL(void, unpin, int64_t element, int64_t rank, const struct gpu_memref *buffer) {
  struct gpu_block range;
  struct gpu_step step;
  gpu_begin(&step, device, place);
  gpu_end(&step, unpin_all(&step, gpu_span(element, rank, buffer, place), &range));
}

// The drivers pin for the whole process, so while one launch borrows, no other may look at what is pinned.
static pthread_mutex_t borrowing = PTHREAD_MUTEX_INITIALIZER;

// host_span is the memory of a kernel's argument, and is empty if that came from gpu.alloc.
static struct gpu_block host_span(struct gpu_device *device, const struct gpu_buffer *buffer, void **params) {
  int64_t words = 3 + 2 * buffer->rank;
  struct gpu_memref *memref = alloca(words * sizeof words);
  for (int64_t i = 0; i < words; i++) memcpy((int64_t *)memref + i, params[buffer->first + i], sizeof words);
  struct gpu_block block = gpu_span(buffer->element, buffer->rank, memref, "");
  pthread_mutex_lock(&device->lock);
  if (gpu_blocks_has(&device->allocated, block)) block.size = 0;
  pthread_mutex_unlock(&device->lock);
  return block;
}

// on_device is the address at which kernels see memory, or null if the driver does not know that.
static char *on_device(struct gpu_driver *driver, void *pointer) {
  char *address = NULL;
  return driver->pointer_attribute(&address, GPU_DEVICE_POINTER, pointer) ? NULL : address;
}

// borrow pins the blocks that the driver does not know. One that cannot be pinned is left to the device, which may be
// able to reach it all the same.
static void borrow(struct gpu_driver *driver, const struct gpu_block *blocks, int64_t count, struct gpu_blocks *borrowed) {
  struct gpu_blocks wanted = {0};
  for (int64_t i = 0; i < count; i++) {
    struct gpu_block block = blocks[i], other;
    // Both ends are asked for, since one may share a page with other memory.
    if (!block.size || (on_device(driver, block.pointer) && on_device(driver, (char *)block.pointer + block.size - 1))) continue;
    while (other = block, gpu_blocks_remove(&wanted, &other)) block = joined(block, other);
    gpu_blocks_add(&wanted, block);
  }
  for (struct gpu_block block; gpu_blocks_take(&wanted, &block);)
    if (!pin(driver, block) && !gpu_blocks_add(borrowed, block)) driver->unpin(block.pointer);
}

bool gpu_launch_borrowing(struct gpu_step *step, struct gpu_kernel *kernel, const struct gpu_shape *shape, void **params,
                          void *stream) {
  struct gpu_driver *driver = step->driver;
  int64_t count = driver->pointer_attribute ? kernel->buffer_count : 0;
  struct gpu_block blocks[count + 1];
  bool on_host = false;
  for (int64_t i = 0; i < count; i++) on_host |= (blocks[i] = host_span(step->device, &kernel->buffers[i], params)).size > 0;
  if (!on_host) return driver->launch(driver, kernel, shape, params, stream, &step->error);

  pthread_mutex_lock(&borrowing);
  struct gpu_blocks borrowed = {0};
  borrow(driver, blocks, count, &borrowed);
  // A device may see pinned memory at another address than the host does.
  for (int64_t i = 0; i < count; i++) {
    char *address = blocks[i].size ? on_device(driver, blocks[i].pointer) : NULL;
    char **data = params[kernel->buffers[i].first + 1];
    if (address) *data = address + (*data - (char *)blocks[i].pointer);
  }
  bool ok = driver->launch(driver, kernel, shape, params, stream, &step->error);
  if (ok && borrowed.count) ok = gpu_synchronize(step, stream);
  for (struct gpu_block block; gpu_blocks_take(&borrowed, &block);) driver->unpin(block.pointer);
  pthread_mutex_unlock(&borrowing);
  return ok;
}
