// Random numbers and sorting. Tests print these numbers, so they are those of the C++ library that MLIR's uses: the
// Mersenne Twister, drawn from as libstdc++'s uniform_int_distribution and shuffle do.
#include "support.h"

#include <stdlib.h>

enum { state_words = 624, middle_word = 397 };

struct twister {
  uint32_t state[state_words];
  int next;
};

static uint32_t draw(struct twister *g) {
  int i = g->next;
  g->next = (i + 1) % state_words;
  uint32_t x = (g->state[i] & 0x80000000) | (g->state[g->next] & 0x7fffffff);
  x = g->state[i] = g->state[(i + middle_word) % state_words] ^ x >> 1 ^ (x & 1 ? 0x9908b0df : 0);
  x ^= x >> 11;
  x ^= x << 7 & 0x9d2c5680;
  x ^= x << 15 & 0xefc60000;
  return x ^ x >> 18;
}

// draw_up_to includes its bound.
static uint64_t draw_up_to(struct twister *g, uint64_t most) {
  if (most == UINT32_MAX)
    return draw(g);
  if (most < UINT32_MAX) { // Lemire's method
    uint32_t range = (uint32_t)most + 1, biased = -range % range;
    for (;;) {
      uint64_t product = (uint64_t)draw(g) * range;
      if ((uint32_t)product >= biased)
        return product >> 32;
    }
  }
  for (;;) {
    uint64_t value = draw_up_to(g, most >> 32) << 32;
    value += draw(g);
    if (value <= most)
      return value;
  }
}

ROUTINE(struct twister *, rtsrand, (uint64_t seed)) {
  struct twister *g = malloc(sizeof *g);
  if (!g)
    abort();
  g->next = 0;
  g->state[0] = (uint32_t)seed;
  for (uint32_t i = 1; i < state_words; i++)
    g->state[i] = 1812433253 * (g->state[i - 1] ^ g->state[i - 1] >> 30) + i;
  return g;
}

ROUTINE(uint64_t, rtrand, (struct twister * g, uint64_t most)) { return draw_up_to(g, most); }
ROUTINE(void, rtdrand, (struct twister * g)) { free(g); }

// insert adds the number i to a permutation of those below it, at the given place.
static void insert(uint64_t *values, uint64_t i, uint64_t place) {
  values[i] = values[place];
  values[place] = i;
}

ROUTINE(void, _mlir_ciface_shuffle, (struct ranked * buffer, struct twister *g)) {
  uint64_t *values = (uint64_t *)buffer->data + buffer->offset, count = buffer->extents[0];
  if (count == 0)
    return;
  values[0] = 0;
  // One draw gives two places as long as their product fits in it.
  bool in_pairs = UINT32_MAX / count >= count;
  for (uint64_t i = 1; i < count; i++) {
    if (in_pairs && (count - i) % 2 == 0) {
      uint64_t both = draw_up_to(g, (i + 1) * (i + 2) - 1), second = both % (i + 2);
      insert(values, i, both / (i + 2));
      insert(values, ++i, second);
    } else {
      insert(values, i, draw_up_to(g, i));
    }
  }
}

#define SORT(name, type)                                                                                               \
  static int order_##name(const void *a, const void *b) {                                                              \
    return (*(const type *)a > *(const type *)b) - (*(const type *)a < *(const type *)b);                              \
  }                                                                                                                    \
  ROUTINE(void, _mlir_ciface_stdSort##name, (uint64_t count, struct ranked * buffer)) {                                \
    qsort((type *)buffer->data + buffer->offset, count, sizeof(type), order_##name);                                   \
  }

SORT(I64, int64_t)
SORT(F32, float)
SORT(F64, double)
