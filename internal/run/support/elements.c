// The element types of printMemref and verifyMemRef, and the names under which modules import those.
#include "support.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// Each type has both the plain form and the one that llvm.emit_c_interface selects, where MLIR's library lacks some.
#define ELEMENT(name, type, printer, test)                                                                             \
  static void print_##name(FILE *out, const void *at) {                                                                \
    type v;                                                                                                            \
    memcpy(&v, at, sizeof v);                                                                                          \
    printer;                                                                                                           \
  }                                                                                                                    \
  static bool matches_##name(const void *actual, const void *expected) {                                               \
    type a, e;                                                                                                         \
    memcpy(&a, actual, sizeof a);                                                                                      \
    memcpy(&e, expected, sizeof e);                                                                                    \
    return test;                                                                                                       \
  }                                                                                                                    \
  static const struct element element_##name = {sizeof(type), print_##name, matches_##name};                           \
  ROUTINE(void, printMemref##name, (int64_t rank, struct ranked * buffer)) {                                           \
    mlirjit_print_memref("Unranked Memref ", (struct unranked){rank, buffer}, &element_##name);                        \
  }                                                                                                                    \
  ROUTINE(void, _mlir_ciface_printMemref##name, (struct unranked * memref)) {                                          \
    mlirjit_print_memref("Unranked Memref ", *memref, &element_##name);                                                \
  }                                                                                                                    \
  ROUTINE(void, printMemrefShape##name, (int64_t rank, struct ranked * buffer)) {                                      \
    mlirjit_print_shape((struct unranked){rank, buffer});                                                              \
  }                                                                                                                    \
  ROUTINE(void, _mlir_ciface_printMemrefShape##name, (struct unranked * memref)) { mlirjit_print_shape(*memref); }     \
  ROUTINE(int64_t, _mlir_ciface_verifyMemRef##name, (struct unranked * actual, struct unranked * expected)) {          \
    return mlirjit_verify_memref(*actual, *expected, &element_##name);                                                 \
  }

#define WITHIN(tolerance) (isfinite(a) && isfinite(e) && (a > e ? a - e : e - a) <= (tolerance) * (e < 0 ? -e : e))

typedef struct {
  uint64_t words[2];
} wide;
typedef struct {
  float real, imaginary;
} complex32;
typedef struct {
  double real, imaginary;
} complex64;

ELEMENT(I1, uint8_t, fprintf(out, "%d", v & 1), !((a ^ e) & 1))
ELEMENT(I8, int8_t, fputc(v, out), a == e) // as a character, which is what C++ streams make of it
ELEMENT(I16, int16_t, fprintf(out, "%" PRId16, v), a == e)
ELEMENT(I32, int32_t, fprintf(out, "%" PRId32, v), a == e)
ELEMENT(I64, int64_t, fprintf(out, "%" PRId64, v), a == e)
ELEMENT(I128, wide, mlirjit_print_wide(out, v.words, 2, true), !memcmp(&a, &e, sizeof a))
ELEMENT(Ind, uint64_t, fprintf(out, "%" PRIu64, v), a == e)
ELEMENT(F16, uint16_t, fprintf(out, "%g", mlirjit_half_to_float(v)), a == e)
ELEMENT(BF16, uint16_t, fprintf(out, "%g", mlirjit_bfloat_to_float(v)), a == e)
ELEMENT(F32, float, fprintf(out, "%g", v), WITHIN(1e-6f))
ELEMENT(F64, double, fprintf(out, "%g", v), WITHIN(1e-12))
ELEMENT(C32, complex32, fprintf(out, "(%g,%g)", v.real, v.imaginary), a.real == e.real && a.imaginary == e.imaginary)
ELEMENT(C64, complex64, fprintf(out, "(%g,%g)", v.real, v.imaginary), a.real == e.real && a.imaginary == e.imaginary)

// MLIR's plain form takes one rank for both memrefs, so it is not what a func.call on two of them lowers to.
#define PLAIN_VERIFY(name)                                                                                             \
  ROUTINE(int64_t, verifyMemRef##name, (int64_t rank, struct ranked * actual, struct ranked * expected)) {             \
    return mlirjit_verify_memref((struct unranked){rank, actual}, (struct unranked){rank, expected}, &element_##name); \
  }

PLAIN_VERIFY(I32)
PLAIN_VERIFY(Ind)
PLAIN_VERIFY(F32)
PLAIN_VERIFY(F64)
PLAIN_VERIFY(C32)
PLAIN_VERIFY(C64)

static void print_tile(FILE *out, const void *at) {
  static const char *const before[] = {"(", ",   ", ",   ", ",  "};
  const float *row = at;
  for (int i = 0; i < 4; i++, row += 4)
    fprintf(out, "%s(%g, %g, %g, %g)", before[i], row[0], row[1], row[2], row[3]);
  fputc(')', out);
}

static const struct element element_tile = {sizeof(float[4][4]), print_tile, NULL};

#define RANKED(suffix, rank, name)                                                                                     \
  ROUTINE(void, _mlir_ciface_printMemref##suffix, (struct ranked * buffer)) {                                          \
    mlirjit_print_memref("Memref ", (struct unranked){rank, buffer}, &element_##name);                                 \
  }

RANKED(0dF32, 0, F32)
RANKED(1dF32, 1, F32)
RANKED(2dF32, 2, F32)
RANKED(3dF32, 3, F32)
RANKED(4dF32, 4, F32)
RANKED(1dI8, 1, I8)
RANKED(1dI32, 1, I32)
RANKED(1dI64, 1, I64)
RANKED(1dInd, 1, Ind)
RANKED(1dF64, 1, F64)
RANKED(1dC32, 1, C32)
RANKED(1dC64, 1, C64)
RANKED(Vector4x4xf32, 2, tile)
