// The options that several commands share.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "bench/contender.h"
#include "cli/command_line.h"
#include "cli/device_choice.h"
#include "common/files/shapes.h"

namespace stepgemm {

// What is checked when no shape is given: ragged on every side, and quick on the emulator.
constexpr Shape kSmallShape = {.m = 250, .n = 392, .k = 656};
constexpr Shape kTimedShape = {.m = 4096, .n = 4096, .k = 4096};
constexpr std::string_view kSmallLayer = "70x256x384:2of5";
constexpr int kMaxSms = 1024;
constexpr const char* kStepHelp = "7, 07, promotion or 07_promotion";

template <typename Target>
void add_shape(CommandLine& line, Target& shape, const std::string& help) {
  line.value("--shape", "MxNxK", help,
             [&shape](const std::string& text) { shape = parse_shape(text); });
}

// The shape that a step gets if none is given. A layer has its own, and keeps its experts unless
// `groups` names others.
Shape usual_shape(const Step& step, bool is_timed, const GroupOptions& groups = {});

void add_seed(CommandLine& line, uint64_t& seed);
void add_groups(CommandLine& line, GroupOptions& groups);
void add_device_options(CommandLine& line, DeviceChoice& choice);
void add_kernel_options(CommandLine& line, KernelChoice& choice);

// The options of a command that takes many shapes.
struct ShapeList {
  std::vector<std::string> texts;
  std::filesystem::path file;
  GroupOptions groups;

  void add_options(CommandLine& line, const std::string& help);
  [[nodiscard]] std::vector<Shape> read() const;
};

}  // namespace stepgemm
