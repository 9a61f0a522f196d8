#include "common/emulator/from_ptx/module.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "common/emulator/from_ptx/decoder.h"
#include "common/emulator/from_ptx/parser.h"
#include "common/errors.h"

namespace emulator::from_ptx {

Module::Module(std::string text, std::string name, std::vector<std::string> library_folders)
    : file_(parse(std::move(text), std::move(name))), library_folders_(std::move(library_folders)) {
  place_variables();
  for (const Variable& variable : file_->variables) initialize(variable);
  for (const auto& [function_name, function] : file_->functions) {
    if (function.has_body) routines_[&function] = decode(*this, function);
  }
  for (const auto& [function, routine] : routines_) {
    if (function->is_kernel) kernels_.try_emplace(function->name, *this, routine);
  }
}

void Module::place_variables() {
  uint64_t end = 0;
  for (const Variable& variable : file_->variables) {
    if (variable.space == Space::kConst) {
      constant_offsets_[&variable] = (end + variable.alignment - 1) & -variable.alignment;
      end = constant_offsets_[&variable] + variable.bytes;
      if (end > kConstantBytes)
        file_->reject(variable.line, "constant memory has no room for this");
    }
    try {
      if (variable.space == Space::kGlobal) globals_.try_emplace(&variable, variable.bytes);
    } catch (const std::bad_alloc&) {
      file_->reject(variable.line, "the host's memory has no room for this");
    }
  }
  constants_.emplace(end);
}

void Module::initialize(const Variable& variable) {
  if (variable.initializer.empty()) return;
  if (variable.space != Space::kGlobal && variable.space != Space::kConst) {
    file_->reject(variable.line, "only global and constant memory have initial values");
  }
  const auto& variables = file_->scopes.front().variables;
  auto* next = reinterpret_cast<std::byte*>(address_of(variable, true));
  for (const Operand& value : variable.initializer) {
    std::optional<uint64_t> bits = pointer_to(value.name);
    if (value.kind == Operand::Kind::kInteger || value.kind == Operand::Kind::kFloat) {
      bits = bits_as(value, variable.type);
    } else if (const auto found = variables.find(value.name);
               found != variables.end() &&
               (globals_.contains(found->second) || constant_offsets_.contains(found->second))) {
      bits = address_of(*found->second, value.is_generic) + value.bits;
    }
    if (!bits) file_->reject(variable.line, "an initial value is neither a number nor an address");
    std::memcpy(next, &*bits, variable.type.bytes());
    next += variable.type.bytes();
  }
}

std::vector<std::string> Module::kernel_names() const {
  std::vector<std::string> names;
  for (const auto& [name, kernel] : kernels_) names.emplace_back(name);
  return names;
}

const Kernel& Module::kernel(std::string_view name) const {
  if (kernels_.contains(name)) return kernels_.at(name);
  throw stepgemm::InputError(
      fmt::format("{} has no kernel {}. Its kernels are {}", file_->name, name, kernel_names()));
}

uint64_t Module::address_of(const Variable& variable, bool is_generic) const {
  if (variable.space == Space::kGlobal)
    return reinterpret_cast<uintptr_t>(globals_.at(&variable).data());
  return constant_offsets_.at(&variable) + (is_generic ? constants().begin : 0);
}

std::optional<AddressRange> Module::variable(std::string_view name) const {
  const auto& variables = file_->scopes.front().variables;
  const auto found = variables.find(name);
  if (found == variables.end() || found->second->space == Space::kShared) return std::nullopt;
  return AddressRange{address_of(*found->second, true), found->second->bytes};
}

std::vector<GlobalBuffer> Module::global_variables() const {
  std::vector<GlobalBuffer> buffers;
  for (const Variable& variable : file_->variables) {
    if (variable.space == Space::kGlobal)
      buffers.push_back({{address_of(variable, true), variable.bytes}});
  }
  return buffers;
}

AddressRange Module::constants() const {
  return {reinterpret_cast<uintptr_t>(constants_->data()), constants_->size()};
}

std::optional<uint64_t> Module::pointer_to(std::string_view function) const {
  if (!file_->functions.contains(function)) return std::nullopt;
  return reinterpret_cast<uintptr_t>(&file_->functions.at(function));
}

const Routine* Module::routine_at(uint64_t pointer) const {
  const auto found = routines_.find(reinterpret_cast<const Function*>(pointer));
  return found == routines_.end() || found->first->is_kernel ? nullptr : &found->second;
}

std::vector<std::string> Module::source_lines(const Location* location) const {
  std::vector<std::string> lines;
  for (; location != nullptr; location = location->inlined_at) {
    const auto source = file_->sources.find(location->file);
    if (location->line <= 0 || source == file_->sources.end()) continue;
    if (is_inside(source->second, library_folders_)) continue;
    std::string line = source_line(source->second, static_cast<int>(location->line));
    if (lines.empty() || lines.back() != line) lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace emulator::from_ptx
