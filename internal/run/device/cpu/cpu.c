// The CPU device: host memory, no streams, and the blocks of a grid shared out among the module's threads.
#include "cpu.h"

#include <setjmp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct cpu {
  struct gpu_driver driver;
  gpu_parallel *parallel;
  void *pool;
};

struct launch {
  const struct gpu_kernel *kernel;
  const struct gpu_shape *shape;
  void **params;
  atomic_bool failed;
  struct gpu_error *error; // written by the first range to fail
};

// A range is one thread's share of a launch.
struct range {
  struct launch *launch;
  struct gpu_position position;
  struct gpu_block_state block;
  struct gpu_error error;
  jmp_buf abandon;
};

static _Thread_local struct range *running;

static _Noreturn void abandon(const struct gpu_error *error) {
  if (!running) {
    // The kernel gave work to another thread, from which there is no way back to the launch.
    fflush(NULL);
    fprintf(stderr, "%s: %s\n", error->place, error->message);
    abort();
  }
  running->error = *error;
  _longjmp(running->abandon, 1);
}

void __mlirjit_gpu_trap(const char *message, const char *place, int64_t a, int64_t b) {
  (void)a, (void)b;
  struct gpu_error error = {.place = place};
  gpu_fail(&error, "%s", message);
  abandon(&error);
}

void __mlirjit_gpu_trap_values(const char *message, const char *place, int64_t a, int64_t b) {
  struct gpu_error error = {.place = place};
  gpu_fail(&error, message, (long long)a, (long long)b);
  abandon(&error);
}

static int64_t round_up(int64_t size, int64_t unit) { return (size + unit - 1) / unit * unit; }

static int alloc(void **pointer, size_t size) {
  return posix_memalign(pointer, GPU_ALIGNMENT, size) ? GPU_ERROR_OUT_OF_MEMORY : 0;
}

// prepare returns one allocation for all that the range's blocks need in turn.
static void *prepare(struct range *range) {
  const struct gpu_kernel *kernel = range->launch->kernel;
  const struct gpu_shape *shape = range->launch->shape;
  struct gpu_position *position = &range->position;
  struct gpu_block_state *block = &range->block;
  *block = (struct gpu_block_state){.kernel = kernel};
  if (kernel->start) {
    block->count = shape->block[0] * shape->block[1] * shape->block[2];
    // An odd number of cache lines, so that the frames spread over all of the cache's sets.
    block->frame_size = round_up(kernel->start(NULL, NULL, NULL), 64) | 64;
  }
  int64_t dynamic = round_up(kernel->shared, GPU_ALIGNMENT);
  int64_t frames = dynamic + round_up(shape->shared, GPU_ALIGNMENT);
  int64_t threads = frames + block->count * block->frame_size;
  void *memory;
  if (alloc(&memory, threads + block->count * sizeof(struct gpu_thread) + 1)) return NULL;

  char *base = memory;
  *position = (struct gpu_position){.shared = base, .dynamic = base + dynamic, .dynamic_size = shape->shared};
  memcpy(position->grid_size, shape->grid, sizeof shape->grid);
  memcpy(position->block_size, shape->block, sizeof shape->block);
  block->frames = base + frames;
  block->threads = (struct gpu_thread *)(base + threads);
  return memory;
}

__attribute__((noinline)) static bool run_blocks(struct range *range, int64_t begin, int64_t end) {
  struct launch *launch = range->launch;
  const int64_t *grid = launch->shape->grid;
  int64_t *id = range->position.block;
  for (int64_t count; begin < end && !atomic_load_explicit(&launch->failed, memory_order_relaxed); begin += count) {
    id[0] = begin % grid[0];
    id[1] = begin / grid[0] % grid[1];
    id[2] = begin / grid[0] / grid[1];
    if (launch->kernel->run) {
      count = grid[0] - id[0] < end - begin ? grid[0] - id[0] : end - begin;
      launch->kernel->run(launch->params, &range->position, count);
    } else {
      count = 1;
      if (!gpu_run_block(&range->block, launch->params, range->position, &range->error)) return false;
    }
  }
  return true;
}

__attribute__((noinline)) static bool run_or_abandon(struct range *range, int64_t begin, int64_t end) {
  if (_setjmp(range->abandon)) return false;
  return run_blocks(range, begin, end);
}

static void run_range(void *env, int64_t begin, int64_t end) {
  struct range range, *outer = running;
  range.launch = env;
  range.error.place = NULL;
  void *memory = prepare(&range);
  running = &range;
  bool ok = memory ? run_or_abandon(&range, begin, end) : gpu_fail(&range.error, "no memory for a block's threads");
  running = outer;
  free(memory);
  if (ok || atomic_exchange(&range.launch->failed, true)) return;
  if (!range.error.place) range.error.place = range.launch->error->place;
  *range.launch->error = range.error;
}

static bool launch(struct gpu_driver *driver, struct gpu_kernel *kernel, const struct gpu_shape *shape, void **params,
                   void *stream, struct gpu_error *error) {
  (void)stream;
  struct launch launch = {.kernel = kernel, .shape = shape, .params = params, .error = error};
  // The device's limits keep both products from overflowing.
  int64_t blocks = shape->grid[0] * shape->grid[1] * shape->grid[2];
  int64_t cost = shape->block[0] * shape->block[1] * shape->block[2] * kernel->cost;
  struct cpu *cpu = (struct cpu *)driver;
  cpu->parallel(cpu->pool, run_range, &launch, blocks, cost);
  return !launch.failed;
}

static int alloc_managed(void **pointer, size_t size, unsigned flags) {
  (void)flags;
  return alloc(pointer, size);
}

static int release(void *pointer) {
  free(pointer);
  return 0;
}

static int copy(struct gpu_driver *driver, void *to, const void *from, size_t size, void *stream) {
  (void)driver, (void)stream;
  memmove(to, from, size);
  return 0;
}

static const char *describe(struct gpu_driver *driver, int status) {
  (void)driver, (void)status;
  return "out of memory";
}

static void close_cpu(struct gpu_driver *driver) { free(driver); }

struct gpu_driver *gpu_open_cpu(gpu_parallel *parallel, void *pool) {
  struct cpu *cpu = malloc(sizeof *cpu);
  if (!cpu) return NULL;
  cpu->parallel = parallel;
  cpu->pool = pool;
  cpu->driver = (struct gpu_driver){
      .describe = describe,
      .close = close_cpu,
      .launch = launch,
      .copy = copy,
      .alloc = alloc,
      .alloc_managed = alloc_managed,
      .free = release,
  };
  return &cpu->driver;
}
