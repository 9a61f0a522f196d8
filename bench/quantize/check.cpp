#include "bench/quantize/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "common/numerics/formats.h"
#include "common/numerics/parallel.h"

namespace stepgemm {
namespace {

constexpr int64_t kChunkWords = 4;
const float kUnwrittenScale = std::bit_cast<float>(~0U);  // as an Output starts

// A buffer between two guard bands. It starts full of a byte that no right result holds: -NaN.
class Output {
 public:
  Output(Device& device, size_t bytes)
      : device_(&device), bytes_(bytes), buffer_(device.allocate(bytes + 2 * kGuardBytes)) {
    device.fill(buffer_.get(), kFill, bytes + 2 * kGuardBytes);
  }

  [[nodiscard]] std::byte* data() const { return buffer_.get() + kGuardBytes; }

  template <typename Value>
  [[nodiscard]] std::string compare(std::string_view name, const std::vector<Value>& wanted) const {
    std::vector<uint8_t> all(bytes_ + 2 * kGuardBytes);
    device_->download(all.data(), buffer_.get(), all.size());
    const auto untouched = [](std::span<const uint8_t> band) {
      return std::ranges::count(band, kFill) == kGuardBytes;
    };
    if (!untouched(std::span(all).first(kGuardBytes)) ||
        !untouched(std::span(all).last(kGuardBytes))) {
      return fmt::format("The kernel wrote outside the {}s.\n", name);
    }
    const uint8_t* found = &all[kGuardBytes];
    if (bytes_ == 0 || std::memcmp(found, wanted.data(), bytes_) == 0) return "";
    for (size_t index = 0;; ++index) {
      uint32_t got = 0;
      uint32_t expected = 0;
      std::memcpy(&got, found + index * sizeof(Value), sizeof(Value));
      std::memcpy(&expected, &wanted[index], sizeof(Value));
      if (got == expected) continue;
      return fmt::format("The first wrong {} is number {}: expected {:#x}, got {:#x}.\n", name,
                         index, expected, got);
    }
  }

 private:
  static constexpr int64_t kGuardBytes = 4096;
  static constexpr uint8_t kFill = 0xFF;

