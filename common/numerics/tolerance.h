// What one element of D should be, and how far from that a correct kernel can land.
// The check on the CPU and the one on the GPU share this file, so it includes nothing.
#pragma once

#if defined(__CUDACC__) || defined(__host__)  // on a card, or on the emulator
#define STEPGEMM_ANYWHERE __host__ __device__
#else
#define STEPGEMM_ANYWHERE
#endif

namespace stepgemm::tolerance {

// One FP8 wgmma adds this many products to each accumulator.
constexpr int kWgmmaK = 32;

STEPGEMM_ANYWHERE inline double absolute(double x) { return x < 0 ? -x : x; }
STEPGEMM_ANYWHERE inline double larger(double x, double y) { return x > y ? x : y; }
STEPGEMM_ANYWHERE inline double smaller(double x, double y) { return x < y ? x : y; }
STEPGEMM_ANYWHERE inline bool is_nan(double x) { return x != x; }

// The largest power of two that is at most |x|.
STEPGEMM_ANYWHERE inline double leading_bit(double x) {
  constexpr unsigned long long kExponentField = 0x7FF0'0000'0000'0000;
  return __builtin_bit_cast(double, __builtin_bit_cast(unsigned long long, x) & kExponentField);
}

// The size of an E4M3 value as the tensor cores align it: a subnormal counts as 2^-6.
STEPGEMM_ANYWHERE inline float aligned_size(float value) {
  constexpr float kMinNormal = 1.0F / 64;
  const float size = value < 0 ? -value : value;
  return size > 0 && size < kMinNormal ? kMinNormal : size;
}

// The same for BF16, whose subnormals count as 2^-126. Two wgmmas take kWgmmaK of them. Each loses
// under 17 * 2^-25 of its largest term and 2^-23 of its sum, so both lose under 21 FP32 roundings.
// The bound for FP32, which allows 32, therefore holds for them, in any order of K.
STEPGEMM_ANYWHERE inline float aligned_bf16_size(float value) {
  constexpr float kMinNormal = 0x1p-126F;
  const float size = value < 0 ? -value : value;
  return size > 0 && size < kMinNormal ? kMinNormal : size;
}

// What element `index` of D holds before a kernel adds to it. The values are large enough to be
// missed if they are overwritten, and small enough to hide no error of the product.
constexpr int kInitialPeriod = 31;
STEPGEMM_ANYWHERE inline float initial_sum(long index) {
  constexpr int kMiddle = kInitialPeriod / 2;
  constexpr float kStep = 4;
  return static_cast<float>(index % kInitialPeriod - kMiddle) * kStep;
}

// The unscaled products of kWgmmaK consecutive values of K, or of the last few.
struct Products {
  double sum = 0;      // exact
  float size_sum = 0;  // of aligned_size(a) * aligned_size(b)
  float largest = 0;   // of the same
};

// The FP64 value of one element, with a running bound on the error of a correct kernel.
class Reference {
 public:
  // `tensor_core_k` is how much of K the kernel adds up inside the tensor cores before it moves the
  // sum to FP32: 0 if it does not use them, 128 if it promotes, else all of K.
  STEPGEMM_ANYWHERE explicit Reference(int tensor_core_k = 0) : tensor_core_k_(tensor_core_k) {}

  // Takes the products in the order of K. `scale` is A's scale times B's.
  STEPGEMM_ANYWHERE void add(const Products& products, double scale) {
    value_ += products.sum * scale;
    size_sum_ += products.size_sum * absolute(scale);
    if (tensor_core_k_ == 0) {
      fp32_roundings_ += kWgmmaK;
      return;
    }
    truncation_ += add_in_tensor_core(products) * absolute(scale);
    running_k_ += kWgmmaK;
    if (running_k_ >= tensor_core_k_) {
      running_k_ = 0;
      running_sum_ = 0;
      running_error_ = 0;
      ++fp32_roundings_;
    }
  }

  // After the last products. A ReLU moves no two sums further apart, so their bound still holds.
  STEPGEMM_ANYWHERE void apply_relu() { value_ = value_ < 0 ? 0 : value_; }

  // Last of all, for an FP32 D: the kernel has added the sum to `initial`, `times` times.
  // Each addition brings the sum's error again, and rounds once.
  STEPGEMM_ANYWHERE void add_to(double initial, int times) {
    const double errors = times * error_of_sum();
    const double largest = absolute(initial) + times * absolute(value_) + errors;
    error_in_fp32_d_ = errors + times * larger(kFp32HalfUlp * largest, kFp32MinNormal);
    value_ = initial + times * value_;
  }

  [[nodiscard]] STEPGEMM_ANYWHERE double value() const { return value_; }

  // The largest distance from value() at which the result of a correct kernel can lie.
  [[nodiscard]] STEPGEMM_ANYWHERE double bound() const {
    if (error_in_fp32_d_ > 0) return error_in_fp32_d_;
    const double before_rounding = error_of_sum();
    const double rounding = kBf16HalfUlp * leading_bit(absolute(value_) + before_rounding);
    return before_rounding + larger(rounding, kFp32MinNormal);
  }

  // A NaN is right only where the reference is one, and there nothing else is.
  [[nodiscard]] STEPGEMM_ANYWHERE bool accepts(double actual) const {
    if (is_nan(value_) || is_nan(actual)) return is_nan(value_) && is_nan(actual);
    if (actual > kBf16Max) return value_ + bound() > kBf16Max;
    if (actual < -kBf16Max) return value_ - bound() < -kBf16Max;
    return absolute(actual - value_) <= bound();
  }

 private:
  static constexpr double kTensorCoreUlp = 0x1p-13;
  static constexpr double kFp32HalfUlp = 0x1p-24;
  static constexpr double kFp32MinNormal = 0x1p-126;
  static constexpr double kBf16HalfUlp = 0x1p-8;
  static constexpr double kBf16Max = 0x1.FEp127;
  // Multiplying the scales and applying them, and the last sum's way out of the tensor cores.
  static constexpr int kClosingRoundings = 4;

  [[nodiscard]] STEPGEMM_ANYWHERE double error_of_sum() const {
    return truncation_ + fp32_roundings_ * kFp32HalfUlp * size_sum_;
  }

  // A wgmma truncates 34 numbers: the accumulator and 32 products, 13 bits below the leading bit of
  // the largest of them, and then their sum, 13 bits below its own. Returns the most that is lost.
  STEPGEMM_ANYWHERE double add_in_tensor_core(const Products& products) {
    const double accumulator = absolute(running_sum_) + running_error_;
    const double unit = kTensorCoreUlp * leading_bit(larger(accumulator, products.largest));
    // No term loses more than itself.
    const double of_terms = smaller(unit, accumulator) + smaller(kWgmmaK * unit, products.size_sum);
    running_sum_ += products.sum;
    const double result = absolute(running_sum_) + running_error_ + of_terms;
    const double lost = of_terms + kTensorCoreUlp * leading_bit(result);
    running_error_ += lost;
    return lost;
  }

  int tensor_core_k_;
  int running_k_ = 0;
  int fp32_roundings_ = kClosingRoundings;
  double value_ = 0;
  double size_sum_ = 0;
  double truncation_ = 0;
  double error_in_fp32_d_ = 0;  // 0 if D is BF16
  // The sum that is still inside the tensor cores, and the bound on its error. Both are unscaled.
  double running_sum_ = 0;
  double running_error_ = 0;
};

}  // namespace stepgemm::tolerance
