// A library that owns a thread for as long as it is loaded. The thread does the work of each call.
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

static pthread_t worker;
static sem_t asked, answered;
static long value;
static int stopping;

static void wait_for(sem_t *signal) {
  while (sem_wait(signal) != 0) // interrupted
    ;
}

static void *work(void *unused) {
  for (wait_for(&asked); !stopping; wait_for(&asked)) {
    value++;
    sem_post(&answered);
  }
  return unused;
}

static void stop(void);

// The thread is stopped by an exit handler, as a C++ library's static object would do it.
__attribute__((constructor)) static void start(void) {
  if (sem_init(&asked, 0, 0) || sem_init(&answered, 0, 0) || pthread_create(&worker, NULL, work, NULL) || atexit(stop))
    abort();
}

static void stop(void) {
  stopping = 1;
  sem_post(&asked);
  pthread_join(worker, NULL);
}

long increment(long x) {
  value = x;
  sem_post(&asked);
  wait_for(&answered);
  return value;
}
