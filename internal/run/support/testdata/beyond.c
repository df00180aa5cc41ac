// Calls what MLIR's libraries lack or get wrong.
#include "support.h"

#include <math.h>
#include <string.h>

void __mlirjit_print_wide(const uint64_t *, int64_t, int64_t);
void printMemrefI1(int64_t, void *), printMemrefI128(int64_t, void *), printMemrefF16(int64_t, void *);
float __truncdfbf2(double), __truncxfbf2(long double), __trunctfbf2(__float128), __extendbfsf2(float);

static void wide(int64_t is_signed, int64_t count, const uint64_t *words) {
  __mlirjit_print_wide(words, count, is_signed);
  putchar('\n');
}

// Each midpoint of two neighbouring bf16 values must go to the even one, and the least step off it to the nearer one.
#define MISROUNDED(convert, type, step)                                                                                \
  ({                                                                                                                   \
    int wrong = 0;                                                                                                     \
    for (int bits = 0; bits < 0x7f80; bits++) {                                                                        \
      float low = mlirjit_bfloat_to_float(bits), high = mlirjit_bfloat_to_float(bits + 1);                             \
      type middle = (low + (type)(isinf(high) ? 0x1p128 : high)) / 2;                                                  \
      wrong += __extendbfsf2(convert(low)) != low;                                                                     \
      wrong += __extendbfsf2(convert(middle)) != (bits & 1 ? high : low);                                              \
      wrong += __extendbfsf2(convert(middle - middle * step)) != low;                                                  \
      wrong += __extendbfsf2(convert(-middle - middle * step)) != -high;                                               \
    }                                                                                                                  \
    wrong + !isnan(__extendbfsf2(convert(NAN))) + (__extendbfsf2(convert(INFINITY)) != INFINITY) +                     \
        (__extendbfsf2(convert(1e300)) != INFINITY) + (__extendbfsf2(convert(1e-320)) != 0);                           \
  })

int main(void) {
  wide(1, 2, (uint64_t[]){0, 0});
  wide(1, 2, (uint64_t[]){-1, -1});
  wide(0, 2, (uint64_t[]){-1, -1});
  wide(1, 2, (uint64_t[]){0, UINT64_C(1) << 63});
  wide(1, 1, (uint64_t[]){1000000000000000000});
  wide(0, 4, (uint64_t[]){-1, -1, -1, -1});
  printMemrefI1(1, (int64_t[]){0, (int64_t)(uint8_t[]){1, 0, 0xfe}, 0, 3, 1});
  printMemrefI128(0, (int64_t[]){0, (int64_t)(int64_t[]){0, -1}, 0});
  printMemrefF16(2, (int64_t[]){0, 0, 0, 2, 0, 0, 1});
  printf("misrounded: %d %d %d\n", MISROUNDED(__truncdfbf2, double, 0x1p-52),
         MISROUNDED(__truncxfbf2, long double, 0x1p-63), MISROUNDED(__trunctfbf2, __float128, 0x1p-112));
}
