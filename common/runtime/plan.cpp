#include "common/runtime/plan.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "common/numerics/problem.h"

namespace stepgemm {
namespace {

// What a map points at until a launch moves it.
constexpr TensorMap kSomeMatrix;

// A field also lies on a multiple of its size.
int64_t field_bytes(const Field& field) {
  if (const auto* zeros = std::get_if<Zeros>(&field)) return zeros->bytes;
  if (std::holds_alternative<MapOf>(field)) return sizeof(TensorMap);
  return std::holds_alternative<int32_t>(field) ? sizeof(int32_t) : sizeof(int64_t);
}

}  // namespace

Binder::Binder(Planner& device, const Plan& plan)
    : device_(&device),
      grid_{plan.kernel,       plan.blocks, plan.cluster_blocks, plan.threads,
            plan.shared_bytes, {},          plan.dependent},
      constant_inputs_(plan.constant_inputs) {
  for (const Parameter& parameter : plan.parameters) {
    const int64_t alignment = field_bytes(std::ranges::max(parameter, {}, field_bytes));
    bytes_.resize(round_up(std::ssize(bytes_), alignment));
    const size_t begin = bytes_.size();
    for (const Field& field : parameter) append(field);
    bytes_.resize(round_up(std::ssize(bytes_), alignment));
    arguments_.push_back({begin, bytes_.size()});
  }
  if (bytes_.size() > Arguments::kMostBytes || arguments_.size() > Arguments::kMostArguments) {
    throw std::length_error("the plan has more arguments than a Binder has room for");
  }
}

void Binder::append(const Field& field) {
  const size_t offset = round_up(std::ssize(bytes_), field_bytes(field));
  bytes_.resize(offset + field_bytes(field));
  const auto write = [&](const auto& value) {
    std::memcpy(&bytes_[offset], &value, sizeof(value));
  };
  if (const auto* number = std::get_if<int32_t>(&field)) write(*number);
  if (const auto* number = std::get_if<int64_t>(&field)) write(*number);
  if (const auto* tensor = std::get_if<Slot>(&field)) blanks_.push_back({offset, *tensor, {}});
  if (const auto* map = std::get_if<MapOf>(&field)) {
    TensorMapSpec spec = map->spec;
    spec.data = &kSomeMatrix;
    write(device_->tensor_map(spec));
    blanks_.push_back({offset, map->tensor, spec});
  }
}

void Binder::fill(Arguments& arguments, const Addresses& addresses) const {
  std::memcpy(arguments.bytes.data(), bytes_.data(), bytes_.size());
  for (size_t i = 0; i < arguments_.size(); ++i) {
    arguments.pointers[i] = &arguments.bytes[arguments_[i].begin];
  }
  for (const auto& [offset, tensor, map] : blanks_) {
    void* const place = &arguments.bytes[offset];
    if (map) {
      device_->move_tensor_map(*static_cast<TensorMap*>(place), *map, addresses[tensor]);
    } else {
      *static_cast<const void**>(place) = addresses[tensor];
    }
  }
}

Launch Binder::launch(const Addresses& addresses) const {
  Arguments filled;
  fill(filled, addresses);
  Launch launch = grid_;
  for (const auto [begin, end] : arguments_) {
    launch.arguments.emplace_back(filled.bytes.data() + begin, filled.bytes.data() + end);
  }
  for (const Slot tensor : constant_inputs_) launch.constant_inputs.push_back(addresses[tensor]);
  return launch;
}

}  // namespace stepgemm
