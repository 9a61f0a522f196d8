// Vector clocks, which tell whether one event is certain to happen before another.
//
// An agent is whatever acts on its own: a thread, the copies that complete on one mbarrier, a
// warpgroup's wgmmas, a thread's TMA stores. Each counts its own time, and a clock holds for every
// agent the latest time that its owner has synchronized with. Each cluster numbers its own agents.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace emulator {

using Agent = uint16_t;
using Time = uint32_t;

// A thread is two agents, since a relaxed barrier tells how far it has run but hides its stores.
constexpr Agent progress_of(int thread) { return static_cast<Agent>(2 * thread); }
constexpr Agent stores_of(int thread) { return static_cast<Agent>(2 * thread + 1); }

class Clock;
// The lanes of a warp mostly know the same, and then share one clock.
using SharedClock = std::shared_ptr<const Clock>;

// A clock for each cluster of which anything is known. Copies share their memory.
class News {
 public:
  News() = default;
  News(int64_t cluster, SharedClock clock)
      : entries_(std::make_shared<const Entries>(1, std::pair(cluster, std::move(clock)))) {}

  [[nodiscard]] SharedClock of(int64_t cluster) const;
  void join(const News& other) {
    if (other.entries_ && other.entries_ != entries_) merge(other);
  }
  // Equal news may still differ in this sense.
  bool operator==(const News&) const = default;

 private:
  using Entries = std::vector<std::pair<int64_t, SharedClock>>;  // in the order of the clusters

  void merge(const News& other);

  std::shared_ptr<const Entries> entries_;
};

class Clock {
 public:
  [[nodiscard]] Time operator[](Agent agent) const {
    return agent < times_.size() ? times_[agent] : 0;
  }
  [[nodiscard]] bool is_empty() const { return times_.empty(); }
  // Whether it knows all that `other` does of their own cluster.
  [[nodiscard]] bool covers(const Clock& other) const;

  void set(Agent agent, Time time) {
    if (agent >= times_.size()) times_.resize(agent + 1);
    times_[agent] = time;
  }

  void join(const Clock& other) {
    if (other.times_.size() > times_.size()) times_.resize(other.times_.size());
    std::transform(other.times_.begin(), other.times_.end(), times_.begin(), times_.begin(),
                   [](Time a, Time b) { return std::max(a, b); });
    join_news(other);
  }

  // In these two, the first agents are those of `threads` threads.
  void join_without_stores(const Clock& other, int threads) {
    if (other.times_.size() > times_.size()) times_.resize(other.times_.size());
    const int end_of_threads = progress_of(threads);
    const int agents = static_cast<int>(other.times_.size());
    for (int agent = 0; agent < agents; ++agent) {
      const bool is_hidden = agent < end_of_threads && agent % 2 == stores_of(0);
      times_[agent] = std::max(times_[agent], other.times_[agent] * Time{!is_hidden});
    }
    join_news(other);
  }
  // Forgets the stores that `limit` does not know.
  void limit_stores(const Clock& limit, int threads);

  // What flags in global memory have told of other clusters, and the part of it that an acquiring
  // fence has followed.
  News seen;
  News acquired;

 private:
  void join_news(const Clock& other) {
    seen.join(other.seen);
    acquired.join(other.acquired);
  }

  std::vector<Time> times_;
};

}  // namespace emulator
