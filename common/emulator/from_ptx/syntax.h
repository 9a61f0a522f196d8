// A PTX file as it is written. All names are views of its text.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/emulator/from_ptx/type.h"

namespace emulator::from_ptx {

enum class Space : uint8_t { kGeneric, kGlobal, kShared, kSharedCluster, kLocal, kConst, kParam };

struct Operand {
  enum class Kind : uint8_t {
    kName,  // plus the offset in `bits`
    kInteger,
    kFloat,    // the bits of an FP64 or an FP32
    kList,     // {a, b}, or (a, b) in a call
    kPair,     // a|b
    kAddress,  // [a], or [a, {x, y}]
  };

  Kind kind = Kind::kInteger;
  std::string_view name = {};
  uint64_t bits = 0;
  bool is_negated = false;  // !p
  bool is_generic = false;  // generic(a)
  bool is_fp32 = false;     // 0f3F800000
  std::vector<Operand> parts = {};
};

// A line of the source that the PTX was made from.
struct Location {
  int64_t file = 0;
  int64_t line = 0;
  const Location* inlined_at = nullptr;
};

struct Variable {
  Space space = Space::kGlobal;
  std::string_view name;
  Type type = {};
  uint64_t alignment = 1;
  uint64_t bytes = 0;  // 0 for the shared memory that the launch asks for
  std::vector<Operand> initializer = {};
  int line = 0;
};

// What the card keeps for itself before a block's shared memory. Cooperative groups of more than a
// warp work there. It is each file's first variable.
inline const Variable kReservedShared = {
    .space = Space::kShared, .name = "%reserved_smem_offset_1", .type = kU32, .bytes = 1024};

// What is declared between two braces.
struct Braces {
  struct Registers {
    Type type;
    uint64_t count;  // of %r<count>, or 0 for a single one
  };

  const Braces* outer = nullptr;
  std::map<std::string_view, Registers> registers = {};
  std::map<std::string_view, Registers> register_ranges = {};  // `a<2>` may stand beside `a`
  std::map<std::string_view, const Variable*> variables = {};
  std::map<std::string_view, size_t> labels = {};  // the statements that they stand before
  std::map<std::string_view, std::vector<Operand>> branch_targets = {};
};

struct Statement {
  std::optional<Operand> guard;
  std::string_view opcode;
  std::vector<std::string_view> modifiers;
  std::vector<Operand> operands;
  const Braces* scope = nullptr;
  const Location* location = nullptr;
  int line = 0;  // in the PTX
  bool has_label = false;
};

struct Function {
  std::string_view name;
  bool is_kernel = false;
  bool has_body = false;
  std::vector<const Variable*> results = {};
  std::vector<const Variable*> parameters = {};
  std::map<std::string_view, std::vector<int64_t>> directives = {};  // such as maxntid
  std::vector<Statement> statements = {};
  const Location* location = nullptr;
  int line = 0;
};

struct File {
  File() = default;
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  // Throws InputError, with the line and its text.
  [[noreturn]] void reject(int line, std::string_view why) const;
  [[nodiscard]] std::string quote(int line) const;

  std::string name;
  std::string text;
  std::map<int64_t, std::string> sources;
  std::map<std::string_view, Function> functions;
  std::deque<Variable> variables;
  std::deque<Braces> scopes;  // the first is the file's own
  std::deque<Location> locations;
};

}  // namespace emulator::from_ptx
