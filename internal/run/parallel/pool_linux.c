// A region's range is cut into one share for each thread, so that a thread meets the same data in each region. A
// thread that has done its share helps with the others', and so the caller never waits for a worker to wake.
#include "pool.h"

#include "../native/module.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
  // In cycles: the least work that pays for a spinning worker, for waking one, and for starting one.
  SHARE_COST = 8 * 1000,
  WAKE_COST = 100 * 1000,
  START_COST = 600 * 1000,
  CHUNKS_PER_SHARE = 8,
  SPIN_NANOSECONDS = 200 * 1000,
  LINE = 128,
};

typedef struct {
  _Alignas(LINE) atomic_uint_least64_t next;
  uint64_t end;
} share;

typedef struct {
  share share;
  _Alignas(LINE) mlirjit_thread thread;
  struct mlirjit_pool *pool;
} member;

typedef struct mlirjit_pool {
  // Odd while a region is open. The fields on this line change only while it is even and no worker is inside.
  _Alignas(LINE) atomic_uint region;
  mlirjit_range body;
  void *env;
  uint64_t chunk;
  int shares;
  _Atomic(mlirjit_failure *) failure;
  atomic_bool ending;

  _Alignas(LINE) atomic_uint inside;
  atomic_uint workers_asleep, caller_asleep;

  // These are the caller's alone.
  _Alignas(LINE) mlirjit_module *module;
  int started;     // members, the caller among them
  int64_t forgone; // cycles run alone since workers were last worth waking
  member members[];
} pool;

static bool spin_while(atomic_uint *word, unsigned value) {
  for (int64_t deadline = 0;;) {
    for (int i = 0; i < 128; i++) {
      if (atomic_load(word) != value) return true;
      mlirjit_relax();
    }
    int64_t now = mlirjit_nanoseconds();
    if (!deadline) deadline = now + SPIN_NANOSECONDS;
    if (now > deadline) return false;
    sched_yield(); // the awaited thread may be queued on this core
  }
}

static void wait_while(atomic_uint *word, unsigned value, atomic_uint *asleep) {
  if (spin_while(word, value)) return;
  atomic_fetch_add(asleep, 1);
  while (atomic_load(word) == value) syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL);
  atomic_fetch_sub(asleep, 1);
}

