// A bounded pool of workers for async tasks. A task that blocks on another keeps its stack and gives up its worker,
// which goes on with a fresh stack. It later resumes on the same worker, so its thread-local variables stay its own.
#include "queue.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <ucontext.h>

enum {
  FIBER_STACK = 8 << 20,
  FIBER_GUARD = 1 << 20,
  // With many tasks blocked, those that other threads started are held back, unless nothing else can move.
  MANY_BLOCKED = 1024,
  // Each takes two of the 65,530 mappings that Linux allows a process by default.
  MOST_FIBERS = 20000,
  // Continuations run on the thread that readies them, as in MLIR's runtime, until they nest this deep.
  MOST_NESTED = 32,
  SPINS = 400,
  MILLISECOND = 1000 * 1000,
};

typedef struct mlirjit_scheduler scheduler;
typedef struct worker worker;

typedef struct fiber {
  ucontext_t context;
  worker *worker;
  char *mapping;
  struct fiber *next;     // among the worker's spare or resumable ones
  struct fiber *previous; // among all that the worker made
} fiber;

struct worker {
  mlirjit_thread thread;
  scheduler *scheduler;
  // Guarded by the scheduler's lock.
  pthread_cond_t roused;
  bool asleep;
  fiber *resumable;
  // The worker's own.
  ucontext_t home;
  fiber own_stack, *current, *spare, *newest;
  int blocked; // fibers
  int running; // tasks on the current stack: more than one only under a host function
};

struct mlirjit_scheduler {
  pthread_mutex_t lock;
  queue outer, inner; // the tasks that other threads started, and those that tasks started
  int active;         // tasks that run or can resume
  int blocked, blocked_limit, searching, started, waiting;
  atomic_int fibers;
  bool failed, stopped;
  pthread_cond_t changed; // for threads that wait for an object, or for rest
  mlirjit_module *module;
  worker **workers;
  _Alignas(64) atomic_uint offers; // changes when there is new work for a searching worker
};

static MLIRJIT_THREAD_LOCAL worker *this_worker;
static MLIRJIT_THREAD_LOCAL int nesting;

static worker *worker_of(scheduler *s) { return this_worker && this_worker->scheduler == s ? this_worker : NULL; }
static bool has_task(const scheduler *s) { return s->inner.count || (s->outer.count && s->blocked < s->blocked_limit); }

static void deactivate(scheduler *s) {
  if (--s->active == 0 && s->waiting && !has_task(s)) pthread_cond_broadcast(&s->changed);
}

static void offer(scheduler *s) {
  atomic_store_explicit(&s->offers, atomic_load_explicit(&s->offers, memory_order_relaxed) + 1, memory_order_relaxed);
}

// A worker counts as searching from the moment that it is roused or started, so that one task rouses only one.
static void rouse(worker *w) {
  w->asleep = false;
  w->scheduler->searching++;
  pthread_cond_signal(&w->roused);
}

static void work(void *worker);

static void recruit(scheduler *s) {
  if (s->searching) {
    offer(s);
    return;
  }
  for (int i = 0; i < s->started; i++) {
    if (s->workers[i]->asleep) {
      rouse(s->workers[i]);
      return;
    }
  }
  worker *w = s->started < s->module->thread_limit && !s->stopped ? malloc(sizeof *w) : NULL;
  if (!w) return;
  *w = (worker){.scheduler = s, .roused = PTHREAD_COND_INITIALIZER};
  if (mlirjit_thread_start(&w->thread, work, w) != 0) {
    free(w);
    return;
  }
  s->workers[s->started++] = w;
  s->searching++;
}

// Called with the lock held, as it returns.
static void run_task(worker *w) {
  scheduler *s = w->scheduler;
  // The newest task is the likeliest to be what a blocked one waits for.
  mlirjit_task task = !s->inner.count ? queue_pop_oldest(&s->outer)
                      : w->blocked    ? queue_pop_newest(&s->inner)
                                      : queue_pop_oldest(&s->inner);
  s->active++;
  if (has_task(s)) recruit(s);
  pthread_mutex_unlock(&s->lock);
  w->running++;
  nesting = 0;
  mlirjit_failure *failure = mlirjit_try(s->module, task.resume, task.handle);
  if (failure) mlirjit_post(s->module, failure);
  w->running--;
  pthread_mutex_lock(&s->lock);
  s->failed |= failure != NULL;
  deactivate(s);
}

