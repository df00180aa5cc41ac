#include "dl.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// dlerror is kept per thread, so it is read here, before Go can change threads.
void mlirjit_dl_open(void *argument) {
  mlirjit_dl_request *request = argument;
  request->handle = dlopen(request->name, request->flags);
  const char *error = request->handle ? NULL : dlerror();
  request->error = error ? strdup(error) : NULL;
}

void mlirjit_dl_close(void *handle) { dlclose(handle); }

void *mlirjit_dl_symbol(void *handle, const char *name) {
  void *address = dlsym(handle, name);
  if (!address) dlerror(); // or the module's next dlerror would tell of this
  return address;
}

static struct link_map *map_of(void *handle) {
  struct link_map *map;
  dlinfo(handle, RTLD_DI_LINKMAP, &map);
  return map;
}

void *mlirjit_dl_base(void *handle) { return (void *)map_of(handle)->l_addr; }
const char *mlirjit_dl_name(void *handle) { return map_of(handle)->l_name; }

static ElfW(Dyn) *find_tag(const struct link_map *map, ElfW(Sxword) tag, int index) {
  for (ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == tag && index-- == 0) return entry;
  return NULL;
}

const char *mlirjit_dl_needed(void *handle, int index) {
  const struct link_map *map = map_of(handle);
  const ElfW(Dyn) *needed = find_tag(map, DT_NEEDED, index);
  if (!needed) return NULL;
  // The loader relocates this entry, unless the dynamic section is read-only.
  ElfW(Addr) names = find_tag(map, DT_STRTAB, 0)->d_un.d_ptr;
  return (const char *)(names < map->l_addr ? map->l_addr + names : names) + needed->d_un.d_val;
}

static bool make_writable(ElfW(Dyn) *entry) {
  uintptr_t page = (uintptr_t)entry & -(uintptr_t)getpagesize();
  return entry && mprotect((void *)page, (uintptr_t)(entry + 1) - page, PROT_READ | PROT_WRITE) == 0;
}

static void do_nothing(void) {}

// The loader reads these entries of the dynamic section only when it finalises, so it finds only what is left.
void mlirjit_dl_finalise(void *handle) {
  const struct link_map *map = map_of(handle);
  ElfW(Dyn) *table = find_tag(map, DT_FINI_ARRAY, 0), *size = find_tag(map, DT_FINI_ARRAYSZ, 0);
  if (table && !make_writable(size)) return;
  while (table && size->d_un.d_val >= sizeof(ElfW(Addr))) {
    size->d_un.d_val -= sizeof(ElfW(Addr));
    (*(void (**)(void))(map->l_addr + table->d_un.d_ptr + size->d_un.d_val))();
  }
  ElfW(Dyn) *last = find_tag(map, DT_FINI, 0);
  if (!make_writable(last)) return;
  void (*function)(void) = (void (*)(void))(map->l_addr + last->d_un.d_ptr);
  last->d_un.d_ptr = (ElfW(Addr))do_nothing - map->l_addr;
  function();
}

static mlirjit_dl_object describe(const struct dl_phdr_info *info) {
  return (mlirjit_dl_object){info->dlpi_addr, strdup(info->dlpi_name)};
}

// dladdr would also search the object's symbols, one by one.
static int holds_address(struct dl_phdr_info *info, size_t size, void *argument) {
  mlirjit_dl_object *found = argument;
  for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
    if (segment->p_type == PT_LOAD && found->base - (info->dlpi_addr + segment->p_vaddr) < segment->p_memsz) {
      *found = describe(info);
      return 1;
    }
  }
  return 0;
}

bool mlirjit_dl_find(uintptr_t address, mlirjit_dl_object *found) {
  found->base = address;
  return dl_iterate_phdr(holds_address, found);
}

static int is_object(struct dl_phdr_info *info, size_t size, void *argument) {
  const mlirjit_dl_object *wanted = argument;
  return info->dlpi_addr == wanted->base && strcmp(info->dlpi_name, wanted->name) == 0;
}

bool mlirjit_dl_find_at(uintptr_t base, const char *name) {
  return dl_iterate_phdr(is_object, &(mlirjit_dl_object){.base = base, .name = (char *)name});
}

typedef struct {
  uintptr_t after;
  bool passed;
  mlirjit_dl_object *objects;
  int room, count;
} listing;

static int list_object(struct dl_phdr_info *info, size_t size, void *argument) {
  listing *list = argument;
  if (list->passed) list->objects[list->count++] = describe(info);
  list->passed |= info->dlpi_addr == list->after;
  return list->count == list->room;
}

int mlirjit_dl_list_after(uintptr_t base, mlirjit_dl_object *objects, int room) {
  listing list = {.after = base, .objects = objects, .room = room};
  dl_iterate_phdr(list_object, &list);
  return list.count;
}
