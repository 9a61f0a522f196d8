#include "common/emulator/clock.h"

namespace emulator {
namespace {

SharedClock later_of(const SharedClock& a, const SharedClock& b) {
  if (a == b || b->covers(*a)) return b;
  if (a->covers(*b)) return a;
  Clock both = *a;
  both.join(*b);
  return std::make_shared<const Clock>(std::move(both));
}

}  // namespace

SharedClock News::of(int64_t cluster) const {
  if (!entries_) return nullptr;
  const auto found = std::ranges::lower_bound(*entries_, cluster, {}, &Entries::value_type::first);
  return found != entries_->end() && found->first == cluster ? found->second : nullptr;
}

void News::merge(const News& other) {
  if (!entries_) {
    *this = other;
    return;
  }
  Entries all;
  auto own = entries_->begin();
  for (const auto& [cluster, clock] : *other.entries_) {
    while (own != entries_->end() && own->first < cluster) all.push_back(*own++);
    const bool is_in_both = own != entries_->end() && own->first == cluster;
    all.emplace_back(cluster, is_in_both ? later_of(own++->second, clock) : clock);
  }
  all.insert(all.end(), own, entries_->end());
  // Sharing makes the next join free.
  if (all == *other.entries_) {
    *this = other;
  } else if (all != *entries_) {
    entries_ = std::make_shared<const Entries>(std::move(all));
  }
}

bool Clock::covers(const Clock& other) const {
  for (size_t agent = 0; agent < other.times_.size(); ++agent) {
    if ((*this)[static_cast<Agent>(agent)] < other.times_[agent]) return false;
  }
  return true;
}

void Clock::limit_stores(const Clock& limit, int threads) {
  for (int thread = 0; thread < threads && stores_of(thread) < times_.size(); ++thread) {
    Time& time = times_[stores_of(thread)];
    time = std::min(time, limit[stores_of(thread)]);
  }
}

}  // namespace emulator