static void wake(atomic_uint *word, atomic_uint *asleep) {
  if (atomic_load(asleep)) syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static void run_shares(void *argument) {
  member *self = argument;
  pool *pool = self->pool;
  for (int i = 0, first = self - pool->members; i < pool->shares; i++) {
    share *share = &pool->members[(first + i) % pool->shares].share;
    while (atomic_load_explicit(&share->next, memory_order_relaxed) < share->end && !atomic_load(&pool->failure)) {
      uint64_t begin = atomic_fetch_add_explicit(&share->next, pool->chunk, memory_order_relaxed);
      if (begin >= share->end) break;
      pool->body(pool->env, begin, share->end - begin > pool->chunk ? begin + pool->chunk : share->end);
    }
  }
}

static void take_part(member *self) {
  mlirjit_module *module = self->pool->module;
  mlirjit_failure *failure = mlirjit_try(module, run_shares, self), *first = NULL;
  if (!failure || atomic_compare_exchange_strong(&self->pool->failure, &first, failure)) return;
  // A trap must stop the module even if a host function's error came first.
  if (first->kind == MLIRJIT_HOST_ERROR && failure->kind != MLIRJIT_HOST_ERROR)
    mlirjit_post(module, failure);
  else
    mlirjit_discard(failure);
}

static void work(void *argument) {
  member *self = argument;
  pool *pool = self->pool;
  for (unsigned seen = 0;;) {
    wait_while(&pool->region, seen, &pool->workers_asleep);
    seen = atomic_load(&pool->region);
    if (atomic_load(&pool->ending)) return;
    if (seen % 2 == 0) continue;
    atomic_fetch_add(&pool->inside, 1);
    if (atomic_load(&pool->region) == seen && self - pool->members < pool->shares) take_part(self);
    if (atomic_fetch_sub(&pool->inside, 1) == 1) wake(&pool->inside, &pool->caller_asleep);
  }
}

static pool *create(mlirjit_module *module) {
  size_t size = sizeof(pool) + module->thread_limit * sizeof(member);
  pool *pool = aligned_alloc(LINE, size);
  if (!pool) return NULL;
  memset(pool, 0, size);
  pool->module = module;
  pool->started = 1;
  for (int i = 0; i < module->thread_limit; i++) pool->members[i].pool = pool;
  return pool;
}

// Returns how many threads are to share this much work. Regions too small to rouse workers add up until they do.
static int muster(pool *pool, int wanted, int64_t work_cost) {
  int64_t cost = pool->started < wanted ? START_COST : atomic_load(&pool->workers_asleep) ? WAKE_COST : 0;
  if (work_cost < cost - pool->forgone) {
    pool->forgone += work_cost;
    return atomic_load(&pool->workers_asleep) ? 1 : pool->started < wanted ? pool->started : wanted;
  }
  pool->forgone = 0;
  for (member *next; pool->started < wanted; pool->started++) {
    next = &pool->members[pool->started];
    if (mlirjit_thread_start(&next->thread, work, next) != 0) return pool->started;
  }
  return wanted;
}

static mlirjit_failure *run_region(pool *pool, int shares, mlirjit_range body, void *env, int64_t count, int64_t cost) {
  int64_t each = count / shares, extra = count % shares, begin = 0;
  for (int i = 0; i < shares; i++) {
    share *share = &pool->members[i].share;
    atomic_store_explicit(&share->next, begin, memory_order_relaxed);
    share->end = begin += each + (i < extra);
  }
  int64_t chunk = (each + (extra > 0) - 1) / CHUNKS_PER_SHARE + 1, least = SHARE_COST / cost;
  pool->chunk = chunk > least ? chunk : least;
  pool->shares = shares;
  pool->body = body;
  pool->env = env;

  atomic_fetch_add(&pool->region, 1);
  wake(&pool->region, &pool->workers_asleep);
  take_part(&pool->members[0]);
  atomic_fetch_add(&pool->region, 1);
  for (unsigned inside; (inside = atomic_load(&pool->inside)) != 0;)
    wait_while(&pool->inside, inside, &pool->caller_asleep);
  return atomic_load(&pool->failure) ? atomic_exchange(&pool->failure, NULL) : NULL;
}

static bool take(mlirjit_module *module) {
  return !__atomic_load_n(&module->pool_taken, __ATOMIC_RELAXED) &&
         !__atomic_test_and_set(&module->pool_taken, __ATOMIC_ACQUIRE);
}

void mlirjit_parallel(mlirjit_module *module, mlirjit_range body, void *env, int64_t count, int64_t cost) {
  if (count <= 0) return;
  if (cost < 1) cost = 1;
  int64_t work_cost;
  if (__builtin_mul_overflow(count, cost, &work_cost)) work_cost = INT64_MAX;
  int64_t wanted = work_cost / SHARE_COST;
  if (wanted > count) wanted = count;
  if (wanted > module->thread_limit) wanted = module->thread_limit;

  int shares = 1;
  mlirjit_failure *failure = NULL;
  if (wanted > 1 && take(module)) {
    if (!module->pool) module->pool = create(module);
    if (module->pool) shares = muster(module->pool, wanted, work_cost);
    if (shares > 1) failure = run_region(module->pool, shares, body, env, count, cost);
    __atomic_clear(&module->pool_taken, __ATOMIC_RELEASE);
  }
  if (shares == 1) body(env, 0, count);
  if (failure) mlirjit_rethrow(module, failure);
}

void mlirjit_parallel_import(mlirjit_range body, void *env, int64_t count, int64_t cost) {
  mlirjit_parallel(mlirjit_context, body, env, count, cost);
}

int64_t mlirjit_threads_import(void) { return mlirjit_thread_limit(mlirjit_context); }

// Later regions find the pool taken, and run on their callers' threads.
void mlirjit_pool_end(mlirjit_module *module) {
  while (!take(module)) usleep(100); // a library's thread may be in a region
  pool *pool = module->pool;
  if (!pool) return;
  atomic_store(&pool->ending, true);
  atomic_fetch_add(&pool->region, 2);
  wake(&pool->region, &pool->workers_asleep);
  for (int i = 1; i < pool->started; i++) pthread_join(pool->members[i].thread.id, NULL);
  module->pool = NULL;
  free(pool);
}
