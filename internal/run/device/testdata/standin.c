// A strict stand-in for CUDA's driver (-DDRIVER), CUDA's runtime (-DCUDART) or HIP (-DHIP). It aborts on any misuse.
//
// The host cannot touch its device memory. Work stays queued until something waits for it, so a missing wait or event
// gives a wrong result. It runs two kernels, by imitation: "add", and "mark", which stores the number that its PTX has.
// STANDIN_FAIL names a function that is to fail, and STANDIN_DEVICES is the number of devices.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-function"

#define REQUIRE(condition) ((condition) ? (void)0 : refuse(__func__, #condition))

static void refuse(const char *function, const char *condition) {
  fprintf(stderr, "stand-in: %s requires %s\n", function, condition);
  abort();
}

enum kind { FREE, MEMORY, PIN, STREAM, EVENT, IMAGE, FUNCTION };

struct work {
  struct work *next;
  enum { COPY, ADD, MARK, WAIT, NOTHING } kind;
  char *to, *from;
  size_t size;
  struct object *object; // the stream to wait for, or the kernel's image
  long number;           // how much of that stream's work, or the mark
};

static struct object {
  enum kind kind;
  char *address, *shadow;
  size_t size;
  struct work *queue;
  long queued, done, mark;
  struct object *owner;
  const void *key;
  char name[64];
  int allowed_shared;
} objects[256];

#define EACH(o) for (struct object *o = objects; o < objects + 256; o++)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int retained, launches;

static struct object *make(enum kind kind) {
  EACH(o) if (o->kind == FREE) return *o = (struct object){.kind = kind}, o;
  refuse(__func__, "fewer objects");
  return NULL;
}

static bool is(const void *handle, enum kind kind) {
  EACH(o) if (o == handle) return o->kind == kind;
  return false;
}

static void unlock(int *unused) { pthread_mutex_unlock(&lock); }

static bool fails(const char *function) { return getenv("STANDIN_FAIL") && !strcmp(getenv("STANDIN_FAIL"), function); }

#ifdef DRIVER
static __thread int pushed;
#define IN_CONTEXT REQUIRE(pushed == 1 && retained > 0)
#define NAME(driver, runtime) driver
#elif defined(HIP)
// A thread starts on the second device, which nothing may use.
static __thread int current = 1;
#define IN_CONTEXT REQUIRE(current == 0 || retained)
#define NAME(driver, runtime) hip##runtime
#else
#define IN_CONTEXT REQUIRE(retained)
#define NAME(driver, runtime) cuda##runtime
#endif

#define LOCKED __attribute__((cleanup(unlock))) int locked = pthread_mutex_lock(&lock)
#define CALL LOCKED; IN_CONTEXT; if (fails(__func__)) return 700

static int devices(void) { return getenv("STANDIN_DEVICES") ? atoi(getenv("STANDIN_DEVICES")) : 2; }

int NAME(cuDeviceGetCount, GetDeviceCount)(int *count) { return (*count = devices()) ? 0 : 100; }

// reach gives the memory behind a device address, and NULL for the host's.
static char *reach(const void *pointer, size_t size) {
  const char *p = pointer;
  EACH(o) {
    if (o->kind != MEMORY || p < o->address || p >= o->address + o->size) continue;
    REQUIRE(p + size <= o->address + o->size);
    return o->shadow + (p - o->address);
  }
  return NULL;
}

// A kernel sees pinned memory at another address than the host does, but in a standalone library, which never asks.
#ifdef CUDART
static const size_t displacement = 0;
#else
static const size_t displacement = (size_t)1 << 50;
#endif

static bool is_pinned(const char *p, size_t size) {
  EACH(o) if (o->kind == PIN && p >= o->address && p + size <= o->address + o->size) return true;
  return false;
}

// argument gives the memory behind a kernel's pointer, and NULL if the device cannot reach it.
static char *argument(void *param, size_t size) {
  char *p = *(char **)param;
  return reach(p, size) ?: is_pinned(p - displacement, size) ? p - displacement : NULL;
}

int NAME(cuPointerGetAttribute, PointerGetAttribute)(char **value, int attribute, char *pointer) {
  CALL;
  REQUIRE(attribute == 3);
  *value = reach(pointer, 1) ? pointer : is_pinned(pointer, 1) ? pointer + displacement : NULL;
  return !*value;
}

