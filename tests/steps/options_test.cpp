// What the library asks of the last steps: strides, a bias, FP32 output, and extents as arguments.
// Each result must have the very bits that follow from the packed run, which is checked as usual.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <bit>
#include <cstring>

#include "bench/check/verify.h"
#include "cli/device_choice.h"
#include "common/files/shapes.h"
#include "common/numerics/formats.h"
#include "common/runtime/files.h"
#include "common/runtime/gpu_device.h"
#include "common/runtime/source.h"
#include "common/text.h"
#include "steps/options/launch.h"
#include "tests/steps/hard_cases.h"

namespace stepgemm {
namespace {

using Bytes = std::vector<uint8_t>;
// The elements of D's valid rows. A BF16 is widened to the float that it stands for.
using Words = std::vector<uint32_t>;

constexpr int kSms = 4;             // so that a block has several tiles
constexpr uint8_t kNan = 0xFF;      // in E4M3, BF16 and FP32 alike
constexpr uint8_t kUntouched = 60;  // makes a small finite number, to which a gradient can be added
constexpr int kGapBytes = 16;       // times a different number for each matrix

struct Subject {
  const char* name;
  const char* contender;
  const char* shape;
  const char* other_shape;         // with another N, and a K of one block
  Layout layout = Layout::kDense;  // if not the step's own
};

const Subject kSubjects[] = {
    {"overlap", "13:kBlockM=64,kBlockN=160,kClusterBlocks=2", "133x328x400", "70x24x48"},
    {"contiguous", "14:kBlockM=128,kBlockN=160,kClusterBlocks=2", "130x200x272:130,0,3",
     "70x24x48:70,1"},
    {"masked", "15:kBlockM=128,kBlockN=160,kClusterBlocks=2", "133x200x272:133,0,19",
     "70x24x48:70,1"},
    {"decode", "17:kBlockM=16,kSplit=2,kStages=3", "19x136x400", "3x24x48"},
    {"split", "21:kBlockM=64,kBlockN=160,kSplit=3", "133x328x400", "70x24x48"},
    {"gradient", "18:kBlockM=64,kBlockN=64,kClusterBlocks=2,kSendInterval=1", "70x136x272:272,0,16",
     "70x24x48"},
    {"bf16_dense", "19:kBlockM=64,kBlockN=128,kStagingColumns=64,kClusterBlocks=2", "133x200x144",
     "70x24x48"},
    {"bf16_contiguous", "19:kBlockM=64,kBlockN=64,kClusterBlocks=2", "130x200x144:130,0,3",
     "70x24x48:70,1", Layout::kContiguous},
    {"bf16_masked", "19:kBlockM=128,kBlockN=128,kStagingColumns=64,kClusterBlocks=1",
     "133x200x144:133,0,19", "130x24x48:70,1"},
};

template <typename T>
Bytes bytes_of(const std::vector<T>& values) {
  const auto* first = reinterpret_cast<const uint8_t*>(values.data());
  return {first, first + values.size() * sizeof(T)};
}

// Differs from column to column and from group to group, and FP32 has bits that BF16 lacks.
float bias_at(int64_t index, Element type) {
  const float value = static_cast<float>(index * 37 % 1009 - 500) / 7;
  return type == Element::kFp32 ? value : bf16_to_float(float_to_bf16(value));
}

Bytes bias_bytes(int64_t count, Element type) {
  std::vector<float> wide;
  std::vector<uint16_t> narrow;
  for (int64_t index = 0; index < count; ++index) {
    wide.push_back(bias_at(index, type));
    narrow.push_back(float_to_bf16(wide.back()));
  }
  return type == Element::kFp32 ? bytes_of(wide) : bytes_of(narrow);
}

Words rounded(Words bits) {
  for (uint32_t& value : bits) {
    value = std::bit_cast<uint32_t>(bf16_to_float(float_to_bf16(std::bit_cast<float>(value))));
  }
  return bits;
}

Words with_bias(Words bits, const Shape& shape, Element type) {
  auto value = bits.begin();
  int64_t first = 0;
  for (const Segment& group : segments(shape)) {
    for (int64_t i = 0; i < group.rows * shape.n; ++i, ++value) {
      const float sum = std::bit_cast<float>(*value) + bias_at(first + i % shape.n, type);
      *value = std::bit_cast<uint32_t>(sum);
    }
    first += shape.n;
  }
  return bits;
}

struct Request {
  GemmOptions options = {};
  bool has_gaps = false;
  bool has_counts = true;
};

// One multiplication, with buffers of its own.
class Call {
 public:
  Call(Device& device, const Contender& contender, const Operands& operands, const Request& request)
      : device_(device),
        has_gaps_(request.has_gaps),
        gemm_{operands.shape, operands.recipe, device.sm_count(), {}, request.options} {
    const Shape& shape = operands.shape;
    const int value_bytes = operand_bytes(operands.recipe);
    Addresses at = {};
    Strides& strides = gemm_.strides;
    at[kA] = upload_rows(operands.a, stored_k(shape), value_bytes, strides.a);
    at[kB] = upload_rows(operands.b, stored_k(shape), value_bytes, strides.b);
    at[kAScales] = upload_rows(bytes_of(operands.a_scales), a_scale_stride(shape), sizeof(float),
                               strides.a_scales);
    const Bytes b_scales = bytes_of(operands.b_scales);
    at[kBScales] = operands.recipe == Recipe::kGradient
                       ? upload_rows(b_scales, shape.n, sizeof(float), strides.b_scales)
                       : upload(b_scales);
    at[kRowGroups] = upload(bytes_of(row_groups(shape)));
    if (request.has_counts) at[kCounts] = upload(bytes_of(group_counts(shape)));
    if (const int bytes = request.options.bias_bytes; bytes != 0) {
      const Element type = bytes == sizeof(float) ? Element::kFp32 : Element::kBf16;
      at[kBias] = upload(bias_bytes(group_count(shape) * shape.n, type));
    }
    d_bytes_ = request.options.fp32_output ? 4 : output_element_bytes(operands.recipe);
    strides.d = next_stride(shape.n, d_bytes_);
    d_.assign(stored_rows(shape) * gemm_.d_stride() * d_bytes_, kUntouched);
    at[kD] = upload(d_);

    const Plan plan = plan_step(device, *contender.step, gemm_, contender.source);
    device.launch(Binder(device, plan).launch(at));
    kernel_ = kernel_key(plan.source);
    device.synchronize();
    device.download(d_.data(), at[kD], d_.size());
  }

