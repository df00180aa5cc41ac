// Printing and comparing memrefs of any element type.
#include "support.h"

#include <inttypes.h>

static void print_list(FILE *out, const char *name, const int64_t *values, int64_t count) {
  fprintf(out, " %s = [", name);
  for (int64_t i = 0; i < count; i++)
    fprintf(out, "%s%" PRId64, i ? ", " : "", values[i]);
  fputc(']', out);
}

static void print_layout(FILE *out, struct unranked memref) {
  const struct ranked *buffer = memref.buffer;
  fprintf(out, "base@ = %#" PRIxPTR " rank = %" PRId64 " offset = %" PRId64, (uintptr_t)buffer->data, memref.rank,
          buffer->offset);
  print_list(out, "sizes", buffer->extents, memref.rank);
  print_list(out, "strides", buffer->extents + memref.rank, memref.rank);
}

// An empty axis prints as "[]", where MLIR's printer reads an element that is not there.
static void print_axis(struct unranked memref, const struct element *element, int64_t axis, int64_t at) {
  const struct ranked *buffer = memref.buffer;
  if (axis == memref.rank) {
    element->print(stdout, buffer->data + at * element->size);
    return;
  }
  putchar('[');
  for (int64_t i = 0; i < buffer->extents[axis]; i++) {
    if (i > 0)
      printf(", %s%*s", axis + 1 < memref.rank ? "\n" : "", (int)axis + 1, "");
    print_axis(memref, element, axis + 1, at + i * buffer->extents[memref.rank + axis]);
  }
  putchar(']');
}

void mlirjit_print_memref(const char *title, struct unranked memref, const struct element *element) {
  flockfile(stdout);
  fputs(title, stdout);
  print_layout(stdout, memref);
  fputs(memref.rank ? " data = \n" : " data = \n[", stdout);
  print_axis(memref, element, 0, memref.buffer->offset);
  fputs(memref.rank ? "\n" : "]\n", stdout);
  fflush(stdout);
  funlockfile(stdout);
}

void mlirjit_print_shape(struct unranked memref) {
  flockfile(stdout);
  fputs("Unranked Memref ", stdout);
  print_layout(stdout, memref);
  putchar('\n');
  funlockfile(stdout);
}

struct comparison {
  struct unranked actual;
  const char *expected;
  const struct element *element;
  int64_t errors;
};

static void compare_axis(struct comparison *c, int64_t axis, int64_t at) {
  enum { most_shown = 10 };
  const struct ranked *buffer = c->actual.buffer;
  if (axis < c->actual.rank) {
    for (int64_t i = 0; i < buffer->extents[axis]; i++)
      compare_axis(c, axis + 1, at + i * buffer->extents[c->actual.rank + axis]);
    return;
  }
  const char *actual = buffer->data + at * c->element->size, *expected = c->expected + at * c->element->size;
  if (c->element->matches(actual, expected) || ++c->errors > most_shown)
    return;
  fflush(stdout); // as std::cerr does, being tied to std::cout
  c->element->print(stderr, actual);
  fputs(" != ", stderr);
  c->element->print(stderr, expected);
  fprintf(stderr, " offset = %" PRId64 "\n", at);
}

static bool same_layout(struct unranked a, struct unranked b) {
  if (a.rank != b.rank || a.buffer->offset != b.buffer->offset)
    return false;
  for (int64_t i = 0; i < 2 * a.rank; i++)
    if (a.buffer->extents[i] != b.buffer->extents[i])
      return false;
  return true;
}

int64_t mlirjit_verify_memref(struct unranked actual, struct unranked expected, const struct element *element) {
  // MLIR does not look at the layout of a rank-0 memref.
  if (actual.rank > 0 && !same_layout(actual, expected)) {
    fflush(stdout);
    print_layout(stderr, actual);
    print_layout(stderr, expected);
    return -1;
  }
  struct comparison c = {actual, expected.buffer->data, element, 0};
  compare_axis(&c, 0, actual.buffer->offset);
  return c.errors;
}
