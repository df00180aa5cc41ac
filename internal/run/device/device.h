// The calls that the gpu dialect's host ops become. They depend on libc alone, so standalone libraries hold them too.
#pragma once

#include <pthread.h>

#include "driver.h"

// A token is a stream. Chains of tokens share a few streams, which can only add order, and the streams last as long as
// the module, so a token may be waited for twice or never.
enum { GPU_STREAMS = 8 };

struct gpu_blocks {
  void *tree;
  size_t count;
};

// A module passes its gpu_device, which it imports, to every call.
struct gpu_device {
  struct gpu_driver *driver;
  // trap ends a call with an error, and does not return.
  void (*trap)(struct gpu_device *, const char *message, const char *place);
  // image returns the driver's handle for one of the module's images. It is needed if the driver has find.
  void *(*image)(struct gpu_device *, int64_t index);

  pthread_mutex_t lock;
  void *streams[GPU_STREAMS];
  unsigned next_stream;
  struct gpu_blocks allocated, pinned;
};

// A block of memory that a module holds. Its place is in the module's memory.
struct gpu_block {
  void *pointer;
  int64_t size;
  const char *place;
};

GPU_HIDDEN bool gpu_blocks_add(struct gpu_blocks *, struct gpu_block);
// gpu_blocks_has reports whether a block overlaps the given one.
GPU_HIDDEN bool gpu_blocks_has(const struct gpu_blocks *, struct gpu_block);
// gpu_blocks_remove takes out a block that overlaps the given one, and puts it in its place.
GPU_HIDDEN bool gpu_blocks_remove(struct gpu_blocks *, struct gpu_block *);
// gpu_blocks_take removes some block, and reports whether there was one.
GPU_HIDDEN bool gpu_blocks_take(struct gpu_blocks *, struct gpu_block *);
// gpu_blocks_list fills a list that has room for count blocks.
GPU_HIDDEN void gpu_blocks_list(const struct gpu_blocks *, struct gpu_block *list);

// The descriptor of a ranked memref: extents holds the sizes and then the strides.
struct gpu_memref {
  char *allocated, *data;
  int64_t offset;
  int64_t extents[];
};

// gpu_span is the memory from a buffer's lowest element to its highest.
GPU_HIDDEN struct gpu_block gpu_span(int64_t element, int64_t rank, const struct gpu_memref *, const char *place);

// These add to and remove from a device's set under its lock.
GPU_HIDDEN bool gpu_remember(struct gpu_device *, struct gpu_blocks *, struct gpu_block);
GPU_HIDDEN bool gpu_forget(struct gpu_device *, struct gpu_blocks *, struct gpu_block *);

// Compiled code imports these under the prefix "__mlirjit_". A place is "file:line:column" or empty.
#define GPU_CALL(result, name, ...)                                                                                    \
  GPU_HIDDEN result __mlirjit_gpu_##name(struct gpu_device *device, const char *place, ##__VA_ARGS__)

GPU_CALL(void *, stream);
GPU_CALL(void, join, void *stream, void *other);
GPU_CALL(void, wait, void *stream);
GPU_CALL(void, select, int64_t index);
GPU_CALL(void *, alloc, int64_t size, int64_t managed);
GPU_CALL(void, free, void *stream, void *pointer);
GPU_CALL(void, pin, int64_t element, int64_t rank, const struct gpu_memref *buffer);
GPU_CALL(void, unpin, int64_t element, int64_t rank, const struct gpu_memref *buffer);
GPU_CALL(void, copy, void *stream, int64_t element, int64_t rank, const struct gpu_memref *to,
         const struct gpu_memref *from);
GPU_CALL(void, fill, void *stream, int64_t element, int64_t rank, const struct gpu_memref *to, const void *value);
GPU_CALL(void, launch, void *stream, struct gpu_kernel *kernel, const struct gpu_shape *shape, void **params);

// A gpu_step is one stay on the device: gpu_begin makes it current, and gpu_end leaves it and traps unless ok.
struct gpu_step {
  struct gpu_device *device;
  struct gpu_driver *driver;
  int saved;
  struct gpu_error error;
};

GPU_HIDDEN void gpu_begin(struct gpu_step *, struct gpu_device *, const char *place);
GPU_HIDDEN void gpu_end(struct gpu_step *, bool ok);
// gpu_enter and gpu_leave are the same for callers that must not trap.
GPU_HIDDEN bool gpu_enter(struct gpu_step *, struct gpu_device *, const char *place);
GPU_HIDDEN void gpu_leave(struct gpu_step *);

// gpu_drain waits for every stream. gpu_release destroys them and gives back all memory. Both are called within a step.
GPU_HIDDEN bool gpu_drain(struct gpu_step *);
GPU_HIDDEN void gpu_release(struct gpu_step *);
GPU_HIDDEN bool gpu_synchronize(struct gpu_step *, void *stream);

// gpu_launch_borrowing launches a kernel. If arguments are in plain host memory, it pins them and waits for the kernel.
GPU_HIDDEN bool gpu_launch_borrowing(struct gpu_step *, struct gpu_kernel *, const struct gpu_shape *, void **params,
                                     void *stream);