  [[nodiscard]] const std::string& kernel() const { return kernel_; }

  // Also expects that nothing else was written, but for contiguous groups' padding.
  [[nodiscard]] Words result() const {
    const Shape& shape = gemm_.shape;
    Bytes rest = d_;
    Words bits;
    for (const Segment& group : segments(shape)) {
      const int64_t writable = shape.layout == Layout::kContiguous ? group.room : group.rows;
      for (int64_t i = 0; i < writable * shape.n; ++i) {
        const int64_t row = group.first_row + i / shape.n;
        uint8_t* element = &rest[(row * gemm_.d_stride() + i % shape.n) * d_bytes_];
        uint32_t value = 0;
        std::memcpy(&value, element, d_bytes_);
        if (i < group.rows * shape.n) bits.push_back(value << (32 - 8 * d_bytes_));
        std::fill_n(element, d_bytes_, kUntouched);
      }
    }
    EXPECT_EQ(std::ranges::count(rest, kUntouched), std::ssize(rest)) << "a stray write";
    return bits;
  }

 private:
  int64_t next_stride(int64_t columns, int element_bytes) {
    return has_gaps_ ? columns + ++gaps_ * kGapBytes / element_bytes : 0;
  }

  void* upload(const Bytes& bytes) {
    if (bytes.empty()) return nullptr;
    void* data = buffers_.emplace_back(device_.allocate(bytes.size())).get();
    device_.upload(data, bytes.data(), bytes.size());
    return data;
  }

