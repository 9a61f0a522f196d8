// Loads, stores, atomics and fences, and the instructions that convert addresses.
#include <cstring>

#include "common/emulator/async_copies.h"
#include "common/emulator/from_ptx/instructions/updates.h"
#include "common/emulator/from_ptx/kernel.h"
#include "common/emulator/ordering.h"
#include "common/emulator/shared_memory.h"

namespace emulator::from_ptx {
namespace {

constexpr size_t kMostElements = 8;

// The modifiers with which an access or a fence takes part in the memory model.
struct Semantics {
  Semantics(Decoder& in, Strength plain) : strength(plain) {
    const bool does_both = in.take("acq_rel") || in.take("sc");
    acquires = in.take("acquire") || does_both;
    releases = in.take("release") || does_both;
    is_named = in.take("relaxed") || acquires || releases;
    if (is_named) strength = Strength::kAtomic;
    if (in.take("volatile")) strength = Strength::kVolatile;
    if (in.take("cta") || in.take("cluster")) scope = Scope::kCluster;
    in.ignore({"weak", "mmio", "gpu", "sys", "gl"});
  }

  void before(Thread& thread) const {
    if (releases) release_fence(thread, scope);
  }
  void after(Thread& thread) const {
    if (acquires && scope == Scope::kGpu) acquire_fence(thread);
  }

