// The registry of device images: those that the engine loads for a module, and those that a module registers itself.
// It copies every name, and keeps a module's pointers only as handles, until that module is released.
#pragma once

#include <time.h>

#include "device.h"

enum gpu_repair { GPU_NO_REPAIR, GPU_FORGOTTEN, GPU_REPEATED, GPU_LATE };

// Strings, each ended by a NUL, one after another.
struct gpu_names {
  char *text;
  size_t size;
};

struct gpu_image {
  struct gpu_image *older; // of the same module
  const char *runtime;     // a constant of the engine's
  int64_t index;           // among the manifest's images, or -1 if the module registered it
  void *handle;
  size_t size; // a second argument, for the runtimes that take one
  void (*unregister)(void *handle, size_t size); // the runtime's, if the module registered it
  int (*unload)(void *handle);                   // the driver's, if the engine loaded it
  bool live;
  struct timespec registered, unregistered;
  enum gpu_repair repair;
  struct gpu_names kernels;
  // A SYCL runtime finds kernels by name in the whole process. These are the names that another live module has too.
  struct gpu_names clashes;
  struct gpu_registry *owner;
  struct gpu_image *next_global;
};

// One module's part of the registry.
struct gpu_registry {
  struct gpu_image *newest;
  bool released;
};

// One lock covers the whole registry. It is never held across a call of a runtime.
GPU_HIDDEN void gpu_registry_lock(void);
GPU_HIDDEN void gpu_registry_unlock(void);

GPU_HIDDEN void gpu_names_add(struct gpu_names *, const char *name);

// gpu_registry_add takes over the names that the image comes with, which are global, and notes which of them clash. It
// fails if memory is short.
GPU_HIDDEN bool gpu_registry_add(struct gpu_registry *, struct gpu_image image);
GPU_HIDDEN void gpu_registry_name_kernel(struct gpu_registry *, void *handle, const char *name);
GPU_HIDDEN void *gpu_registry_handle(struct gpu_registry *, int64_t index);
GPU_HIDDEN bool gpu_registry_is_released(struct gpu_registry *);

// gpu_registry_remove reports whether a module's unregistration is to reach the runtime.
GPU_HIDDEN bool gpu_registry_remove(struct gpu_registry *, const char *runtime, void *handle);

// gpu_registry_release unregisters what is still registered, newest first. Later unregistrations do nothing.
GPU_HIDDEN void gpu_registry_release(struct gpu_registry *);
GPU_HIDDEN void gpu_registry_free(struct gpu_registry *);
