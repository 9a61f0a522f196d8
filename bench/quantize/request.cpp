#include "bench/quantize/request.h"

#include <fmt/format.h>

#include <array>

#include "common/numerics/layout_rules.h"

namespace stepgemm {
namespace {

int64_t choice_of(const Constants& pinned, const std::string& name, int64_t usual, int64_t other) {
  const int64_t value = pinned.contains(name) ? pinned.at(name) : usual;
  if (value == usual || value == other) return value;
  throw InputError(fmt::format("{}: expected {} or {}, got {}", name, usual, other, value));
}

}  // namespace

std::string_view CastRequest::scaling() const {
  constexpr std::array kNames = {"token", "block", "channel", "row"};
  return kNames.at(static_cast<size_t>(cast.scaling));
}

std::string CastRequest::matrix() const { return fmt::format("{}x{}", cast.rows, cast.columns); }

std::string CastRequest::settings() const {
  std::string text;
  for (const auto& [name, value] : pinned) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", name, value);
  }
  return text;
}

std::string CastRequest::label() const {
  return fmt::format("per {}{}{}", scaling(), pinned.empty() ? "" : ":", settings());
}

int64_t CastRequest::traffic() const {
  return cast.rows * cast.columns * element_bytes(type) + cast.value_count() +
         cast.scale_count() * element_bytes(Element::kFp32);
}

CastRequest cast_request(Scaling scaling, int64_t rows, int64_t columns, const Constants& pinned) {
  const Cast cast = {
      .scaling = scaling,
      .rows = rows,
      .columns = columns,
      .granularity = pinned.contains("kGranularity") ? pinned.at("kGranularity") : kScaleBlock,
      .power_of_two = choice_of(pinned, "kPowerOfTwo", 0, 1) == 1};
  require_cast(cast);
  for (const std::string name : {"kIsFp16", "kHasScale"}) {
    if (!pinned.contains(name)) continue;
    throw InputError(name + " follows from the buffers that the library is given");
  }
  const bool is_fp32 = choice_of(pinned, "kInputBytes", 2, 4) == 4;
  KernelSource source = cast_source(scaling);
  source.constants = pinned;
  return {cast, is_fp32 ? Element::kFp32 : Element::kBf16, source, pinned};
}

std::vector<CastRequest> cast_requests(const Contender& contender, const Shape& shape) {
  const Constants& pinned = contender.source.constants;
  std::vector requests = {cast_request(Scaling::kToken, shape.m, shape.k, pinned),
                          cast_request(Scaling::kBlock, shape.n, shape.k, pinned),
                          cast_request(Scaling::kChannel, shape.m, shape.k, pinned)};
  if (!contender.has_own_kernel) return requests;

  const std::filesystem::path& file = contender.source.file;
  requests.push_back(cast_request(Scaling::kRow, shape.m, shape.k, pinned));
  CastRequest replaced = requests.front();
  for (const CastRequest& request : requests) {
    if (request.source.file.filename() == file.filename()) replaced = request;
  }
  replaced.source.file = std::filesystem::absolute(file);
  return {replaced};
}

}  // namespace stepgemm
