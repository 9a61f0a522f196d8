#include "library/tensor_rules.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <span>
#include <stdexcept>

#include "common/numerics/problem.h"
#include "library/overlap.h"

namespace stepgemm::library {
namespace {

// TMA's limit for a stride. No card has so much memory, and offsets below it cannot overflow.
constexpr double kMostBytes = 0x1p40;

const char* type_name(Type type) {
  constexpr std::array kNames = {"E4M3", "BF16", "FP32", "Int32", "FP16", "Int64"};
  const auto index = static_cast<size_t>(type);
  return index < kNames.size() ? kNames[index] : "no type at all";
}

std::string list(std::span<const int64_t> values) { return fmt::format("{}", values); }

bool is_empty(const Tensor& tensor) {
  return std::ranges::count(std::span(tensor.shape).first(tensor.rank), 0) != 0;
}

}  // namespace

void refuse(std::string_view name, std::string_view expected, std::string_view got) {
  throw std::invalid_argument(fmt::format("{}: expected {}, got {}", name, expected, got));
}

void require_type(std::string_view name, Type type, std::initializer_list<Type> allowed) {
  if (std::ranges::count(allowed, type) != 0) return;
  std::vector<const char*> names;
  std::ranges::transform(allowed, std::back_inserter(names), type_name);
  refuse(name, fmt::format("{}", fmt::join(names, " or ")), type_name(type));
}

Checked::Checked(const Call& call, Slot slot, std::initializer_list<Type> types,
                 std::string_view dimensions)
    : name_(call.name(slot)), tensor_(*call.tensors[slot]) {
  if (tensor_.rank != std::ssize(dimensions)) {
    const bool is_scales =
        slot == kAScales || slot == kBScales || slot == kDScales || slot == kSecondBScales;
    refuse(name_,
           is_scales ? fmt::format("a tensor of rank {}", dimensions.size())
                     : fmt::format("a tensor [{}]", fmt::join(dimensions, ", ")),
           tensor_.rank == 0 ? "none" : fmt::format("one of rank {}", tensor_.rank));
  }
  require_type(name_, tensor_.type, types);
  const auto shape = std::span(tensor_.shape).first(tensor_.rank);
  if (std::ranges::min(shape) < 0 || std::ranges::max(shape) > INT32_MAX) {
    refuse(name_, fmt::format("extents from 0 to {}", INT32_MAX), list(shape));
  }
  double last = 0;  // which may be too large for any integer
  for (int i = 1; i <= tensor_.rank; ++i) {
    if (extent(i) <= 1) continue;
    if (stride(i) < 0) refuse_strides("no negative stride");
    last += static_cast<double>(extent(i) - 1) * static_cast<double>(stride(i));
  }
  if (last * type_bytes(type()) >= kMostBytes) refuse_strides("less than 1 TiB");
}

int64_t Checked::extent(int from_end) const {
  return from_end > tensor_.rank ? 1 : tensor_.shape[tensor_.rank - from_end];
}

int64_t Checked::stride(int from_end) const { return tensor_.strides[tensor_.rank - from_end]; }

const Checked& Checked::require_shape(int64_t groups, int64_t rows, int64_t columns,
                                      std::string_view why) const {
  const std::array all = {groups, rows, columns};
  const auto expected = std::span(all).last(tensor_.rank);
  const auto shape = std::span(tensor_.shape).first(tensor_.rank);
  if (!std::ranges::equal(expected, shape)) {
    refuse(name_, fmt::format("the shape {} ({})", list(expected), why), list(shape));
  }
  return *this;
}

void Checked::refuse_strides(std::string_view expected, std::string_view advice) const {
  refuse(name_, expected,
         fmt::format("the shape {} with the strides {}{}{}",
                     list(std::span(tensor_.shape).first(tensor_.rank)),
                     list(std::span(tensor_.strides).first(tensor_.rank)),
                     advice.empty() ? "" : ": ", advice));
}

// Lines run `along` one dimension, and follow each other `across` the other.
Spacing Checked::spacing(int along, int across, int alignment, std::string_view expected) const {
  const int64_t multiple = alignment / type_bytes(type());
  const int64_t length = extent(along);
  const int64_t lines = extent(across);
  Spacing found = {.line = round_up(length, multiple)};
  if (is_empty(tensor_)) return found;

  if (lines > 1) {
    found.line = stride(across);
  } else if (groups() > 1 && stride(3) >= length) {
    found.line = stride(3);
  }
  found.group = groups() > 1 ? stride(3) : lines * found.line;
  found.stacked = found.group == lines * found.line;
  if ((length > 1 && stride(along) != 1) || found.line < length) {
    refuse_strides(expected, "use a copy in that layout");
  }
  if (found.line % multiple != 0 || found.group % multiple != 0) {
    refuse_strides(
        fmt::format("{}, whose other strides are multiples of {} bytes", expected, alignment),
        "use a copy that is padded to such strides");
  }
  return found;
}

Spacing Checked::row_major(int alignment) const {
  return spacing(1, 2, alignment, "a row-major layout");
}

Spacing Checked::column_major() const {
  return spacing(2, 1, kRowAlignment,
                 "the column-major layout of token scales, which transpose_scales makes");
}

bool Checked::is_transposed() const {
  return type_bytes(type()) == 2 && rows() > 1 && stride(2) == 1 &&
         (columns() == 1 || stride(1) != 1);
}

Spacing Checked::transposed() const { return spacing(2, 1, kRowAlignment, "a transposed layout"); }

Spacing Checked::packed() const {
  if (is_empty(tensor_)) return {};
  if ((columns() > 1 && stride(1) != 1) || (rows() > 1 && stride(2) != columns())) {
    refuse_strides("a row-major layout without gaps", "use a copy in that layout");
  }
  const int64_t group = groups() > 1 ? stride(3) : rows() * columns();
  return {.line = columns(), .group = group, .stacked = group == rows() * columns()};
}

void Checked::require_stacked(const Spacing& spacing) const {
  if (!spacing.stacked) refuse_strides("groups that follow each other without a gap");
}

size_t span_bytes(const Tensor& tensor) { return last_byte(footprint_of(tensor)) + 1; }

void require_sm_count(const Options& options) {
  if (options.sm_count < 0) refuse("sm_count", "0 or more", std::to_string(options.sm_count));
}

void require_workspace(const Call& call, int64_t bytes) {
  const Tensor& given = *call.tensors[kWorkspace];
  if (given.rank != 1 || (given.shape[0] > 1 && given.strides[0] != 1)) {
    refuse(call.name(kWorkspace), "a tensor of rank 1 without gaps", "another");
  }
  if (given.shape[0] < ceil_div(bytes, type_bytes(given.type))) {
    refuse(call.name(kWorkspace), fmt::format("{} bytes or more", bytes),
           std::to_string(given.shape[0] * type_bytes(given.type)));
  }
}

void require_address(const char* name, const void* address, int alignment) {
  if (address == nullptr) refuse(name, "an address", "a null pointer");
  if (const auto excess = reinterpret_cast<uintptr_t>(address) & (alignment - 1); excess != 0) {
    refuse(name, fmt::format("an address that is a multiple of {}", alignment),
           fmt::format("{} past one: move it to the start of an allocation", excess));
  }
}

std::optional<bool> is_host_readable(const void* address) {
  std::byte copy{};
  const iovec to = {&copy, 1};
  const iovec from = {const_cast<void*>(address), 1};
  if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1) return true;
  return errno == EFAULT ? std::optional(false) : std::nullopt;
}

}  // namespace stepgemm::library
