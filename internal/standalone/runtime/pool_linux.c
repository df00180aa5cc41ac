// The library's workers. They start with the first large loop, serve one loop at a time, and end when it is unloaded.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#include "runtime.h"

// Below this many cycles, waking a worker costs more than it saves.
enum { WORTH_SHARING = 100000, CHUNKS_PER_THREAD = 8 };

struct loop {
  void (*body)(void *env, int64_t begin, int64_t end);
  void *env;
  int64_t count, chunk;
  _Atomic int64_t next;
};

static struct {
  pthread_mutex_t lock;
  pthread_cond_t wake, idle;
  struct loop *loop;
  int helping, started;
  bool stopped;
  _Atomic pid_t process; // a forked child has none of the workers
  pthread_t workers[CPU_SETSIZE];
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER, .idle = PTHREAD_COND_INITIALIZER};

int64_t __mlirjit_threads(void) {
  static atomic_int threads;
  cpu_set_t allowed;
  if (!threads) threads = sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : CPU_COUNT(&allowed);
  return threads;
}

static void run(struct loop *loop) {
  for (int64_t begin; (begin = atomic_fetch_add(&loop->next, loop->chunk)) < loop->count;)
    loop->body(loop->env, begin, loop->count - begin < loop->chunk ? loop->count : begin + loop->chunk);
}

static void *work(void *unused) {
  pthread_mutex_lock(&pool.lock);
  while (!pool.stopped) {
    struct loop *loop = pool.loop;
    if (!loop || loop->next >= loop->count) {
      pthread_cond_wait(&pool.wake, &pool.lock);
      continue;
    }
    pool.helping++;
    pthread_mutex_unlock(&pool.lock);
    run(loop);
    pthread_mutex_lock(&pool.lock);
    if (!--pool.helping) pthread_cond_signal(&pool.idle);
  }
  pthread_mutex_unlock(&pool.lock);
  return unused;
}

// offer fails when the workers have a loop already, so a nested or concurrent one runs on its caller's thread.
static bool offer(struct loop *loop) {
  if (pool.process && pool.process != getpid()) return false;
  pthread_mutex_lock(&pool.lock);
  bool offered = !pool.loop && !pool.stopped;
  if (offered) {
    if (!pool.process) pool.process = getpid();
    while (pool.started < __mlirjit_threads() - 1 && !pthread_create(&pool.workers[pool.started], NULL, work, NULL))
      pool.started++;
    pool.loop = loop;
    pthread_cond_broadcast(&pool.wake);
  }
  pthread_mutex_unlock(&pool.lock);
  return offered;
}

void __mlirjit_parallel(void (*body)(void *env, int64_t begin, int64_t end), void *env, int64_t count, int64_t cost) {
  if (count <= 0) return;
  int64_t threads = __mlirjit_threads();
  struct loop loop = {body, env, count, count / (threads * CHUNKS_PER_THREAD) + 1, 0};
  if (threads == 1 || count == 1 || (double)count * cost < WORTH_SHARING || !offer(&loop)) {
    body(env, 0, count);
    return;
  }
  run(&loop);
  pthread_mutex_lock(&pool.lock);
  while (pool.helping) pthread_cond_wait(&pool.idle, &pool.lock);
  pool.loop = NULL;
  pthread_mutex_unlock(&pool.lock);
}

LAST static void stop_workers(void) {
  if (pool.process != getpid()) return;
  pthread_mutex_lock(&pool.lock);
  pool.stopped = true;
  pthread_cond_broadcast(&pool.wake);
  // A loop can be running only if the process is exiting, and then its workers are not waited for.
  bool busy = pool.loop;
  pthread_mutex_unlock(&pool.lock);
  for (int i = 0; !busy && i < pool.started; i++) pthread_join(pool.workers[i], NULL);
}