static void switch_to(worker *w, fiber *next) {
  fiber *self = w->current;
  mlirjit_scope *innermost = mlirjit_innermost;
  int running = w->running, nested = nesting;
  mlirjit_innermost = NULL;
  w->running = 0;
  w->current = next;
  swapcontext(&self->context, &next->context);
  mlirjit_innermost = innermost;
  w->running = running;
  nesting = nested;
}

static bool has_work(const worker *w) { return w->resumable || has_task(w->scheduler) || w->scheduler->stopped; }

// Called with the lock held, as it returns.
static void search(worker *w) {
  scheduler *s = w->scheduler;
  s->searching++;
  unsigned seen = atomic_load_explicit(&s->offers, memory_order_relaxed);
  pthread_mutex_unlock(&s->lock);
  for (int i = 0; i < SPINS && atomic_load_explicit(&s->offers, memory_order_relaxed) == seen; i++) mlirjit_relax();
  pthread_mutex_lock(&s->lock);
  if (!has_work(w) && atomic_load_explicit(&s->offers, memory_order_relaxed) == seen) {
    s->searching--;
    for (w->asleep = true; w->asleep;) pthread_cond_wait(&w->roused, &s->lock);
  }
  s->searching--;
}

// The loop at the bottom of each of a worker's stacks.
static void schedule(void) {
  worker *w = this_worker;
  scheduler *s = w->scheduler;
  pthread_mutex_lock(&s->lock);
  for (;;) {
    if (w->resumable) {
      fiber *next = w->resumable;
      w->resumable = next->next;
      if (has_task(s)) recruit(s);
      pthread_mutex_unlock(&s->lock);
      w->current->next = w->spare;
      w->spare = w->current;
      switch_to(w, next);
      pthread_mutex_lock(&s->lock);
    } else if (has_task(s)) {
      run_task(w);
    } else if (s->stopped) {
      pthread_mutex_unlock(&s->lock);
      w->current = NULL;
      setcontext(&w->home);
    } else {
      search(w);
    }
  }
}

static void free_fibers(worker *w) {
  for (fiber *f = w->newest, *previous; f; f = previous) {
    previous = f->previous;
    if (f->mapping) munmap(f->mapping, FIBER_GUARD + FIBER_STACK);
    free(f);
  }
}

static void work(void *argument) {
  this_worker = argument;
  this_worker->own_stack.worker = this_worker;
  this_worker->current = &this_worker->own_stack;
  pthread_mutex_lock(&this_worker->scheduler->lock);
  this_worker->scheduler->searching--;
  pthread_mutex_unlock(&this_worker->scheduler->lock);
  getcontext(&this_worker->home);
  if (this_worker->current) schedule();
  this_worker = NULL;
}

