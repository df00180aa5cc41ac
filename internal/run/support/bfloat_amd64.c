// The conversions to and from bf16 that LLVM's code generator calls, and that libgcc has only from version 13 on.
//
// A bf16 travels in the low bits of an SSE register. GCC 12 has no such type, so these pass it as a float's low bits.
#include "support.h"

#include <string.h>

enum { infinity = 0x7f80, quiet_nan = 0x7fc0 };

static float in_register(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// nearest rounds significand / 2^63 * 2^exponent to even. The significand's top bit is set, and its lowest stands for
// any that were cut off: rounding through float first would round twice.
static uint32_t nearest(int exponent, uint64_t significand) {
  if (exponent > 127)
    return infinity;
  if (exponent < -134)
    return 0;
  int lost = exponent < -126 ? -126 - exponent : 0, dropped = 56 + lost;
  uint32_t kept = (uint32_t)(significand >> (dropped - 1) >> 1);
  uint64_t rest = significand << (64 - dropped), half = UINT64_C(1) << 63;
  kept += rest > half || (rest == half && kept & 1);
  // The leading bit, and any carry out of the rounding, add to the exponent.
  return ((uint32_t)(exponent + lost + 126) << 7) + kept;
}

// narrow takes the fields of a wider float whose own subnormals are all too small for a bf16.
static float narrow(bool negative, int exponent, int bias, uint64_t fraction) {
  uint32_t bits = exponent == 2 * bias + 1 ? (fraction ? quiet_nan : infinity)
                                           : nearest(exponent - bias, UINT64_C(1) << 63 | fraction);
  return in_register((uint32_t)negative << 15 | bits);
}

ROUTINE(float, __truncsfbf2, (float value)) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return in_register(value != value ? (bits >> 16 & 0x8000) | quiet_nan : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

ROUTINE(float, __truncdfbf2, (double value)) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return narrow(bits >> 63, bits >> 52 & 0x7ff, 1023, bits << 12 >> 1);
}

ROUTINE(float, __truncxfbf2, (long double value)) {
  uint64_t words[2];
  memcpy(words, &value, sizeof words);
  return narrow(words[1] >> 15 & 1, words[1] & 0x7fff, 16383, words[0] << 1 >> 1);
}

ROUTINE(float, __trunctfbf2, (__float128 value)) {
  uint64_t words[2];
  memcpy(words, &value, sizeof words);
  return narrow(words[1] >> 63, words[1] >> 48 & 0x7fff, 16383, words[1] << 16 >> 1 | (words[0] != 0));
}

ROUTINE(float, __extendbfsf2, (float bfloat)) {
  uint16_t bits;
  memcpy(&bits, &bfloat, sizeof bits);
  return mlirjit_bfloat_to_float(bits);
}
