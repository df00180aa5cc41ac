// What a device's back end provides, and what compiled code tells it about a kernel.
#pragma once

#include <dlfcn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define GPU_HIDDEN __attribute__((visibility("hidden")))

struct gpu_position;
struct gpu_thread;

// The compiler lays out gpu_shape and gpu_kernel, and released Programs hold both. They grow only at their ends, and a
// kernel's size says how much of them, and of its gpu_sites, its compiler knew.
struct gpu_shape {
  int64_t grid[3], block[3];
  int64_t shared; // bytes of dynamic shared memory
};

// A memref is the parameters from first on: two pointers, an offset, its sizes and its strides.
struct gpu_buffer {
  int64_t first, rank, element;
};

struct gpu_kernel {
  int64_t size; // of this structure
  const char *name;
  int64_t image; // an index into the module's device images
  struct {
    int64_t grid[3], block[3], shared, threads;
  } limits;

  // The engine's own, which start as 0.
  void *_Atomic function;  // the driver's handle
  _Atomic int64_t granted; // the dynamic shared memory that the driver has been asked for

  // For the CPU device:
  int64_t shared; // bytes of static workgroup memory
  int64_t cost; // estimated cycles of one thread
  // A kernel whose threads never meet has run, which runs count neighbouring blocks along x.
  void (*run)(void **params, const struct gpu_position *first, int64_t count);
  // Any other is a coroutine for each thread. start runs one until it first waits or ends. Given no frame, it only
  // returns the size of one.
  int64_t (*start)(void **params, const struct gpu_position *position, void *frame);
  void (*resume)(void *frame);

  // For a GPU: the memrefs among the arguments.
  int64_t buffer_count;
  const struct gpu_buffer *buffers;
};

_Static_assert(offsetof(struct gpu_kernel, buffers) == 19 * 8, "released Programs hold this layout");

struct gpu_error {
  char message[1024];
  const char *place; // in the module's memory
};

// gpu_fail returns false, so that a failing function can return what it does.
__attribute__((format(printf, 2, 3))) static inline bool gpu_fail(struct gpu_error *error, const char *format, ...) {
  va_list args;
  va_start(args, format);
  vsnprintf(error->message, sizeof error->message, format, args);
  va_end(args);
  return false;
}

// CUDA's driver, CUDA's runtime and HIP agree on these values.
enum {
  GPU_STREAM_NON_BLOCKING = 1,
  GPU_EVENT_DISABLE_TIMING = 2,
  GPU_MEM_ATTACH_GLOBAL = 1,
  GPU_PIN_READ_ONLY = 8,
  GPU_COPY_DEFAULT = 4,
  GPU_MAX_DYNAMIC_SHARED = 8,
  GPU_DEVICE_POINTER = 3,
  GPU_ERROR_OUT_OF_MEMORY = 2,
  GPU_ERROR_NO_DEVICE = 100,
  GPU_ERROR_ALREADY_PINNED = 712,
};

// One module's connection to a device. A back end puts this first in a structure of its own. A member that returns int
// gives the device's own status, 0 for success, and an optional member may be null.
struct gpu_driver {
  const char *(*describe)(struct gpu_driver *, int status);
  void (*close)(struct gpu_driver *);

  // Optional. A goroutine changes threads between calls, so each call of a module makes the device current on its
  // thread, and then restores what was.
  int (*enter)(struct gpu_driver *, int *saved);
  void (*leave)(struct gpu_driver *, int saved);

  // Optional: the CPU device has no images, and a standalone library registers its own.
  bool (*load)(struct gpu_driver *, const void *image, void **handle, struct gpu_error *);
  int (*unload)(void *handle);
  int (*find)(void **function, void *handle, const char *name);

  bool (*launch)(struct gpu_driver *, struct gpu_kernel *, const struct gpu_shape *, void **params, void *stream,
                 struct gpu_error *);
  int (*copy)(struct gpu_driver *, void *to, const void *from, size_t size, void *stream);

  // From here on the members are the vendors' own functions, whose signatures agree.
  int (*alloc)(void **pointer, size_t size);
  int (*alloc_managed)(void **pointer, size_t size, unsigned flags);
  int (*free)(void *pointer);

  // Optional. It takes the kernel's function or, where there is no find, the gpu_kernel itself.
  int (*set_attribute)(void *function, int attribute, int value);

  // Optional. It fails for memory that the driver does not know. Without it, no memory is lent to kernels.
  int (*pointer_attribute)(void *value, int attribute, void *pointer);

  // Optional together: without them the device does its work at once, in the host's memory.
  int (*pin)(void *pointer, size_t size, unsigned flags);
  int (*unpin)(void *pointer);
  int (*stream_create)(void **stream, unsigned flags);
  int (*stream_destroy)(void *stream);
  int (*stream_sync)(void *stream);
  int (*stream_wait)(void *stream, void *event, unsigned flags);
  int (*event_create)(void **event, unsigned flags);
  int (*event_record)(void *event, void *stream);
  int (*event_destroy)(void *event);
};

static inline bool gpu_check(struct gpu_driver *driver, int status, const char *doing, struct gpu_error *error) {
  return status == 0 || gpu_fail(error, "%s: %s (error %d)", doing, driver->describe(driver, status), status);
}

struct gpu_symbol {
  const char *name;
  void *slot; // a pointer to a function pointer
};

// gpu_bind fills the slots of a list that ends with a null name.
static inline bool gpu_bind(void *library, const struct gpu_symbol *symbols, struct gpu_error *error) {
  for (; symbols->name; symbols++)
    if (!(*(void **)symbols->slot = dlsym(library, symbols->name)))
      return gpu_fail(error, "the driver is too old: %s", dlerror());
  return true;
}

// gpu_keep makes an open driver stay for good: once started it may have threads, which nothing stops.
static inline void gpu_keep(const char *name) {
  void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  if (library) dlclose(library);
}
