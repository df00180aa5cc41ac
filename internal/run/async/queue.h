// A growing ring of tasks.
#ifndef MLIRJIT_QUEUE_H
#define MLIRJIT_QUEUE_H

#include "async.h"

#include <stdlib.h>

typedef struct {
  mlirjit_task *tasks;
  size_t first, count, room; // room is a power of two
} queue;

static inline mlirjit_task *queue_at(const queue *q, size_t index) { return &q->tasks[(q->first + index) & (q->room - 1)]; }

static inline bool queue_push(queue *q, mlirjit_task task) {
  if (q->count == q->room) {
    queue grown = {.count = q->count, .room = q->room ? 2 * q->room : 64};
    if (!(grown.tasks = malloc(grown.room * sizeof task))) return false;
    for (size_t i = 0; i < q->count; i++) grown.tasks[i] = *queue_at(q, i);
    free(q->tasks);
    *q = grown;
  }
  *queue_at(q, q->count++) = task;
  return true;
}

static inline mlirjit_task queue_pop_newest(queue *q) { return *queue_at(q, --q->count); }

static inline mlirjit_task queue_pop_oldest(queue *q) {
  mlirjit_task task = *queue_at(q, 0);
  q->first++;
  q->count--;
  return task;
}

#endif
