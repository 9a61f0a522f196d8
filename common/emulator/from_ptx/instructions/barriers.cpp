// bar, barrier and mbarrier.
#include "common/emulator/from_ptx/decoder.h"
#include "common/emulator/mbarrier.h"
#include "common/emulator/ordering.h"
#include "common/emulator/warp_sync.h"

namespace emulator::from_ptx {
namespace {

Action cluster_barrier(Decoder& in) {
  in.ignore({"release", "acquire"});
  if (in.take("wait")) return [](Context& context) { wait_on_cluster_barrier(context.thread); };
  in.ignore({"arrive"});
  return [is_relaxed = in.take("relaxed")](Context& context) {
    arrive_on_cluster_barrier(context.thread, is_relaxed);
  };
}

Action barrier(Decoder& in) {
  in.ignore({"cta", "aligned"});
  if (in.take("cluster")) return cluster_barrier(in);
  if (in.take("warp") && in.take("sync")) {
    return [members = in.source(kU32)](Context& context) {
      as_warp<Stores::kPublished>(context.thread, nullptr, [] {}, context.get_u32(members));
    };
  }
  using Tally = int (*)(Votes);
  const bool reduces = in.take("red");
  const bool waits = reduces || in.require<bool>({{"sync", true}, {"arrive", false}});
  const Tally tally =
      in.take<Tally>({{"and", [](Votes votes) { return int{votes.yes == votes.threads}; }},
                      {"or", [](Votes votes) { return int{votes.yes > 0}; }}})
          .value_or([](Votes votes) { return votes.yes; });
  in.ignore({"popc", "u32", "pred"});
  const Slot d = reduces ? in.destination() : Symbols::kSink;
  const Slot id = in.source(kU32);
  const Slot threads =
      in.operands_left() > (reduces ? 1 : 0) ? in.source(kU32) : in.symbols.constant(0);
  const auto vote = reduces ? in.condition() : std::pair(Symbols::kTrue, false);
  return [=](Context& context) {
    // The lanes of a warp may meet at two spellings of it.
    context.thread.instruction = waits ? "bar.sync" : "bar.arrive";
    context.set(
        d, tally(named_barrier(context.thread, context.get_int(id), context.get_int(threads), waits,
                               context.holds(vote.first) != vote.second)));
  };
}

// The state that an arrival returns is the number of its phase.
Action arrive(Decoder& in, Space space, bool drops_out) {
  in.ignore({"noComplete"});
  const bool expects = in.take("expect_tx");
  const bool is_relaxed = in.take("relaxed");
  const Slot state = in.destination();
  const Address address = in.address(space);
  return [=, number = in.operands_left() > 0 ? in.source(kU32)
                                             : in.symbols.constant(1)](Context& context) {
    const int count = context.get_int(number);
    context.set(state, arrive_on_mbarrier(
                           context.thread, context.locate(address),
                           {expects ? count : 0, expects ? 1 : count, is_relaxed, drops_out}));
  };
}

// A thread that fails here may have other work to do. Only one that keeps asking is put to sleep,
// which lets a deadlock be told in full.
bool test_or_wait(Context& context, const void* barrier, int parity) {
  constexpr int kMostTries = 3;
  Thread& thread = context.thread;
  auto& [count, situation] = context.vain_tests;
  if (!test_mbarrier(thread, barrier, parity)) {
    const std::tuple now(barrier, thread.time, thread.strong_loads);
    const bool is_same = std::exchange(situation, now) == now;
    if (++count <= kMostTries) return false;
    if (!is_same) {
      poll(thread);
      return false;
    }
    wait_on_mbarrier(thread, barrier, parity);
  }
  count = 0;
  return true;
}

Action test(Decoder& in, Space space) {
  // The card takes only the lowest bit of a parity, and Triton gives -1 for 1.
  in.ignore({"relaxed", "parity"});
  const Slot d = in.destination();
  const Address address = in.address(space);
  const Slot phase = in.source(kU64);
  if (in.operands_left() > 0) in.source(kU32);  // how long to try
  return [=](Context& context) {
    context.set(d, uint64_t{test_or_wait(context, context.locate(address),
                                         static_cast<int>(context.get(phase) & 1))});
  };
}

Action mbarrier(Decoder& in) {
  in.ignore({"b64", "cta", "cluster", "release", "acquire"});
  const Space space = in.take_space().value_or(Space::kGeneric);
  if (in.take("arrive")) return arrive(in, space, false);
  if (in.take("arrive_drop")) return arrive(in, space, true);
  if (in.take("try_wait") || in.take("test_wait")) return test(in, space);
  if (in.take("inval")) {
    return [address = in.address(space)](Context& context) {
      invalidate_mbarrier(context.thread, context.locate(address));
    };
  }
  in.ignore({"relaxed"});
  const auto change = in.require<void (*)(Thread&, const void*, int)>(
      {{"init", init_mbarrier}, {"expect_tx", expect_on_mbarrier}});
  return [=, address = in.address(space), count = in.source(kU32)](Context& context) {
    change(context.thread, context.locate(address), context.get_int(count));
  };
}

}  // namespace

Opcodes barrier_opcodes() {
  return {{"bar", barrier}, {"barrier", barrier}, {"mbarrier", mbarrier}};
}

}  // namespace emulator::from_ptx
