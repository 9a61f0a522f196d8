#include "common/emulator/from_ptx/type.h"

#include <map>
#include <string>

namespace emulator::from_ptx {

std::optional<Type> type_named(std::string_view name) {
  static const auto kTypes = [] {
    std::map<std::string, Type, std::less<>> types = {{"pred", kPred},
                                                      {"e4m3", {Type::kFloat, 8, 1, kE4m3}},
                                                      {"e5m2", {Type::kFloat, 8, 1, kE5m2}},
                                                      {"f16", {Type::kFloat, 16, 1, kFloat16}},
                                                      {"bf16", {Type::kFloat, 16, 1, kBfloat16}},
                                                      {"tf32", {Type::kFloat, 32, 1, kTfloat32}},
                                                      {"f32", kF32},
                                                      {"f64", {Type::kFloat, 64}}};
    for (const int bits : {8, 16, 32, 64}) {
      const std::string size = std::to_string(bits);
      types["b" + size] = types["u" + size] = {Type::kUnsigned, bits};
      types["s" + size] = {Type::kSigned, bits};
    }
    for (const std::string single : {"e4m3", "e5m2", "f16", "bf16", "u16", "s16"}) {
      (types[single + "x2"] = types[single]).elements = 2;
    }
    return types;
  }();
  const auto found = kTypes.find(name);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace emulator::from_ptx
