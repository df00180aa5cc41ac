// Stands between a module that registers images itself, as clang and SYCL compilers have it do, and the listed runtime.
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>

#include "../native/internal.h"
#include "session.h"

// note records an image that the runtime has taken, and takes over the names of its kernels.
static void note(const struct gpu_passage *passage, void *handle, size_t size, struct gpu_names kernels) {
  struct gpu_image image = {.runtime = passage->runtime, .index = -1, .handle = handle, .size = size,
                            .unregister = passage->undo, .live = true, .kernels = kernels};
  gpu_registry_add(&passage->session->registry, image);
  // A runtime queues its own exit handler when it starts, and the engine's must run before that.
  mlirjit_watch_exit();
}

// An image that arrives after the release is left to the module, like one that a library registered.
static void *register_fatbin(void *wrapper) {
  const struct gpu_passage *passage = mlirjit_context;
  void *handle = ((void *(*)(void *))passage->real)(wrapper);
  if (handle && !gpu_registry_is_released(&passage->session->registry)) note(passage, handle, 0, (struct gpu_names){0});
  return handle;
}

static int register_function(void *handle, void *key, char *symbol, const char *name, int limit, void *thread,
                             void *block, void *block_size, void *grid_size, void *warp_size) {
  const struct gpu_passage *passage = mlirjit_context;
  gpu_registry_name_kernel(&passage->session->registry, handle, name);
  return ((__typeof__(register_function) *)passage->real)(handle, key, symbol, name, limit, thread, block, block_size,
                                                          grid_size, warp_size);
}

static void unregister_image(void *handle, size_t size) {
  const struct gpu_passage *passage = mlirjit_context;
  if (gpu_registry_remove(&passage->session->registry, passage->runtime, handle))
    ((__typeof__(unregister_image) *)passage->real)(handle, size);
}

struct sycl_descriptor {
  uint16_t version, count;
  const char *images;
};

// An entry is an address, a name and 16 bytes more. In the newer form a zero and then a version, a kind and flags stand
// in front of those two, and 24 bytes follow.
static void add_sycl_entries(struct gpu_names *names, const uintptr_t *entry, const uintptr_t *end) {
  while (entry < end) {
    bool newer = entry[0] == 0 && (uint16_t)entry[1] == 1 && entry[1] <= UINT32_MAX;
    const char *name = (const char *)entry[newer ? 3 : 1];
    if (name) gpu_names_add(names, name);
    entry += newer ? 7 : 4;
  }
}

// sycl_kernels reads the layouts that it knows, and finds no names in any other.
static struct gpu_names sycl_kernels(const struct sycl_descriptor *descriptor) {
  struct gpu_names names = {0};
  if (!descriptor || descriptor->version != 1) return names;
  const char *image = descriptor->images;
  for (int i = 0; i < descriptor->count; i++) {
    uint16_t version = *(const uint16_t *)image;
    if (version < 1 || version > 3) break;
    // Version 3 has no manifest. In all, the bounds of the entries and then those of the properties come last.
    image += version == 3 ? 80 : 96;
    const uintptr_t *const *bounds = (const uintptr_t *const *)(image - 32);
    add_sycl_entries(&names, bounds[0], bounds[1]);
  }
  return names;
}

// Newer runtimes take a size too. To an older one the second argument is a register that it ignores.
static void register_sycl(void *descriptor, size_t size) {
  const struct gpu_passage *passage = mlirjit_context;
  ((__typeof__(register_sycl) *)passage->real)(descriptor, size);
  if (!gpu_registry_is_released(&passage->session->registry)) note(passage, descriptor, size, sycl_kernels(descriptor));
}

// The managed form alone has flags.
static int allocate(void **pointer, size_t size, unsigned flags) {
  const struct gpu_passage *passage = mlirjit_context;
  struct gpu_session *session = passage->session;
  int status = ((__typeof__(allocate) *)passage->real)(pointer, size, flags);
  if (!status && *pointer) gpu_remember(&session->device, &session->foreign, (struct gpu_block){*pointer, size, ""});
  return status;
}

// The asynchronous form alone has a stream.
static int release(void *pointer, void *stream) {
  const struct gpu_passage *passage = mlirjit_context;
  struct gpu_session *session = passage->session;
  gpu_forget(&session->device, &session->foreign, &(struct gpu_block){.pointer = pointer});
  return ((__typeof__(release) *)passage->real)(pointer, stream);
}

static const char cuda[] = "cuda", hip[] = "hip", sycl[] = "sycl";

static const struct {
  const char *name, *runtime;
  void *function;
  const char *undo;
} interposed[] = {
    {"__cudaRegisterFatBinary", cuda, register_fatbin, "__cudaUnregisterFatBinary"},
    {"__cudaRegisterFunction", cuda, register_function, NULL},
    {"__cudaUnregisterFatBinary", cuda, unregister_image, NULL},
    {"cudaMalloc", cuda, allocate, NULL},
    {"cudaMallocManaged", cuda, allocate, NULL},
    {"cudaFree", cuda, release, NULL},
    {"cudaFreeAsync", cuda, release, NULL},
    {"__hipRegisterFatBinary", hip, register_fatbin, "__hipUnregisterFatBinary"},
    {"__hipRegisterFunction", hip, register_function, NULL},
    {"__hipUnregisterFatBinary", hip, unregister_image, NULL},
    {"hipMalloc", hip, allocate, NULL},
    {"hipMallocManaged", hip, allocate, NULL},
    {"hipFree", hip, release, NULL},
    {"hipFreeAsync", hip, release, NULL},
    {"__sycl_register_lib", sycl, register_sycl, "__sycl_unregister_lib"},
    {"__sycl_unregister_lib", sycl, unregister_image, NULL},
};

// beside finds a name in the library that holds an address. A module that forgets to unregister does not import it.
static void *beside(void *address, const char *name) {
  Dl_info info;
  void *library = dladdr(address, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (!library) return NULL;
  void *found = dlsym(library, name);
  dlclose(library);
  return found;
}

void *gpu_interpose(struct gpu_session *session, const char *name, void *real) {
  for (size_t i = 0; i < sizeof interposed / sizeof *interposed; i++) {
    if (strcmp(name, interposed[i].name)) continue;
    struct gpu_passage *passage = malloc(sizeof *passage);
    if (!passage) return NULL;
    void *undo = interposed[i].undo ? beside(real, interposed[i].undo) : NULL;
    *passage = (struct gpu_passage){session, interposed[i].runtime, real, undo, session->passages};
    session->passages = passage;
    return interposed[i].function;
  }
  return NULL;
}