  Device* device_;
  size_t bytes_;
  Buffer buffer_;
};

}  // namespace

std::vector<float> cast_input(const Cast& cast, Element type, DataKind kind, uint64_t seed) {
  const RealMatrix matrix =
      test_matrix({.m = cast.rows, .n = cast.rows, .k = cast.columns}, Side::kA, kind, seed);
  std::vector<float> input(cast.rows * cast.columns);
  parallel_for(cast.rows, [&](int64_t row) {
    const std::span<float> values(&input[row * cast.columns], cast.columns);
    matrix.read_row(row, values);
    if (type != Element::kBf16) return;
    for (float& value : values) value = bf16_to_float(float_to_bf16(value));
  });
  return input;
}

Buffer upload_input(Device& device, Element type, std::span<const float> input) {
  if (type == Element::kFp32) {
    Buffer buffer = device.allocate(input.size_bytes());
    device.upload(buffer.get(), input.data(), input.size_bytes());
    return buffer;
  }
  // Rounding would also replace a NaN's payload.
  std::vector<uint16_t> halves(input.size());
  std::ranges::transform(input, halves.begin(), [](float value) {
    return std::bit_cast<uint32_t>(value) >> kBf16DroppedBits;
  });
  return upload_all(device, halves);
}

std::string check_cast(Device& device, const CastRequest& request, std::span<const float> input,
                       const Buffer& uploaded) {
  const Cast& cast = request.cast;
  const Output values(device, cast.value_count());
  const Output scales(device, cast.scale_count() * sizeof(float));
  const Binder binder(device, plan_cast(device, cast, request.type, request.source));
  device.launch(binder.launch(cast_addresses(uploaded.get(), values.data(), scales.data())));
  QuantizedMatrix wanted = cast_on_cpu(cast, input);
  for (int64_t index = 0; index < std::ssize(wanted.scales); ++index) {
    const bool is_padding = index % cast.scale_stride() >= cast.rows;
    if (cast.scaling == Scaling::kToken && is_padding) wanted.scales[index] = kUnwrittenScale;
  }
  return scales.compare("scale", wanted.scales) + values.compare("value", wanted.values);
}

std::string check_scale_layouts(Device& device, const PackedLayout& layout, uint64_t seed) {
  constexpr int kLargestExponent = 127;
  const int64_t k_blocks =
      std::accumulate(layout.group_blocks.begin(), layout.group_blocks.end(), int64_t{0});
  const int64_t stride = m_major_stride(layout.rows);
  std::vector<float> row_major(layout.rows * k_blocks);
  std::vector<float> m_major(k_blocks * stride, kUnwrittenScale);
  std::mt19937_64 random(seed);
  for (int64_t index = 0; index < std::ssize(row_major); ++index) {
    const int exponent = static_cast<int>(random() % (2 * kLargestExponent + 1)) - kLargestExponent;
    row_major[index] = std::ldexp(1.0F, exponent);
    m_major[index % k_blocks * stride + index / k_blocks] = row_major[index];
  }

  const Buffer given = upload_all(device, row_major);
  const Buffer groups = upload_all(device, layout.group_blocks);
  const Output transposed(device, m_major.size() * sizeof(float));
  const Output packed(device, layout.words() * sizeof(uint32_t));
  const Output unpacked(device, m_major.size() * sizeof(float));
  const auto run = [&](const Plan& plan, const void* from, void* to) {
    device.launch(Binder(device, plan).launch(cast_addresses(from, nullptr, to, groups.get())));
  };
  run(plan_transpose_scales(device, layout.rows, k_blocks), given.get(), transposed.data());
  run(plan_pack_scales(device, layout), transposed.data(), packed.data());
  run(plan_unpack_scales(device, layout), packed.data(), unpacked.data());
  std::vector<float> restored = m_major;
  std::ranges::replace_if(restored, [](float scale) { return std::isnan(scale); }, NAN);
  return transposed.compare("transposed scale", m_major) +
         packed.compare("packed word", pack_on_cpu(layout, m_major)) +
         unpacked.compare("unpacked scale", restored);
}

HotTable::HotTable(Device& device, int64_t stream_bytes, uint64_t seed)
    : device_(&device), words_(stream_bytes / sizeof(uint32_t)) {
  // A linear congruence is quick, and its upper half is random enough to pick entries.
  constexpr uint64_t kMultiplier = 6364136223846793005;
  constexpr int kHalf = 32;
  keys_.resize(words_.size() / kChunkWords);
  for (size_t index = 0; index < words_.size(); ++index) {
    seed = seed * kMultiplier + 1;
    words_[index] = seed >> kHalf;
    keys_[index / kChunkWords] ^= words_[index];
  }
  stream_ = upload_all(device, words_);
  const Launch launch = plan(0, sizeof(uint32_t));
  sums_ = device.allocate(launch.blocks * launch.threads * sizeof(uint32_t));
}

Launch HotTable::plan(int hints, int64_t table_bytes) const {
  const int64_t chunks = std::ssize(keys_);
  Launch launch = plan_stream(*device_, "hot_table", hints, chunks);
  launch.arguments = arguments(stream_.get(), chunks, stream_.get(),
                               static_cast<uint32_t>(table_bytes / sizeof(uint32_t)), sums_.get());
  return launch;
}

std::string HotTable::check(int hints, int64_t table_bytes) const {
  constexpr int kKeyBits = 32;
  const Launch launch = plan(hints, table_bytes);
  std::vector<uint32_t> sums(launch.blocks * launch.threads);
  device_->fill(sums_.get(), 0, sums.size() * sizeof(uint32_t));
  device_->launch(launch);
  device_->download(sums.data(), sums_.get(), sums.size() * sizeof(uint32_t));
  const uint32_t got = std::accumulate(sums.begin(), sums.end(), uint32_t{0});
  const uint64_t entries = table_bytes / sizeof(uint32_t);
  uint32_t expected = 0;
  for (const uint32_t key : keys_) expected += words_[key * entries >> kKeyBits];
  return got == expected ? "" : fmt::format("The sum: expected {}, got {}.\n", expected, got);
}

}  // namespace stepgemm
