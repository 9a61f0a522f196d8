// Vector clocks, which tell whether one event is certain to happen before another.
//
// An agent is whatever acts on its own: a thread, the copies that complete on one mbarrier, a
// warpgroup's wgmmas, a thread's TMA stores. Each counts its own time, and a clock holds for every
// agent the latest time that its owner has synchronized with.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

namespace emulator {

using Agent = uint16_t;
using Time = uint32_t;

// A thread is two agents, since a relaxed barrier tells how far it has run but hides its stores.
constexpr Agent progress_of(int thread) { return static_cast<Agent>(2 * thread); }
constexpr Agent stores_of(int thread) { return static_cast<Agent>(2 * thread + 1); }

class Clock {
 public:
  [[nodiscard]] Time operator[](Agent agent) const {
    return agent < times_.size() ? times_[agent] : 0;
  }

  void set(Agent agent, Time time) {
    if (agent >= times_.size()) times_.resize(agent + 1);
    times_[agent] = time;
  }

  void join(const Clock& other) {
    if (other.times_.size() > times_.size()) times_.resize(other.times_.size());
    std::transform(other.times_.begin(), other.times_.end(), times_.begin(), times_.begin(),
                   [](Time a, Time b) { return std::max(a, b); });
  }

  // The first agents are those of `threads` threads.
  void join_without_stores(const Clock& other, int threads) {
    if (other.times_.size() > times_.size()) times_.resize(other.times_.size());
    const int end_of_threads = progress_of(threads);
    const int agents = static_cast<int>(other.times_.size());
    for (int agent = 0; agent < agents; ++agent) {
      const bool is_hidden = agent < end_of_threads && agent % 2 == stores_of(0);
      times_[agent] = std::max(times_[agent], other.times_[agent] * Time{!is_hidden});
    }
  }

 private:
  std::vector<Time> times_;
};

// The lanes of a warp mostly know the same, and then share one clock.
using SharedClock = std::shared_ptr<const Clock>;

}  // namespace emulator
