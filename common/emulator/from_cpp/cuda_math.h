// CUDA's arithmetic functions, for the host compiler. Those that round once, such as fmaf and
// sqrtf, give the card's bits. The others are the host's own, and can differ from it in the last
// bits.
#pragma once

template <typename A, typename B>
constexpr auto min(A a, B b) {
  return b < a ? b : a;
}
template <typename A, typename B>
constexpr auto max(A a, B b) {
  return a < b ? b : a;
}

inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline int __float_as_int(float value) { return __builtin_bit_cast(int, value); }

// Sums are made here, so this is where one that was never set shows.
BUILTIN float fmaf(float a, float b, float sum) {
  if (__float_as_uint(sum) == emulator::kNeverSet) emulator::uninitialized_sum();
  return __builtin_fmaf(a, b, sum);
}
BUILTIN float fma(float a, float b, float sum) { return fmaf(a, b, sum); }
inline double fma(double a, double b, double sum) { return __builtin_fma(a, b, sum); }

#define OF_ONE(name)                                               \
  inline float name##f(float x) { return __builtin_##name##f(x); } \
  inline float name(float x) { return __builtin_##name##f(x); }    \
  template <typename T>                                            \
  double name(T x) {                                               \
    return __builtin_##name(x);                                    \
  }
#define OF_TWO(name)                                                           \
  inline float name##f(float x, float y) { return __builtin_##name##f(x, y); } \
  inline float name(float x, float y) { return __builtin_##name##f(x, y); }    \
  template <typename T, typename U>                                            \
  double name(T x, U y) {                                                      \
    return __builtin_##name(x, y);                                             \
  }
// clang-format off
OF_ONE(fabs) OF_ONE(sqrt) OF_ONE(cbrt) OF_ONE(floor) OF_ONE(ceil) OF_ONE(trunc) OF_ONE(round)
OF_ONE(rint) OF_ONE(nearbyint) OF_ONE(exp) OF_ONE(exp2) OF_ONE(exp10) OF_ONE(expm1) OF_ONE(log)
OF_ONE(log2) OF_ONE(log10) OF_ONE(log1p) OF_ONE(sin) OF_ONE(cos) OF_ONE(tan) OF_ONE(asin)
OF_ONE(acos) OF_ONE(atan) OF_ONE(sinh) OF_ONE(cosh) OF_ONE(tanh) OF_ONE(erf) OF_ONE(erfc)
OF_TWO(fmin) OF_TWO(fmax) OF_TWO(fmod) OF_TWO(pow) OF_TWO(atan2) OF_TWO(hypot) OF_TWO(copysign)
// clang-format on
#undef OF_ONE
#undef OF_TWO

                    template <typename T>
                    T abs(T x) {
  return x <= 0 ? 0 - x : x;
}
inline bool isnan(double x) { return __builtin_isnan(x); }
inline bool isinf(double x) { return __builtin_isinf(x); }
inline bool isfinite(double x) { return __builtin_isfinite(x); }
inline float ldexpf(float x, int exponent) { return __builtin_ldexpf(x, exponent); }
inline float rsqrtf(float x) { return static_cast<float>(1 / __builtin_sqrt(x)); }

inline float __expf(float x) { return expf(x); }
inline float __logf(float x) { return logf(x); }
inline float __log2f(float x) { return log2f(x); }
inline float __sinf(float x) { return sinf(x); }
inline float __cosf(float x) { return cosf(x); }
inline float __powf(float x, float y) { return powf(x, y); }
inline float __fdividef(float x, float y) { return x / y; }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fadd_rn(float x, float y) { return x + y; }
inline float __fmul_rn(float x, float y) { return x * y; }
BUILTIN float __fmaf_rn(float a, float b, float sum) { return fmaf(a, b, sum); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __clz(int bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
