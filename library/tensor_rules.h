// The rules for one tensor of a call. Each throws std::invalid_argument, which names the tensor,
// what was expected and what came.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "common/errors.h"
#include "library/call.h"

namespace stepgemm::library {

// TMA needs this of every address and stride, and so do the casts' loads and stores.
constexpr int kRowAlignment = 16;

constexpr int type_bytes(Type type) {
  if (type == Type::kInt64) return sizeof(int64_t);
  return type == Type::kE4m3 ? 1 : type == Type::kBf16 || type == Type::kFp16 ? 2 : 4;
}

[[noreturn]] void refuse(std::string_view name, std::string_view expected, std::string_view got);

void require_type(std::string_view name, Type type, std::initializer_list<Type> allowed);

// The rules of common/numerics/layout_rules.h throw InputError, as a failed compilation does too.
template <typename Check>
auto as_bad_argument(const Check& check) {
  try {
    return check();
  } catch (const InputError& error) {
    throw std::invalid_argument(error.what());
  }
}

// How matrices lie in memory, in elements. A line is a row, or a column of token scales.
struct Spacing {
  int64_t line = 0;
  int64_t group = 0;
  bool stacked = true;  // each group's first line follows the last of the group before it
};

// The stride of an extent of 1 means nothing, so no rule looks at it.
class Checked {
 public:
  // The tensor must be there, with one of these types, and with the dimensions that `dimensions`
  // names, a letter each: "GMK".
  Checked(const Call& call, Slot slot, std::initializer_list<Type> types,
          std::string_view dimensions);

  [[nodiscard]] Type type() const { return tensor_.type; }
  [[nodiscard]] int64_t groups() const { return extent(3); }
  [[nodiscard]] int64_t rows() const { return extent(2); }
  [[nodiscard]] int64_t columns() const { return extent(1); }

  // Of these three, the last as many as it has dimensions. `why` says where they come from.
  const Checked& require_shape(int64_t groups, int64_t rows, int64_t columns,
                               std::string_view why) const;

  // Rows without gaps inside them, which lie a multiple of `alignment` bytes apart.
  [[nodiscard]] Spacing row_major(int alignment = kRowAlignment) const;
  // The same of columns: token scales.
  [[nodiscard]] Spacing column_major() const;
  // Whether it is a 16-bit operand that lies by columns, and the spacing of such a one.
  [[nodiscard]] bool is_transposed() const;
  [[nodiscard]] Spacing transposed() const;
  // Row-major matrices without any gap inside them.
  [[nodiscard]] Spacing packed() const;
  // Throws unless the groups are stacked.
  void require_stacked(const Spacing& spacing) const;
  [[noreturn]] void refuse_strides(std::string_view expected, std::string_view advice = "") const;

 private:
  // Counted from the end, where 1 is the last dimension. One that it lacks has the extent 1.
  [[nodiscard]] int64_t extent(int from_end) const;
  [[nodiscard]] int64_t stride(int from_end) const;
  [[nodiscard]] Spacing spacing(int along, int across, int alignment,
                                std::string_view expected) const;

  const char* name_;
  const Tensor& tensor_;
};

// The bytes from a tensor's first element to the end of its last.
size_t span_bytes(const Tensor& tensor);

void require_sm_count(const Options& options);

void require_workspace(const Call& call, int64_t bytes);

// `alignment` is a power of two.
void require_address(const char* name, const void* address, int alignment);

// A card's memory has addresses in the process too, but reading one would end it. Empty where the
// system forbids the question.
std::optional<bool> is_host_readable(const void* address);

}  // namespace stepgemm::library
