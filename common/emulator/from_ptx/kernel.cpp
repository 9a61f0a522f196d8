#include "common/emulator/from_ptx/kernel.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/core/demangle.hpp>

#include "common/emulator/fault.h"
#include "common/emulator/from_ptx/context.h"
#include "common/emulator/from_ptx/module.h"
#include "common/errors.h"

namespace emulator::from_ptx {
namespace {

// For calls that may be recursive, beyond one frame of each function. A card gives 1 KiB.
constexpr uint64_t kStackBytes = 32 << 10;
// A descriptor has 18 bits for an address, so there is room for only so many gaps.
constexpr size_t kMostGaps = 24;

std::vector<const Routine*> reachable_from(const Module& module, const Routine& kernel) {
  std::vector<const Routine*> found = {&kernel};
  for (size_t next = 0; next < found.size(); ++next) {
    const Routine& caller = *found[next];
    for (const auto& [function, routine] : module.routines()) {
      const bool is_called = caller.callees.contains(function) ||
                             (caller.calls_through_pointer && !function->is_kernel);
      if (is_called && std::ranges::count(found, &routine) == 0) found.push_back(&routine);
    }
  }
  return found;
}

// "_ZZ6matmulPfE2As" is "As".
std::string short_name(std::string_view mangled) {
  const std::string name = boost::core::demangle(std::string(mangled).c_str());
  return name.substr(name.rfind(':') + 1);
}

}  // namespace

Kernel::Kernel(const Module& own_module, const Routine& routine)
    : module(own_module), routine_(routine) {
  const std::vector<const Routine*> routines = reachable_from(module, routine);
  std::set<const Variable*> shared;
  local_bytes_ = routines.size() > 1 ? kStackBytes : 0;
  for (const Routine* part : routines) {
    local_bytes_ += part->frame_bytes;
    shared.insert(part->shared_variables.begin(), part->shared_variables.end());
    uses_tma_ = uses_tma_ || std::ranges::any_of(part->code, [](const Instruction& instruction) {
                  return instruction.name.starts_with("cp.async.bulk");
                });
  }
  place_shared_variables(shared);
}

// The gaps keep each address as well aligned as it is on a card, and no better.
void Kernel::place_shared_variables(const std::set<const Variable*>& used) {
  const auto round_up = [](uint64_t value, uint64_t step) { return (value + step - 1) & -step; };
  std::vector<uint32_t>& gaps = shared_layout_.gaps;
  uint64_t end = 0;  // on a card
  uint64_t buffer_alignment = kChunkBytes;
  for (const Variable& variable : module.file().variables) {
    if (!used.contains(&variable)) continue;
    if (variable.bytes == 0) {
      buffer_alignment = std::max(buffer_alignment, variable.alignment);
      continue;
    }
    const uint64_t shift = gaps.size() * SharedLayout::kGapBytes;
    const uint64_t start = round_up(end + shift, variable.alignment);
    shared_offsets_[&variable] = start;
    end = start - shift + variable.bytes;
    if (end > kMaxSharedBytes)
      module.file().reject(variable.line, "shared memory has no room for this");
    if (gaps.size() < kMostGaps) gaps.push_back(round_up(end + shift, kChunkBytes));
  }
  const uint64_t shift = gaps.size() * SharedLayout::kGapBytes;
  const bool has_buffer = shared_offsets_.size() < used.size();
  shared_layout_.bytes = static_cast<int>(has_buffer ? round_up(end, buffer_alignment) : end);
  shared_layout_.buffer_offset = static_cast<int>(shared_layout_.bytes + shift);
  if (used.contains(&module.file().variables.front())) {
    shared_layout_.reserved_bytes = kReservedShared.bytes;
    shared_layout_.bytes -= static_cast<int>(kReservedShared.bytes);  // no limit counts those
  }
}

uint32_t Kernel::shared_offset(const Variable& variable) const {
  return variable.bytes == 0 ? shared_layout_.buffer_offset : shared_offsets_.at(&variable);
}

std::optional<std::string> Kernel::shared_name(uint32_t offset) const {
  const auto buffer = static_cast<uint32_t>(shared_layout_.buffer_offset);
  if (offset >= buffer) return fmt::format("byte {} of the dynamic shared memory", offset - buffer);
  const auto nearest = std::ranges::min_element(
      shared_offsets_, {}, [&](const auto& entry) { return offset - entry.second; });
  if (nearest == shared_offsets_.end() || nearest->second > offset) return std::nullopt;
  const Variable& variable = *nearest->first;
  const uint32_t byte = offset - nearest->second;
  const std::string name = short_name(variable.name);
  if (byte >= variable.bytes)
    return fmt::format("byte {} of {}, which has only {}", byte, name, variable.bytes);
  return byte == 0 ? name : fmt::format("byte {} of {}", byte, name);
}

std::optional<Extent> Kernel::extent(std::string_view directive) const {
  const auto& directives = routine_.function->directives;
  if (!directives.contains(directive)) return std::nullopt;
  Extent given;
  std::ranges::copy(directives.at(directive), given.sides.begin());
  return given;
}

LaunchBounds Kernel::launch_bounds() const {
  const auto count = [&](std::string_view directive) {
    const auto given = extent(directive);
    return given ? static_cast<int>(std::min<int64_t>(given->count(), INT16_MAX)) : 0;
  };
  return {std::max(count("maxntid"), count("reqntid")), count("minnctapersm"), count("maxnreg")};
}

Footprint Kernel::launch(Launch launch, const std::vector<GlobalBuffer>& buffers,
                         const Options& options) const {
  const auto require = [&](std::string_view directive, const Extent& given, std::string_view what) {
    const Extent required = extent(directive).value_or(given);
    if (required.sides == given.sides) return;
    fail(*this, rules::kLaunchLimit,
         fmt::format("The kernel needs {} {}, and the launch gives {}.",
                     fmt::join(required.sides, "x"), what, fmt::join(given.sides, "x")));
  };
  Extent& cluster = launch.geometry.cluster;
  if (cluster.count() == 1) cluster = extent("reqnctapercluster").value_or(cluster);
  require("reqnctapercluster", cluster, "blocks in a cluster");
  require("reqntid", launch.geometry.block, "threads in a block");
  return run_launch(*this, launch, buffers, options);
}

void Kernel::run(Thread& thread) const {
  on_current_thread(nullptr, [&](Thread& /*same*/) {
    thread.interpreter = std::make_shared<Context>(thread, *this);
    static_cast<Context*>(thread.interpreter.get())->call(routine_);
    thread.interpreter = nullptr;
  });
}

std::vector<int> Kernel::parameter_bytes() const {
  std::vector<int> sizes;
  for (const Variable* parameter : routine_.function->parameters)
    sizes.push_back(static_cast<int>(parameter->bytes));
  return sizes;
}

AddressRange Kernel::image() const { return module.constants(); }

std::string Kernel::location() const {
  const std::string line = source_lines(nullptr).back();
  return line.substr(0, line.find(": "));
}

// The compiler's own instructions and those of libraries have no line of the user's. The last one
// that has is then the best guess.
std::vector<std::string> Kernel::source_lines(Site site) const {
  const auto* instruction = static_cast<const Instruction*>(site);
  const Function& function = instruction == nullptr ? *routine_.function : *instruction->function;
  auto count = instruction == nullptr ? 0 : instruction->statement - function.statements.data() + 1;
  for (; count >= 0; --count) {
    auto lines = module.source_lines(count == 0 ? function.location
                                                : function.statements[count - 1].location);
    if (!lines.empty()) return lines;
  }
  return {
      module.file().quote(instruction == nullptr ? function.line : instruction->statement->line)};
}

void Kernel::refuse(Site site, std::string_view what) const {
  throw stepgemm::InputError(fmt::format("the emulator does not model {}:\n    {}", what,
                                         fmt::join(source_lines(site), "\n      from ")));
}

}  // namespace emulator::from_ptx