  Strength strength;
  Scope scope = Scope::kGpu;
  bool acquires;
  bool releases;
  bool is_named;
};

size_t take_vector(Decoder& in) {
  return in.take<size_t>({{"v2", 2}, {"v4", 4}, {"v8", kMostElements}}).value_or(1);
}

Type take_memory_type(Decoder& in) {
  const Type type = in.take_type();
  if (type.kind == Type::kPredicate) throw NotModelled();
  // To move them, a pair of elements is one.
  return {type.kind == Type::kSigned ? Type::kSigned : Type::kUnsigned, type.bytes() * CHAR_BIT};
}

uint64_t read_bits(const std::byte* from, size_t bytes) {
  if (bytes == sizeof(uint32_t)) return *reinterpret_cast<const uint32_t*>(from);  // without a call
  uint64_t bits = 0;
  std::memcpy(&bits, from, bytes);
  return bits;
}

Action load(Decoder& in) {
  in.ignore_cache_hints();
  const Semantics semantics(in, Strength::kWeak);
  const Type type = take_memory_type(in);
  const size_t bytes = type.bytes();
  const std::vector<Slot> to = in.destinations(take_vector(in));
  return [=, from = in.address(in.take_space().value_or(Space::kGeneric))](Context& context) {
    Thread& thread = context.thread;
    const std::byte* const data = context.locate(from);
    context.access(from.space, data, to.size() * bytes, Use::kLoad, semantics.strength);
    // Only TMA can overtake a load.
    const bool is_followed = context.kernel.uses_tma() && thread.block->shared.is_near(data);
    for (size_t i = 0; i < to.size(); ++i) {
      context[to[i]] = {static_cast<uint64_t>(type.integer(read_bits(data + i * bytes, bytes))),
                        is_followed ? Register::kLoading : Register::kReady};
    }
    if (is_followed) thread.begin_load(data);
    semantics.after(thread);
  };
}

Action store_asynchronously(Decoder& in, Type type, const Address& to,
                            const std::vector<Slot>& from) {
  in.ignore({"mbarrier::complete_tx::bytes"});
  return [=, barrier = in.address(to.space)](Context& context) {
    std::array<std::byte, kMostElements * sizeof(uint64_t)> data = {};
    for (size_t i = 0; i < from.size(); ++i) {
      const uint64_t bits = context.get(from[i]);
      std::memcpy(&data[i * type.bytes()], &bits, type.bytes());
    }
    start_st_async(context.thread, context.locate(to),
                   std::span(data).first(from.size() * type.bytes()), context.locate(barrier));
  };
}

Action store(Decoder& in) {
  in.ignore_cache_hints();
  const Semantics semantics(in, Strength::kWeak);
  const Type type = take_memory_type(in);
  const Address to = in.address(in.take_space().value_or(Space::kGeneric));
  const std::vector<Slot> from = in.sources(type, take_vector(in));
  if (in.take("async")) return store_asynchronously(in, type, to, from);
  return [=, bytes = static_cast<size_t>(type.bytes())](Context& context) {
    std::array<uint64_t, kMostElements> values = {};
    for (size_t i = 0; i < from.size(); ++i) values[i] = context.get(from[i]);
    std::byte* const data = context.locate(to);
    semantics.before(context.thread);
    context.access(to.space, data, from.size() * bytes, Use::kStore, semantics.strength);
    for (size_t i = 0; i < from.size(); ++i) std::memcpy(data + i * bytes, &values[i], bytes);
    context.thread.settle_stores();
  };
}

// atom, and red, which has no result.
Action atomic(Decoder& in) {
  in.ignore_cache_hints();
  in.ignore({"noftz"});
  const Semantics semantics(in, Strength::kAtomic);
  const bool compares = in.take("cas");
  const Update update = {compares ? Update::kExchange : Update::take(in), in.take_type()};
  if (update.type.kind == Type::kPredicate) throw NotModelled();
  const size_t count = take_vector(in);
  const auto results =
      in.statement.opcode == "atom" ? in.destinations(count) : std::vector(count, Symbols::kSink);
  const Address address = in.address(in.take_space().value_or(Space::kGeneric));
  const Slot expected = compares ? in.source(update.type) : Symbols::kSink;
  return [=, values = in.sources(update.type, count)](Context& context) {
    const size_t bytes = update.type.bytes();
    std::byte* const data = context.locate(address);
    semantics.before(context.thread);
    context.access(address.space, data, count * bytes, Use::kUpdate, Strength::kAtomic);
    Update here = update;
    here.flushes = update.type == kF32 && !context.is_in(Space::kSharedCluster, data);
    for (size_t i = 0; i < count; ++i) {
      const uint64_t old = read_bits(data + i * bytes, bytes);
      const bool stays = compares && old != (context.get(expected) & low_bits(update.type.bits));
      const uint64_t fresh = stays ? old : here(old, context.get(values[i]));
      std::memcpy(data + i * bytes, &fresh, bytes);
      context.set(results[i], old);
    }
    context.thread.settle_stores();
    semantics.after(context.thread);
  };
}

Action create_policy(Decoder& in) {
  const Slot d = in.destination();
  do_nothing(in);
  return [d](Context& context) { context.set(d, 0); };
}

Action fence(Decoder& in) {
  if (in.take("proxy")) {
    if (!in.take("async") && !in.take("async::generic")) return do_nothing(in);
    const bool is_for_shared = in.take_space() != Space::kGlobal;
    do_nothing(in);
    return [=](Context& context) {
      if (is_for_shared) context.thread.fence_proxy_async();
    };
  }
  Semantics semantics(in, Strength::kWeak);
  if (in.take("mbarrier_init")) {
    return [](Context& context) { context.thread.fence(context.thread.init_fences); };
  }
  in.ignore({"sync_restrict::shared::cta", "sync_restrict::shared::cluster"});
  if (!semantics.is_named) semantics.acquires = semantics.releases = true;
  return [=](Context& context) {
    semantics.after(context.thread);
    semantics.before(context.thread);
  };
}

// For `op d, a, ...` on addresses.
template <typename Function>
Action on_address(Decoder& in, Function function) {
  const Slot d = in.destination();
  const std::array slots = {in.source(kU64),
                            in.operands_left() > 0 ? in.source(kU32) : Symbols::kTrue};
  return [=](Context& context) {
    context.set(d, function(context, context.get(slots[0]), context.get_int(slots[1])));
  };
}

Action convert_address(Decoder& in) {
  in.take_integer_type();
  const Space space = in.take_space().value_or(Space::kGeneric);
  return on_address(
      in, [=, is_generic = in.take("to")](const Context& context, uint64_t a, int /*rank*/) {
        return is_generic ? context.from_generic(space, a)
                          : reinterpret_cast<uintptr_t>(context.to_generic(space, a));
      });
}

Action is_in_space(Decoder& in) {
  const Space space = in.take_space().value_or(Space::kGeneric);
  return on_address(in, [=](const Context& context, uint64_t a, int /*rank*/) {
    return uint64_t{context.is_in(space, reinterpret_cast<const void*>(a))};
  });
}

// A rank outside the cluster is a fault only where the address is used.
Action map_address(Decoder& in) {
  in.take_integer_type();
  const bool is_generic = !in.take_space();
  return on_address(in, [=](const Context& context, uint64_t a, int rank) -> uint64_t {
    if (!is_generic) return (a & low_bits(kRankShift)) | static_cast<uint32_t>(rank) << kRankShift;
    if (rank < 0 || rank >= context.thread.cluster->grid.cluster_blocks) return 0;
    return reinterpret_cast<uintptr_t>(
        in_block(context.thread, reinterpret_cast<const void*>(a), rank));
  });
}

Action rank_of_address(Decoder& in) {
  in.take_integer_type();
  const Space space = in.take_space().value_or(Space::kGeneric);
  return on_address(in, [=](const Context& context, uint64_t a, int /*rank*/) {
    return block_holding(context.thread, context.to_generic(space, a)).rank;
  });
}

}  // namespace

Opcodes memory_opcodes() {
  return {{"ld", load},
          {"ldu", load},
          {"st", store},
          {"atom", atomic},
          {"red", atomic},
          {"fence", fence},
          {"membar", fence},
          {"cvta", convert_address},
          {"isspacep", is_in_space},
          {"mapa", map_address},
          {"getctarank", rank_of_address},
          {"createpolicy", create_policy},
          {"prefetch", do_nothing},
          {"prefetchu", do_nothing},
          {"applypriority", do_nothing},
          {"discard", do_nothing},
          {"pmevent", do_nothing}};
}

}  // namespace emulator::from_ptx
