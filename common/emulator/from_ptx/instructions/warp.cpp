// What the lanes of a warp exchange.
#include "common/emulator/from_ptx/instructions/updates.h"
#include "common/emulator/warp_sync.h"

namespace emulator::from_ptx {
namespace {

Action shuffle_lanes(Decoder& in) {
  enum Mode : uint8_t { kUp, kDown, kButterfly, kIndex };
  in.ignore({"sync", "b32"});
  const Mode mode =
      in.require<Mode>({{"up", kUp}, {"down", kDown}, {"bfly", kButterfly}, {"idx", kIndex}});
  const auto results = in.two_destinations();
  return [=, a = in.source(kU32), b = in.source(kU32), c = in.source(kU32),
          members = in.source(kU32)](Context& context) {
    constexpr int kLaneMask = kWarpLanes - 1;
    const int lane = context.thread.lane();
    const int operand = context.get_int(b) & kLaneMask;
    const int segment_mask = context.get_int(c) >> CHAR_BIT & kLaneMask;
    const int first = lane & segment_mask;
    const int limit = first | (context.get_int(c) & kLaneMask & ~segment_mask);
    const int source = std::array{lane - operand, lane + operand, lane ^ operand,
                                  first | (operand & ~segment_mask)}[mode];
    const bool is_in_range = mode == kUp ? source >= limit : source <= limit;
    context.set(results.first, shuffle(context.thread, context.get_u32(members), context.get(a),
                                       is_in_range ? source : lane));
    context.set(results.second, uint64_t{is_in_range});
  };
}

// The lanes that gave this value.
uint32_t lanes_with(uint64_t value, const LaneValues& values, uint32_t present) {
  uint32_t lanes = 0;
  for_each_bit(present, [&](int lane) { lanes |= uint32_t{values[lane] == value} << lane; });
  return lanes;
}

Action vote(Decoder& in) {
  using Verdict = uint32_t (*)(uint32_t yes, uint32_t present);
  in.ignore({"sync", "pred", "b32"});
  const auto verdict = in.require<Verdict>(
      {{"all", [](uint32_t yes, uint32_t present) { return uint32_t{yes == present}; }},
       {"any", [](uint32_t yes, uint32_t /*present*/) { return uint32_t{yes != 0}; }},
       {"uni", [](uint32_t yes, uint32_t present) { return uint32_t{yes == 0 || yes == present}; }},
       {"ballot", [](uint32_t yes, uint32_t /*present*/) { return yes; }}});
  const Slot d = in.destination();
  return [=, a = in.condition(), members = in.source(kU32)](Context& context) {
    context.set(d, exchange(context.thread, context.get_u32(members),
                            uint64_t{context.holds(a.first) != a.second},
                            [=](const LaneValues& values, uint32_t present) {
                              return verdict(lanes_with(1, values, present), present);
                            }));
  };
}

Action match(Decoder& in) {
  in.ignore({"sync"});
  const bool needs_all = in.require<bool>({{"all", true}, {"any", false}});
  const Type type = in.take_integer_type();
  const auto results = in.two_destinations();
  return [=, a = in.source(type), members = in.source(kU32)](Context& context) {
    const uint64_t own = context.get(a) & low_bits(type.bits);
    const uint64_t lanes = exchange(context.thread, context.get_u32(members), own,
                                    [=](const LaneValues& values, uint32_t present) {
                                      const uint32_t same = lanes_with(own, values, present);
                                      return needs_all && same != present ? 0 : same;
                                    });
    context.set(results.first, lanes);
    context.set(results.second, uint64_t{lanes != 0});
  };
}

Action reduce(Decoder& in) {
  in.ignore({"sync"});
  const Update update = {Update::take(in), in.take_integer_type()};
  const Slot d = in.destination();
  return [=, a = in.source(update.type), members = in.source(kU32)](Context& context) {
    context.set(d, exchange(context.thread, context.get_u32(members), context.get(a),
                            [&](const LaneValues& values, uint32_t present) {
                              uint64_t total = values[std::countr_zero(present)];
                              for_each_bit(present & (present - 1),
                                           [&](int lane) { total = update(total, values[lane]); });
                              return total;
                            }));
  };
}

Action elect(Decoder& in) {
  in.ignore({"sync"});
  const auto results = in.two_destinations();
  return [=, members = in.source(kU32)](Context& context) {
    const uint64_t leader = exchange(
        context.thread, context.get_u32(members), 0,
        [](const LaneValues& /*values*/, uint32_t present) { return std::countr_zero(present); });
    context.set(results.first, leader);
    context.set(results.second, uint64_t{static_cast<int>(leader) == context.thread.lane()});
  };
}

// All lanes that can get here do so together.
Action active_mask(Decoder& in) {
  in.ignore({"b32"});
  return [d = in.destination()](Context& context) {
    context.thread.sleep(State::kInStep);
    context.set(d, context.thread.members);
  };
}

Action trade_registers(Decoder& in) {
  in.ignore({"sync", "aligned", "u32"});
  return [raises = in.require<bool>({{"inc", true}, {"dec", false}}), count = in.constant()](
             Context& context) { set_max_registers(context.thread, count, raises); };
}

}  // namespace

Opcodes warp_opcodes() {
  return {{"shfl", shuffle_lanes},
          {"vote", vote},
          {"match", match},
          {"redux", reduce},
          {"elect", elect},
          {"activemask", active_mask},
          {"setmaxnreg", trade_registers}};
}

}  // namespace emulator::from_ptx
