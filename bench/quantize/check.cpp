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

// Under the names and in the layout of a checkpoint, so that --a and --b read them.
void add_outputs(const CastRequest& request, const QuantizedMatrix& result,
                 std::vector<OutputMatrix>& outputs) {
  const ScaleLayout layout = request.cast.scale_layout();
  const int64_t rows = request.cast.value_rows();
  const int64_t columns = request.cast.value_stride();
  std::vector<float> scales;
  for (int64_t row = 0; row < rows; row += layout.block_rows()) {
    for (int64_t column = 0; column < columns; column += layout.block_columns()) {
      scales.push_back(result.scales[layout.index(row, column)]);
    }
  }
  const std::string name = fmt::format("per_{}", request.scaling());
  outputs.push_back({name + "_scale_inv", "F32", ceil_div(rows, layout.block_rows()),
                     ceil_div(columns, layout.block_columns()), raw_bytes(scales)});
  outputs.push_back({name, "F8_E4M3", rows, columns, raw_bytes(result.values)});
}

CheckResult exact_check(const std::string& difference) {
  return {.shape = {}, .relative_error = difference.empty() ? 0 : NAN, .difference = difference};
}

std::vector<float> rounded_values(const RealMatrix& matrix, Element type) {
  std::vector<float> input(matrix.rows * matrix.columns);
  parallel_for(matrix.rows, [&](int64_t row) {
    const std::span<float> values(&input[row * matrix.columns], matrix.columns);
    matrix.read_row(row, values);
    if (type != Element::kBf16) return;
    for (float& value : values) value = bf16_to_float(float_to_bf16(value));
  });
  return input;
}

}  // namespace

std::vector<float> cast_input(const Cast& cast, Element type, DataKind kind, uint64_t seed) {
  const Shape shape = {.m = cast.rows, .n = cast.rows, .k = cast.columns};
  return rounded_values(test_matrix(shape, Side::kA, kind, seed), type);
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
                       const Buffer& uploaded, const Attempt& attempt) {
  const Cast& cast = request.cast;
  const Output values(device, cast.value_count());
  const Output scales(device, cast.scale_count() * sizeof(float));
  KernelSource source = request.source;
  source.trace = attempt.trace;
  const Launch launch = Binder(device, plan_cast(device, cast, request.type, source))
                            .launch(cast_addresses(uploaded.get(), values.data(), scales.data()));
  for (int i = 0; i < attempt.launches; ++i) device.launch(launch);
  QuantizedMatrix wanted = quantize(cast, input);
  for (int64_t index = 0; index < std::ssize(wanted.scales); ++index) {
    const bool is_padding = index % cast.scale_stride() >= cast.rows;
    if (cast.scaling == Scaling::kToken && is_padding) wanted.scales[index] = kUnwrittenScale;
  }
  std::string difference =
      scales.compare("scale", wanted.scales) + values.compare("value", wanted.values);
  if (difference.empty() && attempt.outputs != nullptr)
    add_outputs(request, wanted, *attempt.outputs);
  return difference;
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

std::vector<Task> cast_tasks(const Contender& contender, const Inputs& inputs) {
  if (inputs.activation != Activation::kNone) {
    throw InputError(contender.step->folder_name() + " has no product to apply --activation to");
  }
  const std::vector<CastRequest> requests = cast_requests(contender, inputs.shape);
  std::vector<Task> tasks;
  for (const CastRequest& request : requests) {
    const auto plan = [=](Planner& device) {
      return plan_cast(device, request.cast, request.type, request.source);
    };
    const auto run = [=](Device& device, const Attempt& attempt) {
      const auto& file = request.cast.scaling == Scaling::kBlock ? inputs.b : inputs.a;
      const std::vector<float> input =
          file ? rounded_values(file->real_values(), request.type)
               : cast_input(request.cast, request.type, inputs.data, inputs.seed);
      const Buffer uploaded = upload_input(device, request.type, input);
      return exact_check(check_cast(device, request, input, uploaded, attempt));
    };
    tasks.push_back({request.label() + ' ' + request.matrix(), plan, run});
  }
  const Cast& first = requests.front().cast;
  const auto k_blocks = static_cast<int32_t>(ceil_div(first.columns, first.granularity));
  tasks.push_back({fmt::format("scale layouts {}x{}", first.rows, k_blocks), nullptr,
                   [=, seed = inputs.seed](Device& device, const Attempt& /*attempt*/) {
                     return exact_check(
                         check_scale_layouts(device, {first.rows, {k_blocks}}, seed));
                   }});
  return tasks;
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
