// Google Benchmark decides how often each contender is timed, and in which order.
#pragma once

#include <functional>
#include <map>
#include <string>

namespace stepgemm {

constexpr double kMicrosecond = 1e-6;

// Takes one sample, in seconds.
using Sampler = std::function<double()>;

// Samples all of them, interleaved, and gives each name's median. Rethrows what a sampler throws.
std::map<std::string, double> median_seconds(const std::map<std::string, Sampler>& samplers);

}  // namespace stepgemm