  void* upload_rows(const Bytes& packed, int64_t columns, int element_bytes, int64_t& stride) {
    stride = next_stride(columns, element_bytes);
    Bytes spread;
    for (auto row = packed.begin(); row != packed.end(); row += columns * element_bytes) {
      spread.insert(spread.end(), row, row + columns * element_bytes);
      spread.insert(spread.end(), (or_packed(stride, columns) - columns) * element_bytes, kNan);
    }
    return upload(spread);
  }

  Device& device_;
  bool has_gaps_;
  Gemm gemm_;
  int64_t gaps_ = 0;
  int d_bytes_ = 0;
  Bytes d_;
  std::vector<Buffer> buffers_;
  std::string kernel_;
};

class WithOptions : public testing::TestWithParam<std::tuple<DeviceKind, Subject>> {
 protected:
  void SetUp() override {
    const DeviceKind kind = std::get<DeviceKind>(GetParam());
    if (const auto reason = kind == DeviceKind::kGpu ? why_no_gpu() : std::nullopt) {
      GTEST_SKIP() << *reason;
    }
    device_ = open_device({.kind = kind, .sms = kSms});
    contender_ = parse_contender(subject().contender);
    use(subject().shape);
  }

  static const Subject& subject() { return std::get<Subject>(GetParam()); }
  void use(std::string_view text) {
    Shape shape = parse_shape(text);
    shape.layout = subject().layout;
    operands_ = scaled_data(contender_.arrange(shape), contender_.step->recipe);
    KernelSource source = library_source(*contender_.step, {operands_.shape});
    source.constants.merge(contender_.source.constants);
    contender_.source = source;
  }
  Call call(const Request& request = {}) { return {*device_, contender_, operands_, request}; }

