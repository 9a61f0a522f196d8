// cp.async, the bulk copies of TMA, and the instructions that edit a tensor map.
#include <cstring>

#include "common/emulator/async_copies.h"
#include "common/emulator/fault.h"
#include "common/emulator/from_ptx/instructions/updates.h"
#include "common/emulator/from_ptx/kernel.h"
#include "common/emulator/shared_memory.h"
#include "common/emulator/tma.h"
#include "common/emulator/warp_sync.h"

namespace emulator::from_ptx {
namespace {

constexpr size_t kMapBytes = sizeof(stepgemm::TensorMap);

Action copy_by_thread(Decoder& in) {
  if (in.take("commit_group")) return [](Context& context) { commit_cp_asyncs(context.thread); };
  if (in.take("wait_group")) {
    return [pending = std::max(in.constant(), 0)](Context& context) {
      wait_for_cp_asyncs(context.thread, pending);
    };
  }
  if (in.take("wait_all")) {
    return [](Context& context) {
      commit_cp_asyncs(context.thread);
      wait_for_cp_asyncs(context.thread, 0);
    };
  }
  const Space space = in.take_space().value_or(Space::kGeneric);
  if (in.take("mbarrier")) {
    in.ignore({"arrive", "b64"});
    return [counts = in.take("noinc"), barrier = in.address(space)](Context& context) {
      tie_cp_asyncs(context.thread, context.locate(barrier), counts);
    };
  }
  in.ignore({"global"});
  const Address to = in.address(space);
  const Address from = in.address(Space::kGlobal);
  const auto bytes = static_cast<uint32_t>(in.constant());
  if (bytes != 4 && bytes != 8 && bytes != kChunkBytes)
    in.reject("cp.async copies 4, 8 or 16 bytes");
  const bool has_switch = in.is_at_predicate();
  return [=, limit = in.operands_left() > 0 ? in.source(kU32)
                                            : in.symbols.constant(bytes)](Context& context) {
    const uint32_t read_bytes = !has_switch            ? context.get_u32(limit)
                                : context.holds(limit) ? 0
                                                       : bytes;
    start_cp_async(context.thread, context.locate(to), context.locate(from), bytes, read_bytes);
    context.thread.settle_stores();
  };
}

// [map, {x, y, ...}], or [address] and later a size.
class GlobalSide {
 public:
  GlobalSide(Decoder& in, bool is_tensor) {
    const Operand& brackets = in.operand(Operand::Kind::kAddress);
    address_ = in.address(brackets, Space::kGeneric);
    if (!is_tensor) return;
    const std::vector<Operand>& coordinates = brackets.parts.back().parts;
    if (coordinates.empty() || coordinates.size() > Tensor::kMostDimensions)
      in.reject("a box has 1 to 5 coordinates");
    for (const Operand& part : coordinates)
      start_.push_back(in.symbols.source(in.statement, part, kS32));
  }

  void take_size(Decoder& in) {
    if (start_.empty()) bytes_ = in.source(kU32);
  }

  Transfer transfer(Context& context, const void* tile, Direction direction) const {
    context.thread.maybe_yield();
    if (start_.empty())
      return plain_transfer(context.thread, context.locate(address_), tile,
                            context.get_u32(bytes_));
    BoxOperands box = {context.locate(address_), {}, static_cast<int>(start_.size())};
    std::ranges::transform(start_, box.start.begin(),
                           [&](Slot slot) { return context.get_int(slot); });
    return box_transfer(context.thread, box, tile, direction);
  }

