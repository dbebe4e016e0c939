// exp, log and pow with the same result on every device, which the devices' own libraries do not give. They work in
// pairs of doubles (Dekker, 1971), so the result is the nearest double but for near ties and subnormals.
#pragma once

#include <cmath>

#include "kernels/device/portable.h"

#ifdef __CUDACC__
#define KNASTER_OUT_OF_LINE __host__ __device__ __noinline__ inline
#else
#define KNASTER_OUT_OF_LINE [[gnu::noinline]] inline
#endif

namespace knaster::rules {

struct DoubleDouble {
  double high;
  double low = 0;
};

// A product that the compiler may not fuse with a later sum.
KNASTER_HD double RoundedProduct(double a, double b) { return fma(a, b, -0.0); }

KNASTER_HD DoubleDouble Normalized(double high, double low) {
  const double sum = high + low;
  return {sum, low - (sum - high)};
}

KNASTER_HD DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
  const double sum = a.high + b.high;
  const double from_b = sum - a.high;
  return Normalized(sum, (a.high - (sum - from_b)) + (b.high - from_b) + (a.low + b.low));
}

KNASTER_HD DoubleDouble operator*(DoubleDouble a, DoubleDouble b) {
  const double product = RoundedProduct(a.high, b.high);
  return Normalized(product, fma(a.high, b.low, fma(a.low, b.high, fma(a.high, b.high, -product))));
}

KNASTER_HD DoubleDouble operator/(DoubleDouble a, DoubleDouble b) {
  const double quotient = a.high / b.high;
  return Normalized(quotient, (a + b * DoubleDouble{-quotient}).high / b.high);
}

KNASTER_HD DoubleDouble LogOfTwo() { return {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56}; }

KNASTER_OUT_OF_LINE double PreciseExp(DoubleDouble x) {
  if (x.high > 710) return HUGE_VAL;
  if (x.high < -746) return 0;
  const double twos = rint(x.high / LogOfTwo().high);
  const DoubleDouble rest = x + LogOfTwo() * DoubleDouble{-twos};
  DoubleDouble sum{1};
  for (int term = 20; term > 0; --term) sum = DoubleDouble{1} + sum * rest / DoubleDouble{static_cast<double>(term)};
  return ldexp(sum.high, static_cast<int>(twos));
}

// Of a positive finite number, from the series of atanh.
KNASTER_OUT_OF_LINE DoubleDouble PreciseLog(double x) {
  int twos = 0;
  double fraction = frexp(x, &twos);
  if (fraction < 0.70710678) {
    fraction += fraction;
    --twos;
  }
  const DoubleDouble ratio = DoubleDouble{fraction - 1} / (DoubleDouble{fraction} + DoubleDouble{1});
  const DoubleDouble square = ratio * ratio;
  DoubleDouble sum{0};
  for (int odd = 39; odd > 0; odd -= 2) sum = sum * square + DoubleDouble{2} / DoubleDouble{static_cast<double>(odd)};
  return sum * ratio + LogOfTwo() * DoubleDouble{static_cast<double>(twos)};
}

KNASTER_HD double Exp(double x) { return x != x ? x : PreciseExp({x}); }

KNASTER_HD double Log(double x) {
  if (x == 0) return -HUGE_VAL;
  if (x < 0) return NAN;
  return x < HUGE_VAL ? PreciseLog(x).high : x;
}

KNASTER_HD double Pow(double base, double exponent) {
  if (exponent == 0 || base == 1) return 1;
  if (base != base || exponent != exponent) return NAN;
  const double size = fabs(base);
  const bool whole = floor(exponent) == exponent;
  if (base < 0 && size < HUGE_VAL && !whole) return NAN;
  const double sign = whole && floor(exponent / 2) != exponent / 2 ? copysign(1.0, base) : 1;
  if (size == 1) return sign;
  // Beyond 2^64, even the neighbours of 1 leave the range.
  if (size == 0 || size == HUGE_VAL || fabs(exponent) > 0x1p64)
    return sign * ((size > 1) == (exponent > 0) ? HUGE_VAL : 0);
  // Squares are often exact ties, which the series cannot settle.
  if (exponent == 2) return base * base;
  return sign * PreciseExp(PreciseLog(size) * DoubleDouble{exponent});
}

}  // namespace knaster::rules
