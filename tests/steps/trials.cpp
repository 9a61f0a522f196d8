#include "tests/steps/trials.h"

#include <exception>
#include <tuple>

#include "bench/check/verify.h"
#include "cli/device_choice.h"
#include "common/numerics/digest.h"
#include "common/numerics/parallel.h"

namespace stepgemm {
namespace {

struct Trial {
  const Step* step;
  const HardCase* hard_case;
  Outcome* outcome;
};

std::map<std::tuple<DeviceKind, Size, const Step*>, Outcomes> finished;

std::unique_ptr<Device> device_for(DeviceKind kind, const Trial& trial) {
  return open_device({.kind = kind, .sms = trial.hard_case->sms});
}

// Anything that goes wrong becomes the failure of this trial alone.
template <typename Work>
void attempt(const Trial& trial, const Work& work) {
  try {
    work();
  } catch (const std::exception& error) {
    trial.outcome->fault = error.what();
  }
}

// Fills the disk cache.
void compile(Device& device, const Trial& trial) {
  std::ignore = trial.hard_case->contender(*trial.step).plan(device, trial.hard_case->shape);
}

void run(Device& device, Size size, const Trial& trial) {
  const HardCase& hard_case = *trial.hard_case;
  const Operands operands = hard_case.operands(hard_case.shape, trial.step->recipe);
  DeviceGemm buffers(device, operands);
  trial.outcome->check = verify(device, hard_case.contender(*trial.step), operands, buffers);
  if (size == Size::kSmall) trial.outcome->digest = digest<uint16_t>(buffers.download_output());
}

}  // namespace

void run_trials(DeviceKind kind, Size size, std::span<const Step* const> steps) {
  std::vector<Trial> trials;
  // Neighbouring trials are of different steps, so that threads seldom compile the same kernel.
  for (const HardCase& hard_case : size == Size::kSmall ? small_cases() : large_cases()) {
    for (const Step* step : steps) {
      if (!hard_case.is_for(*step)) continue;
      const auto [entry, is_new] =
          finished[{kind, size, step}].try_emplace(hard_case.name, Outcome{hard_case.shape});
      if (is_new) trials.push_back({step, &hard_case, &entry->second});
    }
  }

  const auto run_one = [&](const Trial& trial) {
    attempt(trial, [&] { run(*device_for(kind, trial), size, trial); });
  };
  if (kind == DeviceKind::kEmulator) {
    parallel_for(std::ssize(trials), [&](int64_t index) { run_one(trials[index]); });
    return;
  }
  parallel_for(std::ssize(trials), [&](int64_t index) {
    attempt(trials[index], [&] { compile(*device_for(kind, trials[index]), trials[index]); });
  });
  // One at a time, so that the first trial to report a fault is the one that caused it.
  for (const Trial& trial : trials) run_one(trial);
}

const Outcomes& outcomes(DeviceKind kind, Size size, const Step& step) {
  run_trials(kind, size, std::array{&step});
  return finished.at({kind, size, &step});
}

}  // namespace stepgemm
