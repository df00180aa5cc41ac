// The printers that vector.print calls. Like MLIR's, they never flush.
#include "support.h"

#include <inttypes.h>
#include <string.h>

float mlirjit_bfloat_to_float(uint16_t bits) {
  uint32_t wide = (uint32_t)bits << 16;
  float value;
  memcpy(&value, &wide, sizeof value);
  return value;
}

float mlirjit_half_to_float(uint16_t bits) {
  uint32_t exponent = bits >> 10 & 0x1f, fraction = bits & 0x3ff;
  float value = (float)fraction * 0x1p-24f;
  if (exponent != 0) {
    uint32_t wide = (exponent == 0x1f ? 0xff : exponent + 127 - 15) << 23 | fraction << 13;
    memcpy(&value, &wide, sizeof value);
  }
  return bits & 0x8000 ? -value : value;
}

void mlirjit_print_wide(FILE *out, const uint64_t *words, int64_t count, bool is_signed) {
  enum { billion = 1000000000 };
  bool negative = is_signed && words[count - 1] >> 63;
  // Limbs of 32 bits keep the long division within 64.
  int64_t used = 2 * count;
  uint32_t limbs[used], groups[3 * count];
  uint64_t carry = negative;
  for (int64_t i = 0; i < used; i++) {
    uint32_t limb = (uint32_t)(words[i / 2] >> (i % 2 * 32));
    carry += negative ? ~limb : limb;
    limbs[i] = (uint32_t)carry;
    carry >>= 32;
  }
  int64_t group = 0;
  do {
    uint64_t rest = 0;
    for (int64_t i = used - 1; i >= 0; i--) {
      rest = rest << 32 | limbs[i];
      limbs[i] = (uint32_t)(rest / billion);
      rest %= billion;
    }
    groups[group++] = (uint32_t)rest;
    while (used > 0 && limbs[used - 1] == 0)
      used--;
  } while (used > 0);

  flockfile(out);
  fprintf(out, "%s%" PRIu32, negative ? "-" : "", groups[--group]);
  while (group > 0)
    fprintf(out, "%09" PRIu32, groups[--group]);
  funlockfile(out);
}

ROUTINE(void, __mlirjit_print_wide, (const uint64_t *words, int64_t count, int64_t is_signed)) {
  mlirjit_print_wide(stdout, words, count, is_signed);
}

ROUTINE(void, printI64, (int64_t value)) { printf("%" PRId64, value); }
ROUTINE(void, printU64, (uint64_t value)) { printf("%" PRIu64, value); }
ROUTINE(void, printF16, (uint16_t bits)) { printf("%g", mlirjit_half_to_float(bits)); }
ROUTINE(void, printBF16, (uint16_t bits)) { printf("%g", mlirjit_bfloat_to_float(bits)); }
ROUTINE(void, printF32, (float value)) { printf("%g", value); }
ROUTINE(void, printF64, (double value)) { printf("%g", value); }
ROUTINE(void, printString, (const char *text)) { fputs(text, stdout); }
ROUTINE(void, printOpen, (void)) { fputs("( ", stdout); }
ROUTINE(void, printClose, (void)) { fputs(" )", stdout); }
ROUTINE(void, printComma, (void)) { fputs(", ", stdout); }
ROUTINE(void, printNewline, (void)) { putchar('\n'); }
ROUTINE(void, printFlops, (double flops)) { fprintf(stderr, "%f GFLOPS\n", flops / 1e9); }