static int allocate(void **pointer, size_t size, bool managed) {
  REQUIRE(size > 0);
  if (size > 1 << 30) return 2;
  struct object *o = make(MEMORY);
  o->address = mmap(NULL, size, managed ? PROT_READ | PROT_WRITE : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  o->shadow = managed ? o->address : calloc(size, 1);
  o->size = size;
  *pointer = o->address;
  return 0;
}

int NAME(cuMemAlloc_v2, Malloc)(void **pointer, size_t size) { CALL; return allocate(pointer, size, false); }

int NAME(cuMemAllocManaged, MallocManaged)(void **pointer, size_t size, unsigned flags) {
  CALL;
  REQUIRE(flags == 1);
  return allocate(pointer, size, true);
}

static struct object *at(enum kind kind, void *address) {
  EACH(o) if (o->kind == kind && o->address == address) return o;
  return NULL;
}

int NAME(cuMemFree_v2, Free)(void *pointer) {
  CALL;
  struct object *memory = at(MEMORY, pointer);
  REQUIRE(memory);
  EACH(o) for (struct work *w = o->queue; w; w = w->next) REQUIRE(w->to != memory->shadow && w->from != memory->shadow);
  if (memory->shadow != memory->address) free(memory->shadow);
  munmap(memory->address, memory->size);
  memory->kind = FREE;
  return 0;
}

int NAME(cuMemHostRegister_v2, HostRegister)(void *pointer, size_t size, unsigned flags) {
  CALL;
  REQUIRE(size > 0);
  EACH(o) if (o->kind == PIN && (char *)pointer < o->address + o->size && o->address < (char *)pointer + size) return 712;
  // The kernel refuses to write a process's byte back to where it is if that is read-only.
  struct iovec byte = {pointer, 1};
  if (flags != 8 && process_vm_writev(getpid(), &byte, 1, &byte, 1, 0) < 0 && errno == EFAULT) return 1;
  struct object *pin = make(PIN);
  pin->address = pointer;
  pin->size = size;
  return 0;
}

int NAME(cuMemHostUnregister, HostUnregister)(void *pointer) {
  CALL;
  REQUIRE(at(PIN, pointer));
  EACH(o) for (struct work *w = o->queue; w; w = w->next) REQUIRE(w->to != pointer && w->from != pointer);
  at(PIN, pointer)->kind = FREE;
  return 0;
}

static void enqueue(struct object *stream, struct work work) {
  REQUIRE(is(stream, STREAM));
  struct work **last = &stream->queue;
  while (*last) last = &(*last)->next;
  *(*last = malloc(sizeof work)) = work;
  stream->queued++;
}

static void run(struct object *stream, long until) {
  while (stream->done < until) {
    struct work *w = stream->queue;
    if (w->kind == WAIT) run(w->object, w->number);
    else if (w->kind != COPY) REQUIRE(is(w->object, IMAGE));
    if (w->kind == COPY) memcpy(w->to, w->from, w->size);
    if (w->kind == MARK) *(int32_t *)w->to = w->number;
    for (size_t i = 0; w->kind == ADD && i < w->size; i++) ((int32_t *)w->to)[i] += ((int32_t *)w->from)[i];
    stream->queue = w->next;
    stream->done++;
    free(w);
  }
}

int NAME(cuStreamCreate, StreamCreateWithFlags)(void **stream, unsigned flags) { CALL; return *stream = make(STREAM), 0; }

int NAME(cuStreamSynchronize, StreamSynchronize)(struct object *stream) {
  LOCKED;
  IN_CONTEXT;
  REQUIRE(is(stream, STREAM));
  run(stream, stream->queued);
  return fails(__func__) && launches ? 700 : 0;
}

int NAME(cuStreamDestroy_v2, StreamDestroy)(struct object *stream) {
  CALL;
  REQUIRE(is(stream, STREAM) && !stream->queue);
  return stream->kind = FREE;
}

int NAME(cuEventCreate, EventCreateWithFlags)(void **event, unsigned flags) { CALL; return *event = make(EVENT), 0; }

int NAME(cuEventRecord, EventRecord)(struct object *event, struct object *stream) {
  CALL;
  REQUIRE(is(event, EVENT) && is(stream, STREAM));
  event->owner = stream;
  event->queued = stream->queued;
  return 0;
}

int NAME(cuStreamWaitEvent, StreamWaitEvent)(struct object *stream, struct object *event, unsigned flags) {
  CALL;
  REQUIRE(is(event, EVENT) && event->owner && flags == 0);
  enqueue(stream, (struct work){.kind = WAIT, .object = event->owner, .number = event->queued});
  return 0;
}

int NAME(cuEventDestroy_v2, EventDestroy)(struct object *event) {
  CALL;
  REQUIRE(is(event, EVENT));
  return event->kind = FREE;
}

#ifdef DRIVER
int cuMemcpyAsync(char *to, char *from, size_t size, struct object *stream) {
#else
int NAME(, MemcpyAsync)(char *to, char *from, size_t size, int direction, struct object *stream) {
  REQUIRE(direction == 4);
#endif
  CALL;
  REQUIRE(size > 0);
  enqueue(stream, (struct work){.kind = COPY, .to = reach(to, size) ?: to, .from = reach(from, size) ?: from, .size = size});
  return 0;
}

static int load(struct object **handle, const char *image) {
#ifdef HIP
  REQUIRE(!memcmp(image, "\177ELF", 4) && *(const uint16_t *)(image + 18) == 224); // EM_AMDGPU
  *handle = make(IMAGE);
#else
  REQUIRE(strstr(image, "\n.target sm_"));
  *handle = make(IMAGE);
  (*handle)->shadow = strdup(image);
  (*handle)->mark = strstr(image, ", 4242") ? atol(strstr(image, ", 4242") + 2) : 0;
#endif
  return 0;
}

static int unload(struct object *image) {
  REQUIRE(is(image, IMAGE));
  EACH(o) {
    for (struct work *w = o->queue; w; w = w->next) REQUIRE(w->object != image);
    if (o->kind == FUNCTION && o->owner == image) o->kind = FREE;
  }
  free(image->shadow);
  return image->kind = FREE;
}

static struct object *find(struct object *image, const char *name) {
  char entry[128];
  snprintf(entry, sizeof entry, ".entry %s(", name);
  REQUIRE(is(image, IMAGE) && (!image->shadow || strstr(image->shadow, entry)));
  struct object *function = make(FUNCTION);
  function->owner = image;
#ifdef HIP
  function->allowed_shared = 64 << 10;
#else
  function->allowed_shared = (48 << 10) - (strstr(image->shadow, "\t.shared ") ? 128 : 0);
#endif
  snprintf(function->name, sizeof function->name, "%s", name);
  return function;
}

// A memref of rank 1 is five arguments: two pointers, an offset, a size and a stride.
static int launch(struct object *function, size_t threads, size_t shared, struct object *stream, void **params) {
  REQUIRE(is(function, FUNCTION) && threads > 0 && shared <= (size_t)function->allowed_shared);
  struct work work = {.kind = NOTHING, .object = function->owner, .number = function->owner->mark};
  if (!strcmp(function->name, "add")) {
    work.kind = ADD;
    work.size = *(int64_t *)params[3];
    REQUIRE(threads >= work.size && *(int64_t *)params[9] == 1);
    REQUIRE((work.from = argument(params[1], 4 * work.size)) && (work.to = argument(params[6], 4 * work.size)));
  } else if (!strcmp(function->name, "mark")) {
    work.kind = MARK;
    REQUIRE(work.to = reach(*(void **)params[1], 4));
  }
  enqueue(stream, work);
  launches++;
  return 0;
}

#ifndef CUDART
int NAME(cuModuleUnload, ModuleUnload)(struct object *image) { CALL; return unload(image); }

int NAME(cuModuleGetFunction, ModuleGetFunction)(void **function, struct object *image, const char *name) {
  CALL;
  return *function = find(image, name), 0;
}

int NAME(cuLaunchKernel, ModuleLaunchKernel)(void *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                                             unsigned bz, unsigned shared, void *stream, void **params, void **extra) {
  CALL;
  REQUIRE(!extra);
  return launch(function, (size_t)gx * gy * gz * bx * by * bz, shared, stream, params);
}
#endif

static const char *text(int status) { return status == 2 ? "out of memory" : "an illegal memory access was encountered"; }

#ifdef DRIVER
static bool initialised;

int cuInit(unsigned flags) { return REQUIRE(flags == 0), initialised = true, devices() ? 0 : 100; }
int cuGetErrorString(int status, const char **string) { return *string = text(status), 0; }
int cuDeviceGet(int *device, int ordinal) { return REQUIRE(initialised), *device = 70 + ordinal, 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { LOCKED; return REQUIRE(device == 70), retained++, *context = &retained, 0; }
int cuCtxPushCurrent_v2(void *context) { LOCKED; return REQUIRE(context == &retained && retained && !pushed++), 0; }
int cuCtxPopCurrent_v2(void **context) { return REQUIRE(pushed-- == 1), *context = &retained, 0; }

int cuDevicePrimaryCtxRelease_v2(int device) {
  LOCKED;
  REQUIRE(device == 70 && !pushed && retained > 0);
  if (!--retained) EACH(o) REQUIRE(o->kind == FREE);
  return 0;
}

int cuModuleLoadDataEx(struct object **handle, const char *image, unsigned count, int *options, void **values) {
  REQUIRE(count == 2 && options[0] == 5 && options[1] == 6);
  if (fails(__func__)) snprintf(values[0], (size_t)values[1], "ptxas fatal: the stand-in's log");
  CALL;
  return load(handle, image);
}

int cuFuncSetAttribute(struct object *function, int attribute, int value) {
  CALL;
  REQUIRE(is(function, FUNCTION) && attribute == 8);
  return function->allowed_shared = value, 0;
}

#else
const char *NAME(, GetErrorString)(int status) { return text(status); }

#ifdef HIP
int hipGetDevice(int *device) { return *device = current, 0; }
int hipSetDevice(int device) { return current = device, 0; }
int hipModuleLoadData(struct object **handle, const char *image) { CALL; return load(handle, image); }
#define REGISTRATION(name) __hip##name
#else
#define REGISTRATION(name) __cuda##name
void __cudaRegisterFatBinaryEnd(struct object *image) { REQUIRE(is(image, IMAGE) && !image->done++); }
#endif

// The runtime starts with the first registration, and stops in an exit handler.
static bool started, stopped;

static void stop(void) {
  EACH(o) REQUIRE(o->kind != IMAGE);
  stopped = true;
}

struct wrapper {
  uint32_t magic, version;
  const char *image, *unused;
};

void *REGISTRATION(RegisterFatBinary)(const struct wrapper *wrapper) {
  LOCKED;
  if (!started) atexit(stop);
  started = true;
  retained++;
  struct object *image;
#ifdef HIP
  REQUIRE(wrapper->magic == 0x48495046 && wrapper->version == 1 && !memcmp(wrapper->image, "__CLANG_OFFLOAD_BUNDLE__", 24));
  load(&image, wrapper->image + 4096);
#else
  REQUIRE(wrapper->magic == 0x466243B1 && wrapper->version == 1 && *(const uint32_t *)wrapper->image == 0xBA55ED50);
  load(&image, wrapper->image + 96);
#endif
  return image;
}

int REGISTRATION(RegisterFunction)(struct object *image, void *key, const char *symbol, const char *name) {
  LOCKED;
  REQUIRE(!image->done);
  return find(image, name)->key = key, 0;
}

void REGISTRATION(UnregisterFatBinary)(struct object *image) {
  LOCKED;
  REQUIRE(!stopped);
  unload(image);
  retained--;
}

static struct object *keyed(const void *key) {
  EACH(o) if (o->kind == FUNCTION && o->key == key) return o;
  return NULL;
}

int NAME(, FuncSetAttribute)(const void *key, int attribute, int value) {
  CALL;
  REQUIRE(keyed(key) && attribute == 8);
  return keyed(key)->allowed_shared = value, 0;
}

struct dim3 {
  unsigned x, y, z;
};

int NAME(, LaunchKernel)(const void *key, struct dim3 grid, struct dim3 block, void **params, size_t shared, void *stream) {
  CALL;
  return launch(keyed(key), (size_t)grid.x * grid.y * grid.z * block.x * block.y * block.z, shared, stream, params);
}
#endif

__attribute__((destructor)) static void report(void) {
  int left = retained;
  EACH(o) left += o->kind != FREE;
#ifdef HIP
  REQUIRE(current == 1);
#endif
  if (getenv("STANDIN_REPORT")) fprintf(stderr, "stand-in: %d launches, %d objects left\n", launches, left);
}