 private:
  Address address_ = {};
  std::vector<Slot> start_;
  Slot bytes_ = Symbols::kSink;
};

Action load_in_bulk(Decoder& in, Space space, bool is_tensor) {
  const Address to = in.address(space);
  GlobalSide from(in, is_tensor);
  from.take_size(in);
  const Address barrier = in.address(space);
  const bool multicasts = in.take("multicast::cluster");
  return [=, mask = multicasts ? in.source(kU32) : Symbols::kSink](Context& context) {
    const void* const tile = context.locate(to);
    const unsigned ranks = multicasts ? context.get_u32(mask) & UINT16_MAX
                                      : 1U << block_holding(context.thread, tile).rank;
    start_tma_load(context.thread, from.transfer(context, tile, Direction::kLoad),
                   context.locate(barrier), ranks);
  };
}

Type type_of(TensorElement element) {
  constexpr std::array kNames = {"u8",  "u16", "u32",  "s32", "u64", "s64", "f16",
                                 "f32", "f64", "bf16", "f32", "f32", "f32"};
  return type_named(kNames.at(static_cast<size_t>(element))).value_or(kU32);
}

Reduction reduction(Update update) {
  return [=, size = static_cast<size_t>(update.type.bytes())](
             std::byte* global, const std::byte* shared, size_t bytes) {
    for (size_t at = 0; at + size <= bytes; at += size) {
      std::array<uint64_t, 2> bits = {};
      std::memcpy(&bits[0], global + at, size);
      std::memcpy(&bits[1], shared + at, size);
      bits[0] = update(bits[0], bits[1]);
      std::memcpy(global + at, bits.data(), size);
    }
  };
}

Action store_in_bulk(Decoder& in, bool is_tensor) {
  in.ignore({"bulk_group", "noftz"});
  const auto operation = in.take("reduce") ? std::optional(Update::take(in)) : std::nullopt;
  const Type type = operation && !is_tensor ? in.take_type() : kU32;
  if (type.kind == Type::kPredicate) throw NotModelled();
  GlobalSide to(in, is_tensor);
  const Address from = in.address(Space::kShared);
  to.take_size(in);
  return [=](Context& context) {
    const Transfer transfer = to.transfer(context, context.locate(from), Direction::kStore);
    if (!operation) return start_tma_store(context.thread, transfer);
    Update update = {*operation, is_tensor ? type_of(transfer.element) : type};
    update.flushes = type == kF32 || transfer.element == TensorElement::kFlushedF32 ||
                     transfer.element == TensorElement::kFlushedTf32;
    start_tma_store(context.thread, transfer, reduction(update));
  };
}

Action copy(Decoder& in) {
  in.ignore({"async", "tile", "mbarrier::complete_tx::bytes", "1d", "2d", "3d", "4d", "5d"});
  in.ignore_cache_hints();
  if (!in.take("bulk")) return copy_by_thread(in);
  if (in.take("commit_group")) return [](Context& context) { commit_tma_stores(context.thread); };
  if (in.take("wait_group")) {
    return [only_reads = in.take("read"), pending = std::max(in.constant(), 0)](Context& context) {
      wait_for_tma_stores(context.thread, pending, only_reads);
    };
  }
  if (in.take("prefetch")) return do_nothing(in);
  if (in.take("im2col") || in.take("im2col_no_offs")) throw NotModelled();
  const bool is_tensor = in.take("tensor");
  const Space to = in.take_space().value_or(Space::kGeneric);
  const Space from = in.take_space().value_or(Space::kGeneric);
  if (to == Space::kGlobal) return store_in_bulk(in, is_tensor);
  if (from == Space::kGlobal) return load_in_bulk(in, to, is_tensor);
  return [peer = in.address(to), own = in.address(from), bytes = in.source(kU32),
          barrier = in.address(to)](Context& context) {
    start_copy_to_peer(context.thread, context.locate(peer), context.locate(own),
                       context.get_u32(bytes), context.locate(barrier));
  };
}

void access_map(Context& context, const std::byte* map, Use use) {
  for (size_t at = 0; at < kMapBytes; at += kChunkBytes)
    context.access(Space::kGeneric, map + at, kChunkBytes, use);
}

Action publish_map(Decoder& in) {
  in.ignore({"global", "shared::cta", "tensormap::generic", "release", "cta", "cluster", "gpu",
             "sys", "sync", "aligned"});
  const Address to = in.address(Space::kGlobal);
  const Address from = in.address(Space::kShared);
  in.constant();
  return [=](Context& context) {
    as_warp<Stores::kPublished>(context.thread, nullptr, [&] {
      access_map(context, context.locate(from), Use::kLoad);
      access_map(context, context.locate(to), Use::kStore);
      std::memmove(context.locate(to), context.locate(from), kMapBytes);
      context.thread.settle_stores();
    });
    // The other lanes' later barriers must pass the leader's store on.
    as_warp<Stores::kPublished>(context.thread, nullptr, [] {});
  };
}

// False for a value that is not modelled.
using FieldSetter = bool (*)(Tensor& tensor, size_t dimension, uint64_t value);

FieldSetter take_field(Decoder& in) {
  // The instruction numbers the types in another order than the driver does.
  using enum TensorElement;
  static constexpr std::array kElements = {kU8,  kU16,        kU32, kS32,  kU64,  kS64,        kF16,
                                           kF32, kFlushedF32, kF64, kBf16, kTf32, kFlushedTf32};
  static constexpr std::array<uint8_t, 4> kSwizzles = {0, 32, 64, 128};
#define SETS(statement, is_modelled)                                               \
  []([[maybe_unused]] Tensor& tensor, [[maybe_unused]] size_t i, uint64_t value) { \
    if (is_modelled) (statement);                                                  \
    return (is_modelled);                                                          \
  }
  return in.require<FieldSetter>({
      {"global_address", SETS(tensor.data = reinterpret_cast<const void*>(value), true)},
      {"rank", SETS(tensor.dimensions = value + 1, value < Tensor::kMostDimensions)},
      {"box_dim", SETS(tensor.box[i] = std::min<uint64_t>(value, UINT16_MAX), true)},
      {"global_dim", SETS(tensor.sizes[i] = value, true)},
      {"global_stride", SETS(tensor.strides[i] = value, i < tensor.strides.size())},
      {"element_stride", SETS(tensor.steps[i] = std::min<uint64_t>(value, UINT8_MAX), true)},
      {"elemtype", SETS(tensor.element = kElements[value], value < kElements.size())},
      {"swizzle_mode", SETS(tensor.swizzle = kSwizzles[value], value < kSwizzles.size())},
      {"fill_mode", SETS(tensor.fills_nan = value != 0, true)},
      {"interleave_layout",
       [](Tensor& /*tensor*/, size_t /*i*/, uint64_t value) { return value == 0; }},
  });
#undef SETS
}

Action edit_map(Decoder& in) {
  if (in.take("cp_fenceproxy")) return publish_map(in);
  in.ignore({"replace", "tile", "b1024"});
  const FieldSetter set = take_field(in);
  const Type type = in.take_integer_type();
  const Address address = in.address(in.take_space().value_or(Space::kGeneric));
  const size_t dimension = in.operands_left() > 1 ? in.constant() : 0;
  if (dimension >= Tensor::kMostDimensions) in.reject("a tensor has no such dimension");
  return [=, value = in.source(type)](Context& context) {
    std::byte* const map = context.locate(address);
    access_map(context, map, Use::kStore);
    Tensor tensor = decode_tensor_map(map).value_or(Tensor());
    if (!set(tensor, dimension, context.get(value) & low_bits(type.bits))) {
      context.kernel.refuse(context.thread.site,
                            fmt::format("this value for {}", context.thread.instruction));
    }
    write_tensor_map(map, tensor);
    context.thread.settle_stores();
  };
}

}  // namespace

Opcodes copy_opcodes() { return {{"cp", copy}, {"tensormap", edit_map}}; }

}  // namespace emulator::from_ptx
