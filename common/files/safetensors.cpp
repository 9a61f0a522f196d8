#include "common/files/safetensors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "common/errors.h"
#include "common/files/json_field.h"
#include "common/files/output_file.h"
#include "common/numerics/formats.h"
#include "common/numerics/problem.h"

namespace stepgemm {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

using Json = nlohmann::json;
using HeaderLength = uint64_t;
// The format's own limit.
constexpr HeaderLength kMaxHeaderBytes = 100'000'000;

constexpr float fp32_to_float(uint32_t bits) { return std::bit_cast<float>(bits); }

float e8m0_to_float(uint8_t bits) {
  return bits == UINT8_MAX ? NAN : std::ldexp(1.0F, bits - static_cast<int>(kFp32Bias));
}

template <typename Bits, float (*kToFloat)(Bits)>
void decode(const char* bytes, int64_t stride, std::span<float> values) {
  for (float& value : values) {
    Bits bits = 0;
    std::memcpy(&bits, bytes, sizeof bits);
    bytes += stride * sizeof bits;
    value = kToFloat(bits);
  }
}

struct FloatType {
  std::string_view name;
  int64_t bytes;
  void (*decode)(const char* bytes, int64_t stride, std::span<float> values);
};

constexpr std::array kFloatTypes = {
    FloatType{"F32", sizeof(uint32_t), decode<uint32_t, fp32_to_float>},
    FloatType{"F16", sizeof(uint16_t), decode<uint16_t, fp16_to_float>},
    FloatType{"BF16", sizeof(uint16_t), decode<uint16_t, bf16_to_float>},
    FloatType{"F8_E4M3", sizeof(uint8_t), decode<uint8_t, e4m3_to_float>},
    FloatType{"F8_E8M0", sizeof(uint8_t), decode<uint8_t, e8m0_to_float>},
};

const FloatType& float_type(const StoredTensor& tensor) {
  const auto type = std::ranges::find(kFloatTypes, tensor.dtype, &FloatType::name);
  if (type == kFloatTypes.end()) {
    throw InputError(fmt::format(
        "tensor {} has an unsupported dtype: use F32, F16, BF16 or F8_E4M3", tensor.description()));
  }
  return *type;
}

// Removes the header from the front of `bytes`.
std::string_view take_header(std::string_view& bytes) {
  if (bytes.starts_with("version https://git-lfs")) {
    throw InputError("it is a Git LFS pointer: fetch the real file with `git lfs pull`");
  }
  HeaderLength length = 0;
  if (bytes.size() <= sizeof length) {
    throw InputError(fmt::format("it is truncated: it has only {} bytes", bytes.size()));
  }
  std::memcpy(&length, bytes.data(), sizeof length);
  bytes.remove_prefix(sizeof length);
  if (length > kMaxHeaderBytes || !bytes.starts_with('{')) {
    throw InputError("it is not a safetensors file: it does not start with a header");
  }
  if (length > bytes.size()) {
    throw InputError(fmt::format("it is truncated: only {} of the header's {} bytes are there",
                                 bytes.size(), length));
  }
  const std::string_view header = bytes.substr(0, length);
  bytes.remove_prefix(length);
  return header;
}

std::vector<int64_t> sizes(const JsonField& field) {
  std::vector<int64_t> values;
  for (const JsonField& value : field.list()) values.push_back(value.whole<int64_t>());
  return values;
}

StoredTensor locate_tensor(const std::string& name, const JsonField& entry, const MappedFile& file,
                           std::string_view data) {
  const std::vector<int64_t> offsets = sizes(entry["data_offsets"]);
  if (offsets.size() != 2 || offsets[0] > offsets[1]) {
    throw InputError(fmt::format("'{}' has the offsets {}", name, offsets));
  }
  if (offsets[1] > std::ssize(data)) {
    throw InputError(fmt::format("'{}' ends at byte {} of the data, which has {}", name, offsets[1],
                                 data.size()));
  }
  return {.name = name,
          .dtype = entry["dtype"].text(),
          .shape = sizes(entry["shape"]),
          .file = file,
          .bytes = data.substr(offsets[0], offsets[1] - offsets[0])};
}

}  // namespace

std::string StoredTensor::description() const {
  return fmt::format("'{}' ({} {})", name, dtype, shape);
}

void StoredTensor::require_floats() const {
  // As a double, the product cannot overflow, and is exact for the size of any real file.
  auto expected = static_cast<double>(float_type(*this).bytes);
  for (const int64_t size : shape) expected *= static_cast<double>(size);
  if (expected != static_cast<double>(bytes.size())) {
    throw InputError(fmt::format("tensor {} is damaged: it needs {:.0f} bytes, and has {}",
                                 description(), expected, bytes.size()));
  }
}

int64_t StoredTensor::size() const { return std::ssize(bytes) / float_type(*this).bytes; }

void StoredTensor::read(int64_t first, int64_t stride, std::span<float> values) const {
  const FloatType& type = float_type(*this);
  type.decode(bytes.data() + first * type.bytes, stride, values);
}

StoredTensor StoredTensor::operator[](int64_t index) const {
  const size_t each = bytes.size() / shape.front();
  return {fmt::format("{}[{}]", name, index),
          dtype,
          {shape.begin() + 1, shape.end()},
          file,
          bytes.substr(index * each, each)};
}

std::vector<StoredTensor> read_tensors(const std::filesystem::path& path) {
  const MappedFile file(path);
  std::string_view trouble;
  try {
    std::string_view data = file.bytes();
    const std::string_view text = take_header(data);
    trouble = "it is truncated, or its header is damaged: ";
    const JsonField header = JsonField::parse(text);
    std::vector<StoredTensor> tensors;
    for (const std::string& name : header.names()) {
      if (name != "__metadata__") tensors.push_back(locate_tensor(name, header[name], file, data));
    }
    return tensors;
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot read {}: {}{}", path.string(), trouble, error.what()));
  }
}

void write_tensors(const std::filesystem::path& path, std::span<const OutputMatrix> matrices) {
  Json entries;
  std::vector<std::string_view> parts;
  size_t offset = 0;
  for (const auto& [name, dtype, rows, columns, bytes] : matrices) {
    entries[name] = {{"dtype", dtype},
                     {"shape", {rows, columns}},
                     {"data_offsets", {offset, offset + bytes.size()}}};
    offset += parts.emplace_back(bytes).size();
  }
  std::string header = entries.dump();
  // Readers that map the file expect aligned data.
  header.resize(round_up(std::ssize(header), sizeof(HeaderLength)), ' ');
  const auto length = std::bit_cast<std::array<char, sizeof(HeaderLength)>>(header.size());
  parts.insert(parts.begin(), {{length.data(), length.size()}, header});
  write_atomically(path, parts);
}

}  // namespace stepgemm
