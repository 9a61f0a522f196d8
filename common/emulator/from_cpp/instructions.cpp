// Every instruction of a kernel arrives here, and passes through `execute`.
#include "common/emulator/from_cpp/instructions.h"

#include <climits>
#include <cstdarg>
#include <cstring>

#include "common/emulator/async_copies.h"
#include "common/emulator/fault.h"
#include "common/emulator/float_formats.h"
#include "common/emulator/from_cpp/accumulators.h"
#include "common/emulator/matrix_moves.h"
#include "common/emulator/mbarrier.h"
#include "common/emulator/memory.h"
#include "common/emulator/ordering.h"
#include "common/emulator/printing.h"
#include "common/emulator/shared_memory.h"
#include "common/emulator/tma.h"
#include "common/emulator/warp_sync.h"
#include "common/emulator/wgmma.h"
#include "common/numerics/formats.h"

namespace emulator {
namespace {

// Inlined, so that the return address is the kernel's.
template <typename Action>
[[gnu::always_inline]] inline auto execute(const char* name, const Action& action) {
  current_thread().instruction = name;
  return on_current_thread(__builtin_return_address(0), [&](Thread& thread) {
    thread.settle_stores();
    thread.spend(kInstructionNanoseconds);
    return action(thread);
  });
}

// Fails if one of the sums still has the bits that the compiler gave it.
[[gnu::always_inline]] inline void require_set(std::span<const float> sums) {
  const auto is_unset = [](float sum) { return std::bit_cast<uint32_t>(sum) == kNeverSet; };
  if (std::ranges::none_of(sums, is_unset)) return;
  execute("", [](Thread& thread) {
    fail(thread, rules::kUninitializedSum, "This uses a sum that was never set to anything.");
  });
}

// The wrappers' shuffles, unlike CUDA's, are for whole warps.
template <typename Value>
Value shuffle_in_full_warp(Thread& thread, Value value, int source) {
  count_shuffle(thread);
  const uint64_t taken = exchange(thread, kAllLanes, std::bit_cast<uint32_t>(value),
                                  [&](const LaneValues& values, uint32_t /*present*/) {
                                    require_full_warp(thread);
                                    return values.at(source);
                                  });
  return std::bit_cast<Value>(static_cast<uint32_t>(taken));
}

void counted_barrier(Thread& thread, int id, int threads, bool waits) {
  if (threads == 0) fail(thread, rules::kOperand, "This counts no threads.");
  named_barrier(thread, id, threads, waits);
}

void cluster_barrier(Thread& thread, bool relaxed) {
  arrive_on_cluster_barrier(thread, relaxed);
  wait_on_cluster_barrier(thread);
}

Transfer transfer(Thread& thread, const void* map, int x, int y, const void* tile,
                  Direction direction) {
  thread.maybe_yield();
  return box_transfer(thread, {map, {x, y}}, tile, direction);
}

[[gnu::always_inline]] inline void wgmma(float* d, const Wgmma& operands) {
  if (operands.accumulate) require_set({d, d + operands.n / 2});
  execute("wgmma", [&](Thread& thread) {
    claim_accumulator(thread, d, operands.n);
    start_wgmma(thread, operands, reinterpret_cast<uint32_t*>(d));
  });
}

}  // namespace

unsigned thread_in_block() { return current_thread().index; }

unsigned block_in_grid() { return current_thread().cluster->block_index(*current_thread().block); }

unsigned threads_in_block() { return current_thread().cluster->grid.threads; }

unsigned blocks_in_grid() { return current_thread().cluster->grid.blocks; }

void syncwarp(unsigned lanes) {
  execute("__syncwarp",
          [&](Thread& thread) { as_warp<Stores::kPublished>(thread, nullptr, [] {}, lanes); });
}

void syncthreads() {
  execute("__syncthreads", [](Thread& thread) { named_barrier(thread, 0, 0, true); });
}

int warp_uniform(int value) {
  return execute("shfl.sync",
                 [&](Thread& thread) { return shuffle_in_full_warp(thread, value, 0); });
}

float shfl_xor(float value, int mask) {
  return execute("shfl.sync.bfly", [&](Thread& thread) {
    return shuffle_in_full_warp(thread, value, (thread.lane() ^ mask) & (kWarpLanes - 1));
  });
}

unsigned long shfl(unsigned lanes, unsigned long value, int source) {
  return execute("shfl.sync",
                 [&](Thread& thread) { return shuffle(thread, lanes, value, source); });
}

unsigned vote(unsigned lanes, bool yes) {
  return execute("vote.sync", [&](Thread& thread) { return ballot(thread, lanes, yes); });
}

bool elect_one() {
  return execute("elect.sync", [](Thread& thread) {
    as_warp(thread, nullptr, [&] { require_full_warp(thread); });
    return thread.lane() == 0;
  });
}

void bar_sync(int id, int threads) {
  execute("bar.sync", [&](Thread& thread) { counted_barrier(thread, id, threads, true); });
}

void bar_arrive(int id, int threads) {
  execute("bar.arrive", [&](Thread& thread) { counted_barrier(thread, id, threads, false); });
}

void setmaxnreg_dec(int registers) {
  execute("setmaxnreg.dec", [&](Thread& thread) { set_max_registers(thread, registers, false); });
}

void setmaxnreg_inc(int registers) {
  execute("setmaxnreg.inc", [&](Thread& thread) { set_max_registers(thread, registers, true); });
}

int cluster_ctarank() { return current_thread().block->rank; }

void cluster_sync() {
  execute("barrier.cluster", [](Thread& thread) { cluster_barrier(thread, false); });
}

void cluster_sync_relaxed() {
  execute("barrier.cluster.relaxed", [](Thread& thread) { cluster_barrier(thread, true); });
}

// Launches run one after another here, so the earlier one has always finished.
void griddepcontrol_wait() {
  execute("griddepcontrol.wait", [](Thread& thread) {
    thread.acquire(thread.cluster->after_earlier_kernels);
    thread.has_waited_for_grid = true;
  });
}

void griddepcontrol_launch_dependents() {
  execute("griddepcontrol.launch_dependents", [](Thread& /*thread*/) {});
}

void threadfence(bool is_for_gpu) {
  execute("fence", [&](Thread& thread) {
    if (is_for_gpu) acquire_fence(thread);
    release_fence(thread, is_for_gpu ? Scope::kGpu : Scope::kCluster);
  });
}

unsigned long begin_atomic(void* address, int bytes) {
  return execute("atom", [&](Thread& thread) {
    access_memory(thread, address, bytes, bytes, Use::kUpdate, Strength::kAtomic);
    unsigned long bits = 0;
    std::memcpy(&bits, address, bytes);
    return bits;
  });
}

void end_atomic(void* address, int bytes, unsigned long bits) {
  std::memcpy(address, &bits, bytes);
}

void* static_shared(const char* name, unsigned long bytes, unsigned long alignment) {
  return execute("__shared__",
                 [&](Thread& thread) { return shared_variable(thread, name, bytes, alignment); });
}

void* shared_storage(unsigned long bytes) {
  return execute("shared_storage", [&](Thread& thread) {
    std::byte* storage = thread.block->shared.data();
    shared_offset(thread, storage, bytes);
    return storage;
  });
}

unsigned shared_address(const void* pointer) {
  return execute("cvta.to.shared", [&](Thread& thread) {
    return (thread.block->rank << kRankShift) + kSharedStart + shared_offset(thread, pointer, 0);
  });
}

void stmatrix(void* row, unsigned r0, unsigned r1, unsigned r2, unsigned r3) {
  execute("stmatrix", [&](Thread& thread) { store_matrices(thread, {row, {r0, r1, r2, r3}}); });
}

void st_async(void* address, void* barrier, int rank, float x, float y, float z, float w) {
  execute("st.async", [&](Thread& thread) {
    const std::array values = {x, y, z, w};
    start_st_async(thread, in_block(thread, address, rank), std::as_bytes(std::span(values)),
                   in_block(thread, barrier, rank));
  });
}

void cp_async(void* to, const void* from, int bytes, bool is_wanted) {
  execute("cp.async", [&](Thread& thread) {
    start_cp_async(thread, to, from, bytes, is_wanted ? bytes : 0);
    thread.settle_stores();
  });
}

void cp_async_mbarrier_arrive(void* barrier) {
  execute("cp.async.mbarrier.arrive",
          [&](Thread& thread) { tie_cp_asyncs(thread, barrier, true); });
}

void fence_proxy_async() {
  execute("fence.proxy.async", [](Thread& thread) { thread.fence_proxy_async(); });
}

void mbarrier_init(void* barrier, int arrivals) {
  execute("mbarrier.init", [&](Thread& thread) { init_mbarrier(thread, barrier, arrivals); });
}

void fence_mbarrier_init() {
  execute("fence.mbarrier_init", [](Thread& thread) { thread.fence(thread.init_fences); });
}

void mbarrier_arrive(void* barrier) {
  execute("mbarrier.arrive", [&](Thread& thread) { arrive_on_mbarrier(thread, barrier); });
}

void mbarrier_arrive_expect_tx(void* barrier, int bytes) {
  execute("mbarrier.arrive.expect_tx",
          [&](Thread& thread) { arrive_on_mbarrier(thread, barrier, {.expected_bytes = bytes}); });
}

void mbarrier_arrive_cluster(void* barrier, int rank) {
  execute("mbarrier.arrive.shared::cluster",
          [&](Thread& thread) { arrive_on_mbarrier(thread, in_block(thread, barrier, rank)); });
}

void mbarrier_wait(void* barrier, int parity) {
  execute("mbarrier.try_wait", [&](Thread& thread) { wait_on_mbarrier(thread, barrier, parity); });
}

void prefetch_tensormap(const void* map) {
  execute("prefetch.tensormap", [&](Thread& thread) { tensor_of(thread, {map, {}}); });
}

void retarget_tensormap(void* map, const void* data, int row_bytes) {
  execute("tensormap.replace", [&](Thread& thread) {
    std::optional<Tensor> tensor = decode_tensor_map(map);
    if (!tensor) fail(thread, rules::kOperand, "This edits something that is no tensor map.");
    tensor->data = data;
    tensor->sizes[0] = tensor->strides[0] = row_bytes;
    write_tensor_map(map, *tensor);
  });
}

void tma_prefetch(const void* map, int x, int y) {
  execute("cp.async.bulk.prefetch", [&](Thread& thread) { tensor_of(thread, {map, {x, y}}); });
}

void tma_load(void* tile, const void* map, int x, int y, void* barrier) {
  execute("TMA load", [&](Thread& thread) {
    start_tma_load(thread, transfer(thread, map, x, y, tile, Direction::kLoad), barrier,
                   1U << thread.block->rank);
  });
}

void tma_load_multicast(void* tile, const void* map, int x, int y, void* barrier, unsigned ranks) {
  execute("TMA multicast", [&](Thread& thread) {
    start_tma_load(thread, transfer(thread, map, x, y, tile, Direction::kLoad), barrier, ranks);
  });
}

void tma_store(const void* map, int x, int y, const void* tile) {
  execute("TMA store", [&](Thread& thread) {
    start_tma_store(thread, transfer(thread, map, x, y, tile, Direction::kStore));
  });
}

void tma_reduce_add(const void* map, int x, int y, const void* tile) {
  execute("TMA reduce-add", [&](Thread& thread) {
    const Transfer sums = transfer(thread, map, x, y, tile, Direction::kStore);
    if (sums.element != TensorElement::kF32) {
      fail(thread, rules::kOperand, "This adds only FP32, and its map has another type.");
    }
    start_tma_store(thread, sums, add_floats_in_l2);
  });
}

void tma_store_commit_group() { execute("cp.async.bulk.commit_group", commit_tma_stores); }

void tma_store_wait_group_read(int pending) {
  execute("cp.async.bulk.wait_group",
          [&](Thread& thread) { wait_for_tma_stores(thread, pending, true); });
}

void wgmma_fence() { execute("wgmma.fence", fence_wgmma); }

void wgmma_e4m3(float* d, int n, unsigned long a, unsigned long b, bool accumulate) {
  wgmma(d, {a, b, n, accumulate, {InputFormat::kE4m3}});
}

void wgmma_bf16(float* d, int n, unsigned long a, unsigned long b, bool accumulate) {
  wgmma(d, {a, b, n, accumulate, {InputFormat::kBf16}});
}

void wgmma_16bit(float* d, int n, unsigned long a, unsigned long b, bool accumulate,
                 WgmmaForm form) {
  const InputFormat format = form.is_fp16 ? InputFormat::kF16 : InputFormat::kBf16;
  wgmma(d, {a, b, n, accumulate, {format}, form.transposes_a, form.transposes_b});
}

void wgmma_commit_group() { execute("wgmma.commit_group", commit_wgmmas); }

void wgmma_wait_group(int pending) {
  execute("wgmma.wait_group", [&](Thread& thread) { wait_for_wgmmas(thread, pending); });
}

unsigned cvt_bf16x2(float low, float high) {
  require_set(std::array{low, high});
  return stepgemm::float_to_bf16(low) | unsigned{stepgemm::float_to_bf16(high)}
                                            << stepgemm::kBf16DroppedBits;
}

unsigned cvt_f16x2(float low, float high) {
  require_set(std::array{low, high});
  return bits_of(kFloat16, low) | bits_of(kFloat16, high) << kFloat16.bits();
}

float cvt_f32_f16(unsigned short bits) { return static_cast<float>(value_of(kFloat16, bits)); }

unsigned short cvt_e4m3x2(float low, float high) {
  return stepgemm::float_to_e4m3(low) | stepgemm::float_to_e4m3(high) << CHAR_BIT;
}

int print_formatted(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const auto next = [&](PrintedType type) -> uint64_t {
    if (type == PrintedType::kDouble) return std::bit_cast<uint64_t>(va_arg(arguments, double));
    return type == PrintedType::kLong ? va_arg(arguments, uint64_t) : va_arg(arguments, uint32_t);
  };
  const int count = execute("printf", [&](Thread& thread) { return print(thread, format, next); });
  va_end(arguments);
  return count;
}

void assert_failed(const char* condition) {
  execute("assert", [&](Thread& thread) {
    fail(thread, rules::kAssertion, fmt::format("`{}` is false.", read_string(thread, condition)));
  });
  std::terminate();
}

void uninitialized_sum() {
  require_set(std::array{std::bit_cast<float>(kNeverSet)});
  std::terminate();
}

void trap() {
  execute("trap", [](Thread& thread) { fail(thread, rules::kTrap, "This calls __trap()."); });
  std::terminate();
}

}  // namespace emulator
