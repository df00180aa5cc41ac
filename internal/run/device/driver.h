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

// The sizes of a launch. The compiler lays out this and gpu_kernel, and released Programs hold both.
struct gpu_shape {
  int64_t grid[3], block[3];
  int64_t shared; // bytes of dynamic shared memory
};

struct gpu_kernel {
  const char *name;
  int64_t image; // an index into the module's device images
  struct gpu_shape limits;
  int64_t max_threads; // in a block
  int64_t shared;      // bytes of static workgroup memory
  void *_Atomic function; // the driver's handle, kept here after the first launch

  // The rest is for the CPU device alone.
  int64_t cost; // estimated cycles of one thread
  // A kernel whose threads never meet has run, which runs count neighbouring blocks along x.
  void (*run)(void **params, const struct gpu_position *first, int64_t count);
  // Any other is a coroutine for each thread. start runs one until it first waits or ends. Given no frame, it only
  // returns the size of one.
  int64_t (*start)(void **params, const struct gpu_position *position, void *frame);
  void (*resume)(void *frame);
};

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
  GPU_COPY_DEFAULT = 4,
  GPU_MAX_DYNAMIC_SHARED = 8,
  GPU_ERROR_OUT_OF_MEMORY = 2,
  GPU_ERROR_NO_DEVICE = 100,
  GPU_ERROR_ALREADY_PINNED = 712,
};

// gpu_must_ask reports whether a launch has more shared memory than CUDA gives a kernel that has not asked for it.
static inline bool gpu_must_ask(const struct gpu_kernel *kernel, const struct gpu_shape *shape) {
  return shape->shared && kernel->shared + shape->shared > 48 * 1024;
}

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