static bool add_spare_fiber(worker *w) {
  fiber *f = atomic_fetch_add(&w->scheduler->fibers, 1) < MOST_FIBERS ? calloc(1, sizeof *f) : NULL;
  if (!f) return false;
  f->worker = w;
  f->previous = w->newest;
  w->newest = f;
  char *mapping = mmap(NULL, FIBER_GUARD + FIBER_STACK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (mapping == MAP_FAILED) return false;
  f->mapping = mapping;
  if (mprotect(mapping + FIBER_GUARD, FIBER_STACK, PROT_READ | PROT_WRITE) != 0) return false;
  w->spare = f;
  getcontext(&f->context);
  f->context.uc_stack = (stack_t){.ss_sp = f->mapping + FIBER_GUARD, .ss_size = FIBER_STACK};
  makecontext(&f->context, schedule, 0);
  return true;
}

static void unblock(void *argument) {
  fiber *f = argument;
  worker *w = f->worker;
  scheduler *s = w->scheduler;
  pthread_mutex_lock(&s->lock);
  if (!s->stopped) {
    f->next = w->resumable;
    w->resumable = f;
    s->blocked--;
    s->active++;
    if (w->asleep) rouse(w);
    offer(s);
  }
  pthread_mutex_unlock(&s->lock);
}

static void block(worker *w, mlirjit_event event) {
  scheduler *s = w->scheduler;
  if (!w->spare && !add_spare_fiber(w)) mlirjit_trap(s->module, "too many async tasks are blocked at once");
  if (!event.notify(event.object, (mlirjit_task){unblock, w->current})) return;
  pthread_mutex_lock(&s->lock);
  s->blocked++;
  deactivate(s);
  pthread_mutex_unlock(&s->lock);
  fiber *next = w->spare;
  w->spare = next->next;
  w->blocked++;
  switch_to(w, next);
  w->blocked--;
}

// Whether nothing more will happen unless this thread or one outside the pool acts. Tasks that were held back are let go.
static bool at_rest(scheduler *s) {
  const worker *self = worker_of(s);
  if (has_task(s) || s->active != (self ? self->running : 0)) return false;
  if (!s->outer.count || s->stopped) return true;
  s->blocked_limit = s->blocked + MANY_BLOCKED;
  recruit(s);
  return false;
}

// Waits for a change, or a while. A worker that waits in this way runs tasks meanwhile, as it may be the only one.
static void pause_locked(scheduler *s, int64_t deadline) {
  worker *self = worker_of(s);
  if (self && has_task(s)) {
    run_task(self);
    return;
  }
  if (self) deadline = mlirjit_nanoseconds() + MILLISECOND;
  s->waiting++;
  pthread_cond_clockwait(&s->changed, &s->lock, CLOCK_MONOTONIC,
                         &(struct timespec){deadline / (1000 * MILLISECOND), deadline % (1000 * MILLISECOND)});
  s->waiting--;
}

static void announce(void *argument) {
  scheduler *s = argument;
  pthread_mutex_lock(&s->lock);
  pthread_cond_broadcast(&s->changed);
  pthread_mutex_unlock(&s->lock);
}

void mlirjit_await(scheduler *s, mlirjit_event event) {
  // Go's frames on this thread must return in order, so under a host function the stack cannot be left.
  if (worker_of(s) && !mlirjit_count_scopes(NULL, MLIRJIT_CALLBACK)) {
    block(this_worker, event);
    return;
  }
  for (int i = 0; i < SPINS && !event.is_ready(event.object); i++) mlirjit_relax();
  if (!event.notify(event.object, (mlirjit_task){announce, s})) return;
  pthread_mutex_lock(&s->lock);
  while (!event.is_ready(event.object) && !(at_rest(s) && s->failed)) pause_locked(s, INT64_MAX);
  pthread_mutex_unlock(&s->lock);
  if (!event.is_ready(event.object)) mlirjit_abandon(s->module);
}

void mlirjit_submit(scheduler *s, mlirjit_task task) {
  pthread_mutex_lock(&s->lock);
  if (!s->started) recruit(s);
  bool queued = s->started && !s->stopped && queue_push(worker_of(s) ? &s->inner : &s->outer, task);
  if (queued) recruit(s);
  pthread_mutex_unlock(&s->lock);
  if (!queued) task.resume(task.handle);
}

void mlirjit_continue(scheduler *s, mlirjit_task task) {
  if (nesting >= MOST_NESTED) {
    mlirjit_submit(s, task);
    return;
  }
  nesting++;
  task.resume(task.handle);
  nesting--;
}

bool mlirjit_drain(scheduler *s, int64_t nanoseconds) {
  int64_t deadline = nanoseconds < 0 ? INT64_MAX : mlirjit_nanoseconds() + nanoseconds;
  pthread_mutex_lock(&s->lock);
  while (!at_rest(s) && mlirjit_nanoseconds() < deadline) pause_locked(s, deadline);
  bool drained = at_rest(s);
  pthread_mutex_unlock(&s->lock);
  return drained;
}

static void settle(void *s) {
  if (!worker_of(s)) mlirjit_drain(s, -1);
}

scheduler *mlirjit_scheduler_create(mlirjit_module *module) {
  scheduler *s = aligned_alloc(_Alignof(scheduler), sizeof *s);
  worker **workers = calloc(module->thread_limit, sizeof *workers);
  if (!s || !workers) {
    free(s);
    free(workers);
    return NULL;
  }
  *s = (scheduler){.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                   .changed = PTHREAD_COND_INITIALIZER,
                   .blocked_limit = MANY_BLOCKED,
                   .module = module,
                   .workers = workers};
  module->settle = settle;
  module->tasks = s;
  return s;
}

// Ends the workers. Tasks that are still blocked never resume, and later ones run on the thread that starts them.
void mlirjit_scheduler_stop(scheduler *s) {
  pthread_mutex_lock(&s->lock);
  s->stopped = true;
  offer(s);
  for (int i = 0; i < s->started; i++)
    if (s->workers[i]->asleep) rouse(s->workers[i]);
  pthread_mutex_unlock(&s->lock);
  for (int i = 0; i < s->started; i++) pthread_join(s->workers[i]->thread.id, NULL);
}

void mlirjit_scheduler_free(scheduler *s) {
  for (int i = 0; i < s->started; i++) {
    free_fibers(s->workers[i]);
    free(s->workers[i]);
  }
  free(s->workers);
  free(s->outer.tasks);
  free(s->inner.tasks);
  free(s);
}
