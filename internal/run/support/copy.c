// memrefCopy, which memref.copy calls when a side is not contiguous.
#include "support.h"

#include <string.h>

struct copy {
  const int64_t *sizes, *from_strides, *to_strides;
  int64_t element_size;
  // The axes from this one on are contiguous on both sides, and make up one run of bytes.
  int64_t axes, run;
};

// Inlined with a constant run, the move is one load and one store.
static inline __attribute__((always_inline)) void copy_runs(char *to, int64_t to_step, const char *from,
                                                            int64_t from_step, int64_t count, int64_t run) {
  for (int64_t i = 0; i < count; i++)
    memmove(to + i * to_step, from + i * from_step, run);
}

static void copy_axis(const struct copy *c, int64_t axis, char *to, const char *from) {
  int64_t count = c->sizes[axis];
  int64_t to_step = c->to_strides[axis] * c->element_size, from_step = c->from_strides[axis] * c->element_size;
  if (axis + 1 < c->axes)
    for (int64_t i = 0; i < count; i++)
      copy_axis(c, axis + 1, to + i * to_step, from + i * from_step);
  else if (c->run == 4)
    copy_runs(to, to_step, from, from_step, count, 4);
  else if (c->run == 8)
    copy_runs(to, to_step, from, from_step, count, 8);
  else
    copy_runs(to, to_step, from, from_step, count, c->run);
}

ROUTINE(void, memrefCopy, (int64_t element_size, struct unranked *source, struct unranked *target)) {
  int64_t rank = source->rank;
  const struct ranked *from = source->buffer, *to = target->buffer;
  struct copy c = {from->extents, from->extents + rank, to->extents + rank, element_size, rank, 0};
  for (int64_t axis = 0; axis < rank; axis++)
    if (c.sizes[axis] == 0)
      return;

  int64_t elements = 1;
  for (; c.axes > 0; c.axes--) {
    int64_t axis = c.axes - 1;
    if (c.sizes[axis] != 1 && (c.from_strides[axis] != elements || c.to_strides[axis] != elements))
      break;
    elements *= c.sizes[axis];
  }
  c.run = elements * element_size;

  char *first_to = to->data + to->offset * element_size, *first_from = from->data + from->offset * element_size;
  if (c.axes == 0)
    memmove(first_to, first_from, c.run);
  else
    copy_axis(&c, 0, first_to, first_from);
}
