// The CPU device. The compiler lays out gpu_position, gpu_site and gpu_thread, and released Programs hold them.
// The engine allocates positions and threads, so those can grow at their ends.
#pragma once

#include "../driver.h"

enum { GPU_SUBGROUP = 32, GPU_ALIGNMENT = 256 };

// What a thread knows of itself.
struct gpu_position {
  int64_t thread[3], block[3], block_size[3], grid_size[3];
  char *shared; // the block's workgroup memory, static and then dynamic
  char *dynamic;
  int64_t dynamic_size;
  struct gpu_thread *self;
};

enum gpu_meeting { GPU_BARRIER, GPU_ALL_REDUCE, GPU_SUBGROUP_REDUCE, GPU_SHUFFLE };

// A site is an op at which threads meet.
struct gpu_site {
  int64_t meeting;
  int64_t order;           // rises through the source
  int64_t size;            // of the value that each thread brings
  int64_t cluster, stride; // of a subgroup's reduction
  char place[];
};

// A thread fills this in before it waits, and reads its result from out afterwards.
struct gpu_thread {
  const struct gpu_site *site; // null once it has ended
  void *in, *out;
  int64_t source; // the lane to read in a shuffle; a negative one means the first that takes part
  int64_t width;  // the lanes below this are expected
  void (*combine)(void *total, const void *value);
};

_Static_assert(offsetof(struct gpu_position, self) == 15 * 8 && offsetof(struct gpu_site, place) == 5 * 8 &&
                   offsetof(struct gpu_thread, combine) == 5 * 8,
               "released Programs hold these layouts");

// A block is the threads of a kernel that is a coroutine, and the room for their frames.
struct gpu_block_state {
  const struct gpu_kernel *kernel;
  int64_t count, frame_size;
  struct gpu_thread *threads;
  char *frames;
};

GPU_HIDDEN bool gpu_run_block(const struct gpu_block_state *, void **params, struct gpu_position, struct gpu_error *);

typedef void gpu_parallel(void *pool, void (*body)(void *env, int64_t begin, int64_t end), void *env, int64_t count,
                          int64_t cost);

// gpu_open_cpu returns null if memory is short.
GPU_HIDDEN struct gpu_driver *gpu_open_cpu(gpu_parallel *parallel, void *pool);

// Kernels call these in place of the engine's traps. They end the launch, which then fails with their message.
GPU_HIDDEN _Noreturn void __mlirjit_gpu_trap(const char *message, const char *place, int64_t a, int64_t b);
GPU_HIDDEN _Noreturn void __mlirjit_gpu_trap_values(const char *message, const char *place, int64_t a, int64_t b);
