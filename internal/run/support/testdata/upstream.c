// Calls all that MLIR's libraries and ours both define, on seeded values. Its output shows when stdout is flushed, too.
#include "support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CALL(result, name, ...)                                                                                        \
  ({                                                                                                                   \
    extern result name();                                                                                              \
    write(1, "<" #name ">", sizeof #name + 1);                                                                         \
    name(__VA_ARGS__);                                                                                                 \
  })

void printF32(float);
float __truncsfbf2(float);

enum { area = 1 << 16 };
static char *first, *second;

// view returns a memref with small random sizes, strides and offset. The rank is at most 4.
static struct unranked view(char *data, int64_t rank) {
  struct ranked *buffer = calloc(1, sizeof *buffer + 16 * rank);
  *buffer = (struct ranked){data, data, rand() % 3};
  for (int64_t axis = rank - 1, stride = 1; axis >= 0; axis--) {
    buffer->extents[axis] = 1 + rand() % 4;
    buffer->extents[rank + axis] = stride *= rand() % 4 ? 1 : 2;
    stride *= buffer->extents[axis];
  }
  return (struct unranked){rank, buffer};
}

static struct unranked same_in(char *data, struct unranked memref) {
  struct unranked copy = view(data, memref.rank);
  memcpy(&copy.buffer->offset, &memref.buffer->offset, 8 + 16 * memref.rank);
  return copy;
}

#define COMMON(type)                                                                                                   \
  CALL(void, _mlir_ciface_printMemref##type, &a);                                                                      \
  printf("%ld", CALL(int64_t, _mlir_ciface_verifyMemRef##type, &a, &b));                                               \
  printf("%ld", CALL(int64_t, _mlir_ciface_verifyMemRef##type, &a, &other));
#define SHAPE(type) COMMON(type) CALL(void, _mlir_ciface_printMemrefShape##type, &a);
#define PLAIN(type)                                                                                                    \
  SHAPE(type) CALL(void, printMemref##type, rank, a.buffer);                                                           \
  printf("%ld", CALL(int64_t, verifyMemRef##type, rank, a.buffer, b.buffer));
#define RANKED(suffix, rank) CALL(void, _mlir_ciface_printMemref##suffix, view(first, rank).buffer);

static void memrefs(int64_t rank) {
  for (int i = 0; i < area; i++) {
    first[i] = rand();
    second[i] = rand() % 16 ? first[i] : first[i] + 1;
  }
  struct unranked a = view(first, rank), b = same_in(second, a), other = view(second, rank);
  COMMON(I16) COMMON(F16) COMMON(BF16) SHAPE(I8) SHAPE(I64)
  PLAIN(I32) PLAIN(Ind) PLAIN(F32) PLAIN(F64) PLAIN(C32) PLAIN(C64)
  CALL(void, printMemrefI64, rank, a.buffer);
  RANKED(0dF32, 0) RANKED(1dF32, 1) RANKED(2dF32, 2) RANKED(3dF32, 3) RANKED(4dF32, 4) RANKED(Vector4x4xf32, 2)
  RANKED(1dI8, 1) RANKED(1dI32, 1) RANKED(1dI64, 1) RANKED(1dInd, 1) RANKED(1dF64, 1) RANKED(1dC32, 1) RANKED(1dC64, 1)

  int64_t stride = 1;
  for (int64_t axis = rank - 1; axis >= 0; axis--) {
    other.buffer->extents[rank + axis] = stride *= rand() % 4 ? 1 : 2;
    stride *= other.buffer->extents[axis] = a.buffer->extents[axis];
  }
  CALL(void, memrefCopy, (int64_t)1 << rand() % 5, &a, &other);
  uint64_t hash = 0;
  for (int i = 0; i < area; i++)
    hash = hash * 31 + second[i];
  printf("%lu\n", hash);
}

static void scalars(void) {
  extern void printF16(), printBF16(), printComma();
  for (int bits = 0; bits < 1 << 16; bits++) {
    printF16(bits), printComma(), printBF16(bits);
    uint32_t word = (uint32_t)bits << 16 | (rand() % 2 ? 0x8000 : rand() & 0xffff);
    float value;
    memcpy(&value, &word, sizeof value);
    printF32(value);
    value = __truncsfbf2(value);
    memcpy(&word, &value, sizeof word);
    printf(" %x\n", word & 0xffff);
  }
  const double doubles[] = {0, -0.0, 1e-310, 123456.5, 1e300, INFINITY, -INFINITY, NAN, -NAN};
  for (size_t i = 0; i < sizeof doubles / sizeof *doubles; i++)
    CALL(void, printF64, doubles[i]), CALL(void, printFlops, doubles[i]);
  CALL(void, printI64, INT64_MIN), CALL(void, printU64, UINT64_MAX), CALL(void, printString, "100%d");
  CALL(void, printOpen), CALL(void, printClose), CALL(void, printNewline);
}

static void random_numbers(void) {
  extern uint64_t rtrand();
  void *g = CALL(void *, rtsrand, UINT64_C(0x123456789));
  const uint64_t bounds[] = {0, 1, 6, 3000000000, UINT32_MAX, UINT64_C(1) << 32, UINT64_C(5) << 40, UINT64_MAX};
  for (int i = 0; i < 4000; i++)
    printf("%lu ", rtrand(g, bounds[i % 8]));
  const int64_t counts[] = {0, 1, 2, 3, 10, 11, 65535, 65536, 70000};
  for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
    struct ranked *buffer = view(calloc(counts[i] + 2, 8), 1).buffer;
    buffer->offset = i % 3, buffer->extents[0] = counts[i], buffer->extents[1] = 1;
    CALL(void, _mlir_ciface_shuffle, buffer, g);
    CALL(void, _mlir_ciface_stdSortI64, counts[i] / 8, buffer);
    CALL(void, _mlir_ciface_stdSortF64, counts[i] / 4, buffer);
    CALL(void, _mlir_ciface_stdSortF32, counts[i] / 8, buffer);
    fwrite(buffer->data, 8, counts[i] + 2, stdout);
  }
  CALL(void, rtdrand, g);
}

int main(void) {
  // The printers show addresses.
  first = mmap((void *)0x10000000, 2 * area, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  second = first + area;
  static char buffer[1 << 23];
  setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
  srand(1);
  for (int i = 0; i < 40; i++)
    memrefs(i % 4);
  scalars();
  random_numbers();
  setenv("TENSOR0", "a.mtx", 1);
  puts(CALL(char *, getTensorFilename, (int64_t)0));
  CALL(char *, getTensorFilename, (int64_t)77);
}
