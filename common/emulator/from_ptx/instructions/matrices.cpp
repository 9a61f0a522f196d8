// The tensor cores' instructions, and those that load and store their operands.
#include <charconv>
#include <cstring>

#include "common/emulator/fault.h"
#include "common/emulator/fragments.h"
#include "common/emulator/from_ptx/decoder.h"
#include "common/emulator/matrix_moves.h"
#include "common/emulator/mma.h"
#include "common/emulator/warp_sync.h"
#include "common/emulator/wgmma.h"

namespace emulator::from_ptx {
namespace {

constexpr size_t kMostRegisters = 128;
constexpr int kWgmmaWarpRows = 16;

template <size_t kCount>
std::array<uint32_t, kCount> get_all(Context& context, const std::vector<Slot>& slots) {
  std::array<uint32_t, kCount> values = {};
  std::ranges::transform(slots, values.begin(), [&](Slot slot) { return context.get_u32(slot); });
  return values;
}

void set_all(Context& context, const std::vector<Slot>& slots, std::span<const uint32_t> values) {
  for (size_t i = 0; i < slots.size(); ++i) context.set(slots[i], values[i]);
}

// m16n8k16
MatrixShape take_shape(Decoder& in) {
  const std::string_view word =
      in.take_if([](std::string_view name) {
          return name.starts_with('m') && name.find('k') != std::string_view::npos;
        }).value_or("");
  MatrixShape shape = {};
  const char* at = word.data();
  const char* const end = at + word.size();
  for (int* side : {&shape.m, &shape.n, &shape.k}) {
    if (at != end) at = std::from_chars(at + 1, end, *side).ptr;
    if (*side < 1 || *side > 2 * static_cast<int>(kMostRegisters)) throw NotModelled();
  }
  if (shape.m % kSlabRows != 0 || shape.n % kSlabRows != 0) throw NotModelled();
  return shape;
}

template <typename Format>
Format take_format(Decoder& in, Choices<Format> formats) {
  const Type type = in.take_type();
  for (const auto& [name, format] : formats) {
    if (type_named(name) == type) return format;
  }
  throw NotModelled();
}

InputFormat take_input_format(Decoder& in) {
  using enum InputFormat;
  return take_format<InputFormat>(in, {{"e4m3", kE4m3},
                                       {"e5m2", kE5m2},
                                       {"s8", kS8},
                                       {"u8", kU8},
                                       {"f16", kF16},
                                       {"bf16", kBf16},
                                       {"tf32", kTf32}});
}

SumFormat take_sum_format(Decoder& in, bool saturates) {
  using enum SumFormat;
  return take_format<SumFormat>(
      in, {{"f32", kF32}, {"f16", kF16}, {"s32", saturates ? kSaturatedS32 : kS32}});
}

size_t sum_registers(int rows, int columns, SumFormat format) {
  return static_cast<size_t>(rows * columns / kWarpLanes / (format == SumFormat::kF16 ? 2 : 1));
}

// mma.sync, and wmma.mma, whose operands may repeat themselves.
Action multiply_in_warp(Decoder& in) {
  const bool is_wmma = in.statement.opcode == "wmma";
  in.ignore({"sync", "aligned", "row", "col"});
  if (is_wmma) in.ignore({"row", "col"});
  if (in.take("sp") || in.take("sp::ordered_metadata")) throw NotModelled();
  const bool saturates = in.take("satfinite");
  Mma mma = {take_shape(in), {}, is_wmma};
  mma.arithmetic.sum = take_sum_format(in, saturates);
  const bool names_inputs =
      !is_wmma || std::ranges::count_if(in.statement.modifiers, [](std::string_view word) {
                    return type_named(word).has_value();
                  }) > 2;
  mma.arithmetic.a = names_inputs ? take_input_format(in) : InputFormat::kF16;
  mma.arithmetic.b = names_inputs ? take_input_format(in) : InputFormat::kF16;
  if (take_sum_format(in, saturates) != mma.arithmetic.sum || !is_modelled(mma))
    throw NotModelled();

  const size_t sums = sum_registers(mma.shape.m, mma.shape.n, mma.arithmetic.sum);
  const std::vector<Slot> d = in.destinations(sums);
  const auto take_operand = [&](int rows) {
    std::vector<Slot> slots = in.sources(kU32);
    const size_t needed = rows * mma.row_bytes() / kWarpLanes / sizeof(uint32_t);
    if (slots.size() < needed) in.reject("a matrix has too few registers");
    slots.resize(needed);
    return slots;
  };
  return [=, a = take_operand(mma.shape.m), b = take_operand(mma.shape.n),
          c = in.sources(kF32, sums)](Context& context) {
    constexpr size_t kCount = MmaRegisters::kMost;
    MmaRegisters own = {get_all<kCount>(context, a), get_all<kCount>(context, b),
                        get_all<kCount>(context, c)};
    run_mma(context.thread, mma, own);
    set_all(context, d, own.sums);
  };
}

// wmma.load and wmma.store. The manual leaves a fragment's layout open, so it is that of mma.sync.
Action move_fragment(Decoder& in, bool stores) {
  in.ignore({"sync", "aligned"});
  const char matrix = in.require<char>({{"a", 'a'}, {"b", 'b'}, {"c", 'c'}, {"d", 'c'}});
  // B's rows, in the sense of a fragment, are its columns.
  const bool rows_are_adjacent =
      in.require<bool>({{"row", false}, {"col", true}}) != (matrix == 'b');
  const MatrixShape shape = take_shape(in);
  const int bytes = in.take_type().bytes();
  const int rows = matrix == 'b' ? shape.n : shape.m;
  const int columns = matrix == 'c' ? shape.n : shape.k;
  if (bytes < 1 || bytes > static_cast<int>(sizeof(uint32_t))) throw NotModelled();
  const int word_elements = static_cast<int>(sizeof(uint32_t)) / bytes;
  const int patch_elements = matrix == 'c' ? 2 : word_elements;  // of each lane
  const int elements = std::max(rows * columns / kWarpLanes, 1);

  std::vector<Slot> slots = stores ? std::vector<Slot>() : in.destinations();
  const Address address = in.address(in.take_space().value_or(Space::kGeneric));
  if (stores) slots = in.sources(kU32);
  const Slot stride = in.operands_left() > 0
                          ? in.source(kU32)
                          : in.symbols.constant(rows_are_adjacent ? rows : columns);
  return [=](Context& context) {
    const auto meet = [&] {
      as_warp<Stores::kPublished>(context.thread, nullptr,
                                  [&] { require_full_warp(context.thread); });
    };
    std::byte* const first = context.locate(address);
    const int64_t step = context.get_u32(stride);
    check_alignment(context.thread, first + step * bytes, kChunkBytes);
    meet();
    for (size_t word = 0; word < slots.size(); ++word) {
      uint32_t bits = stores ? context.get_u32(slots[word]) : 0;
      for (int part = 0; part < word_elements; ++part) {
        const int element = (static_cast<int>(word) * word_elements + part) % elements;
        const auto [row, group] =
            place_in_patch(element / patch_elements, context.thread.lane(), rows);
        const int column = group * patch_elements + element % patch_elements;
        std::byte* const memory =
            first + (rows_are_adjacent ? column * step + row : row * step + column) * bytes;
        std::byte* const own = reinterpret_cast<std::byte*>(&bits) + ptrdiff_t{part} * bytes;
        context.access(address.space, memory, bytes, stores ? Use::kStore : Use::kLoad);
        std::memcpy(stores ? memory : own, stores ? own : memory, bytes);
        context.thread.settle_stores();
      }
      context.set(stores ? Symbols::kSink : slots[word], bits);
    }
    meet();
  };
}

Action wmma(Decoder& in) {
  return in.take("mma") ? multiply_in_warp(in)
                        : move_fragment(in, in.require<bool>({{"load", false}, {"store", true}}));
}

Action move_matrices(Decoder& in) {
  in.ignore({"sync", "aligned", "m8n8", "b16"});
  const bool stores = in.statement.opcode == "stmatrix";
  const int count = in.require<int>({{"x1", 1}, {"x2", 2}, {"x4", 4}});
  std::vector<Slot> slots = stores ? std::vector<Slot>() : in.destinations(count);
  const Address row = in.address(in.take_space().value_or(Space::kGeneric));
  if (stores) slots = in.sources(kU32, count);
  return [=, transposes = in.take("trans")](Context& context) {
    // The lanes beyond the last matrix may give any address.
    const bool points = context.thread.lane() < count * kSlabRows;
    MatrixMove move = {points ? context.locate(row) : nullptr, {}, count, transposes};
    if (stores) {
      move.registers = get_all<4>(context, slots);
      return store_matrices(context.thread, move);
    }
    load_matrices(context.thread, move);
    set_all(context, slots, move.registers);
  };
}

Action transpose_matrix(Decoder& in) {
  in.ignore({"sync", "aligned", "m8n8", "trans", "b16"});
  return [d = in.destination(), a = in.source(kU32)](Context& context) {
    const int lane = context.thread.lane();
    context.set(d, exchange(context.thread, kAllLanes, context.get(a),
                            [=](const LaneValues& values, uint32_t /*present*/) {
                              constexpr int kBits = 16;
                              const int column = lane / kRowLanes;
                              const auto element = [&](int row) {
                                return values[row * kRowLanes + column / 2] >> column % 2 * kBits &
                                       low_bits(kBits);
                              };
                              return element(lane % kRowLanes * 2) |
                                     element(lane % kRowLanes * 2 + 1) << kBits;
                            }));
  };
}

void check_sums(Context& context, const std::vector<Slot>& sums, bool accumulates) {
  for (const Slot slot : sums) {
    const uint32_t tag = context[slot].tag;
    if (tag == Register::kUndefined && accumulates) {
      fail(context.thread, rules::kUninitializedSum,
           "This adds to a sum that was never set to anything.");
    }
    if (tag < Register::kWgmmaResult && !context.has_fenced_since_wait &&
        context.thread.has_fenced_wgmma) {
      fail(context.thread, rules::kWgmmaFence,
           "This accumulator was read or written since the last fence.");
    }
  }
}

Action multiply_in_warpgroup(Decoder& in) {
  if (in.take("sp")) throw NotModelled();
  const MatrixShape shape = take_shape(in);
  const bool saturates = in.take("satfinite");
  Wgmma form = {.n = shape.n};
  form.arithmetic.sum = take_sum_format(in, saturates);
  form.arithmetic.a = take_input_format(in);
  form.arithmetic.b = take_input_format(in);
  if (shape.k * bytes_of(form.arithmetic.a) != sizeof(OperandRow)) throw NotModelled();
  const std::vector<Slot> d =
      in.destinations(sum_registers(kWgmmaWarpRows, shape.n, form.arithmetic.sum));
  const bool a_is_in_registers = in.is_at(Operand::Kind::kList);
  const std::vector<Slot> a = in.sources(kU64, a_is_in_registers ? 4 : 1);
  const Slot b = in.source(kU64);
  const Slot accumulates = in.source(kPred);
  if (in.operands_left() > 0) form.arithmetic.negates = (in.constant() < 0) != (in.constant() < 0);
  if (in.operands_left() > 1) form.transposes_a = in.constant() != 0;
  if (in.operands_left() > 0) form.transposes_b = in.constant() != 0;
  return [=](Context& context) {
    Thread& thread = context.thread;
    Wgmma wgmma = form;
    wgmma.a = a_is_in_registers ? 0 : context.get(a.front());
    wgmma.b = context.get(b);
    wgmma.accumulate = context.holds(accumulates);
    check_sums(context, d, wgmma.accumulate);
    std::array<uint32_t, 4> a_registers = get_all<4>(context, a);
    std::array<uint32_t, kMostRegisters> sums = {};
    std::ranges::transform(d, sums.begin(),
                           [&](Slot slot) { return static_cast<uint32_t>(context[slot].bits); });
    const Time number = thread.warp->wgmmas + 1;
    thread.accumulators.push_back({{}, number, thread.site});
    start_wgmma(thread, wgmma, sums.data(), a_is_in_registers ? a_registers.data() : nullptr);
    for (size_t i = 0; i < d.size(); ++i)
      context[d[i]] = {sums[i], Register::kWgmmaResult + number};
  };
}

Action wgmma(Decoder& in) {
  in.ignore({"sync", "aligned"});
  if (in.take("mma_async")) return multiply_in_warpgroup(in);
  if (in.take("commit_group")) return [](Context& context) { commit_wgmmas(context.thread); };
  const bool is_fence = in.require<bool>({{"fence", true}, {"wait_group", false}});
  return [=, pending = is_fence ? 0 : std::max(in.constant(), 0)](Context& context) {
    context.has_fenced_since_wait = is_fence;
    is_fence ? fence_wgmma(context.thread) : wait_for_wgmmas(context.thread, pending);
  };
}

}  // namespace

Opcodes matrix_opcodes() {
  return {{"wgmma", wgmma},
          {"mma", multiply_in_warp},
          {"wmma", wmma},
          {"ldmatrix", move_matrices},
          {"stmatrix", move_matrices},
          {"movmatrix", transpose_matrix}};
}

}  // namespace emulator::from_ptx