  std::unique_ptr<Device> device_;
  Contender contender_;
  Operands operands_;
};

// The subjects that an option is not for are left out of its suite.
class WithOutput : public WithOptions {};
class WithRelu : public WithOptions {};
class WithCounts : public WithOptions {};
class WithLoadedRows : public WithOptions {};
class WithOneRange : public WithOptions {};

TEST_P(WithOptions, StridesChangeNeitherTheBitsNorTheKernel) {
  const CheckResult check = verify(*device_, contender_, operands_);
  ASSERT_TRUE(check.passed()) << describe_failure(check);
  const Call packed = call();
  const Call strided = call({.has_gaps = true});
  EXPECT_EQ(strided.result(), packed.result());
  EXPECT_EQ(strided.kernel(), packed.kernel());
}

TEST_P(WithOptions, OneKernelServesAnyExtentsThatAreNotCompiledIn) {
  // The selector would choose these by the shape.
  Constants& constants = contender_.source.constants;
  const Gemm gemm = {operands_.shape, operands_.recipe, kSms};
  constants.merge(select_config(contender_.step->selector, gemm, {"", constants}).constants());
  const Request none = {.options = {.compile_n = false, .compile_k = false}};
  const Call first = call(none);
  EXPECT_EQ(first.result(), call().result());
  use(subject().other_shape);
  const Call second = call(none);
  EXPECT_EQ(second.kernel(), first.kernel());

  const Call all = call({.options = {.compile_m = true}});
  EXPECT_EQ(second.result(), all.result());
  EXPECT_NE(all.kernel().find(fmt::format("kM = {};", kernel_rows(operands_.shape))),
            std::string::npos);
  contender_.pin("kN=0,kK=0");
  const CheckResult check = verify(*device_, contender_, operands_);
  EXPECT_TRUE(check.passed()) << describe_failure(check);
}

TEST_P(WithOutput, Fp32IsTheSumBeforeRoundingAndABiasIsAddedToIt) {
  const Words sums = call({.options = {.fp32_output = true}, .has_gaps = true}).result();
  EXPECT_EQ(rounded(sums), call().result());
  EXPECT_NE(rounded(sums), sums);

  const Shape& shape = operands_.shape;
  EXPECT_EQ(call({.options = {.bias_bytes = 4}}).result(),
            rounded(with_bias(sums, shape, Element::kFp32)));
  const GemmOptions all = {
      .compile_n = false, .compile_k = false, .fp32_output = true, .bias_bytes = 2};
  EXPECT_EQ(call({.options = all, .has_gaps = true}).result(),
            with_bias(sums, shape, Element::kBf16));
}

// The example of docs/contribute/adding-a-step.md, in the library's kernel.
TEST_P(WithRelu, TheBiasIsAddedBeforeIt) {
  Words expected =
      with_bias(call({.options = {.fp32_output = true}}).result(), operands_.shape, Element::kFp32);
  for (uint32_t& value : expected) value = std::bit_cast<float>(value) < 0 ? 0 : value;

  const std::string kernel = replace_all(try_read_file(contender_.source.file).value(),
                                         "WithBias<Output,", "WithBias<WithRelu<Output>,");
  const std::string file = fmt::format("{}stepgemm-relu-{}.cu", testing::TempDir(), getpid());
  ASSERT_TRUE(try_write_file(file, "#include \"steps/example_relu/relu.cuh\"\n" + kernel));
  contender_.use_kernel(file);
  EXPECT_EQ(call({.options = {.bias_bytes = 4}}).result(), rounded(expected));
  std::filesystem::remove(file);
}

TEST_P(WithCounts, EveryGroupIsFullWithoutThem) {
  Shape full = operands_.shape;
  std::ranges::fill(full.groups, full.m);
  operands_ = scaled_data(full, operands_.recipe);
  EXPECT_EQ(call({.has_counts = false}).result(), call().result());
}

TEST_P(WithLoadedRows, MoreThanTheShapeNeedsChangeNothing) {
  use(operands_.shape.groups.empty() ? "5x200x144" : "5x200x144:5,0,2");
  const Words needed = call().result();
  contender_.pin("kLoadedRows=32");
  EXPECT_EQ(call().result(), needed);
  use(subject().shape);
  EXPECT_THROW(call(), InputError);
}

// The library's batch-invariant mode chooses between these two by M.
TEST_P(WithOneRange, DecodeHasTheBitsOfOverlap) {
  const Request fp32 = {.options = {.fp32_output = true}};
  const Words overlap = call(fp32).result();
  contender_ = parse_contender("17:kSplit=1");
  EXPECT_EQ(call(fp32).result(), overlap);
}

auto subjects(DeviceKind kind, std::initializer_list<std::string_view> prefixes) {
  std::vector<Subject> chosen;
  std::ranges::copy_if(kSubjects, std::back_inserter(chosen), [&](const Subject& subject) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) {
      return std::string_view(subject.name).starts_with(prefix);
    });
  });
  return testing::Combine(testing::Values(kind), testing::ValuesIn(chosen));
}

std::string name_of(const testing::TestParamInfo<WithOptions::ParamType>& info) {
  return std::get<Subject>(info.param).name;
}

#define ON_BOTH_DEVICES(suite, ...)                                                              \
  INSTANTIATE_TEST_SUITE_P(cpu, suite, subjects(DeviceKind::kEmulator, {__VA_ARGS__}), name_of); \
  INSTANTIATE_TEST_SUITE_P(gpu, suite, subjects(DeviceKind::kGpu, {__VA_ARGS__}), name_of)

ON_BOTH_DEVICES(WithOptions, "");
ON_BOTH_DEVICES(WithOutput, "overlap", "contiguous", "masked", "decode", "split", "bf16");
ON_BOTH_DEVICES(WithRelu, "overlap", "contiguous", "masked", "split", "bf16_dense");
ON_BOTH_DEVICES(WithCounts, "masked", "bf16_masked");
ON_BOTH_DEVICES(WithLoadedRows, "bf16_dense", "bf16_masked");
ON_BOTH_DEVICES(WithOneRange, "overlap");

}  // namespace
}  // namespace stepgemm
