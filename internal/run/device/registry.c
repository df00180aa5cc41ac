#include "registry.h"

#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// The live images whose kernel names are global.
static struct gpu_image *globals;

void gpu_registry_lock(void) { pthread_mutex_lock(&lock); }
void gpu_registry_unlock(void) { pthread_mutex_unlock(&lock); }

// Names only go into reports, so one for which there is no memory is left out.
void gpu_names_add(struct gpu_names *names, const char *name) {
  size_t size = strlen(name) + 1;
  char *text = realloc(names->text, names->size + size);
  if (!text) return;
  memcpy(text + names->size, name, size);
  *names = (struct gpu_names){text, names->size + size};
}

#define EACH_NAME(name, names)                                                                                         \
  for (const char *name = (names).text; name && name < (names).text + (names).size; name += strlen(name) + 1)

static bool has_name(struct gpu_names names, const char *wanted) {
  EACH_NAME(name, names) if (!strcmp(name, wanted)) return true;
  return false;
}

static void note_clashes(struct gpu_image *a, struct gpu_image *b) {
  EACH_NAME(name, a->kernels) {
    if (!has_name(b->kernels, name)) continue;
    if (!has_name(a->clashes, name)) gpu_names_add(&a->clashes, name);
    if (!has_name(b->clashes, name)) gpu_names_add(&b->clashes, name);
  }
}

bool gpu_registry_add(struct gpu_registry *registry, struct gpu_image image) {
  struct gpu_image *added = malloc(sizeof *added);
  if (!added) {
    free(image.kernels.text);
    return false;
  }
  *added = image;
  added->owner = registry;
  clock_gettime(CLOCK_REALTIME, &added->registered);
  gpu_registry_lock();
  added->older = registry->newest;
  registry->newest = added;
  if (image.kernels.text) {
    for (struct gpu_image *other = globals; other; other = other->next_global)
      if (other->owner != registry) note_clashes(added, other);
    added->next_global = globals;
    globals = added;
  }
  gpu_registry_unlock();
  return true;
}

// A runtime may give a handle out again, so a live image goes before a dead one.
static struct gpu_image *find(struct gpu_registry *registry, void *handle) {
  struct gpu_image *dead = NULL;
  for (struct gpu_image *image = registry->newest; image; image = image->older) {
    if (image->index >= 0 || image->handle != handle) continue;
    if (image->live) return image;
    if (!dead) dead = image;
  }
  return dead;
}

void gpu_registry_name_kernel(struct gpu_registry *registry, void *handle, const char *name) {
  gpu_registry_lock();
  struct gpu_image *image = find(registry, handle);
  if (image && name) gpu_names_add(&image->kernels, name);
  gpu_registry_unlock();
}

void *gpu_registry_handle(struct gpu_registry *registry, int64_t index) {
  gpu_registry_lock();
  struct gpu_image *image = registry->newest;
  while (image && !(image->live && image->index == index)) image = image->older;
  gpu_registry_unlock();
  return image ? image->handle : NULL;
}

bool gpu_registry_is_released(struct gpu_registry *registry) {
  gpu_registry_lock();
  bool released = registry->released;
  gpu_registry_unlock();
  return released;
}

static void retire(struct gpu_image *image) {
  image->live = false;
  clock_gettime(CLOCK_REALTIME, &image->unregistered);
  struct gpu_image **link = &globals;
  while (*link && *link != image) link = &(*link)->next_global;
  if (*link) *link = image->next_global;
}

bool gpu_registry_remove(struct gpu_registry *registry, const char *runtime, void *handle) {
  gpu_registry_lock();
  struct gpu_image *image = find(registry, handle);
  bool passes = !registry->released && (!image || image->live);
  if (image && passes) retire(image);
  if (image && !passes) image->repair = image->repair == GPU_FORGOTTEN || image->repair == GPU_LATE ? GPU_LATE : GPU_REPEATED;
  gpu_registry_unlock();
  // A library registered this one for the module. Remembering it stops a second unregistration.
  if (!image && passes) gpu_registry_add(registry, (struct gpu_image){.runtime = runtime, .index = -1, .handle = handle});
  return passes;
}

void gpu_registry_release(struct gpu_registry *registry) {
  gpu_registry_lock();
  registry->released = true;
  for (struct gpu_image *image = registry->newest; image; image = image->older) {
    if (!image->live) continue;
    retire(image);
    if (image->unregister) image->repair = GPU_FORGOTTEN;
    gpu_registry_unlock();
    if (image->unregister) image->unregister(image->handle, image->size);
    if (image->unload) image->unload(image->handle);
    gpu_registry_lock();
  }
  gpu_registry_unlock();
}

void gpu_registry_free(struct gpu_registry *registry) {
  for (struct gpu_image *image; (image = registry->newest); free(image)) {
    registry->newest = image->older;
    free(image->kernels.text);
    free(image->clashes.text);
  }
}
