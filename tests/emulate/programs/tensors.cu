// TMA in one to five dimensions, through libcu++, with each option of a tensor map.
#include <cuda.h>

#include <cuda/barrier>
#include <cuda/ptx>
#include <vector>

#include "program.cuh"

namespace ptx = cuda::ptx;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

constexpr int kTensorBytes = 1 << 16;
constexpr int kTileBytes = 8192;

template <int kDimensions>
struct Place {
  int32_t at[kDimensions];
};

enum Action { kStore, kAdd, kMax };

// Loads a box, shows the tile, and stores it at another place.
template <int kDimensions>
__global__ void move_box(const __grid_constant__ CUtensorMap map, Place<kDimensions> from,
                         Place<kDimensions> to, int bytes, int offset, Action action,
                         uint8_t* shown) {
  __shared__ alignas(1024) uint8_t tile[kTileBytes];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ Barrier barrier;
  for (int i = threadIdx.x; i < kTileBytes; i += blockDim.x) tile[i] = 0x55;
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  ptx::fence_proxy_async();
  // BUG 1: no barrier between filling a tile and loading into it
  if (BUG != 1) __syncthreads();

  Barrier::arrival_token token;
  if (threadIdx.x == 0) {
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile + offset, &map, from.at,
                              cuda::device::barrier_native_handle(barrier));
    token = cuda::device::barrier_arrive_tx(barrier, 1, bytes);
  } else {
    token = barrier.arrive();
  }
  if (BUG != 2) barrier.wait(std::move(token));
  // BUG 2: no wait for a TMA load
  for (int i = threadIdx.x; i < kTileBytes; i += blockDim.x) shown[i] = tile[i];
  __syncthreads();

  if (threadIdx.x != 0) return;
  if (action == kStore) {
    ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &map, to.at, tile + offset);
  } else if (action == kAdd) {
    ptx::cp_reduce_async_bulk_tensor(ptx::space_global, ptx::space_shared, ptx::op_add, &map, to.at,
                                     tile + offset);
  } else {
    ptx::cp_reduce_async_bulk_tensor(ptx::space_global, ptx::space_shared, ptx::op_max, &map, to.at,
                                     tile + offset);
  }
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
}

struct Options {
  CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
  Action action = kStore;
  bool fills_nan = false;
  uint32_t step = 1;  // in the last dimension
  int offset = 0;     // of the tile
};

template <int kDimensions>
void run(const char* name, CUtensorMapDataType type, int element_bytes,
         std::vector<cuuint64_t> sizes, std::vector<cuuint32_t> box, Place<kDimensions> from,
         Place<kDimensions> to, Options options = {}) {
  static auto* const data = managed<uint8_t>(kTensorBytes + kTileBytes);
  for (int i = 0; i < kTensorBytes; ++i) data[i] = random_bits();
  std::vector<cuuint32_t> steps(kDimensions, 1);
  steps.back() = options.step;
  std::vector<cuuint64_t> strides;
  int bytes = element_bytes;
  for (int i = 0; i < kDimensions; ++i) {
    strides.push_back(((i == 0 ? element_bytes : strides.back()) * sizes[i] + 31) / 16 * 16);
    bytes *= (box[i] + steps[i] - 1) / steps[i];
  }
  decltype(&cuTensorMapEncodeTiled) encode = nullptr;
  CHECK(cudaGetDriverEntryPointByVersion(
      "cuTensorMapEncodeTiled", reinterpret_cast<void**>(&encode), 12000, cudaEnableDefault));
  CUtensorMap map;
  CHECK(encode(&map, type, kDimensions, data, sizes.data(), strides.data(), box.data(),
               steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, options.swizzle,
               CU_TENSOR_MAP_L2_PROMOTION_NONE,
               static_cast<CUtensorMapFloatOOBfill>(options.fills_nan)));
  move_box<<<1, 64>>>(map, from, to, bytes, options.offset, options.action, data + kTensorBytes);
  report(name, data, kTensorBytes + kTileBytes);
}

int main() {
  constexpr auto kF32 = CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  constexpr auto kF16 = CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
  constexpr auto kU8 = CU_TENSOR_MAP_DATA_TYPE_UINT8;
  run<1>("one dimension", kF32, 4, {1000}, {256}, {-8}, {800});
  run<2>("ragged", kU8, 1, {100, 50}, {64, 20}, {48, -3}, {64, 40}, {CU_TENSOR_MAP_SWIZZLE_64B});
  run<3>("three dimensions", kF16, 2, {70, 10, 6}, {64, 4, 3}, {8, 8, -1}, {0, 1, 4},
         {CU_TENSOR_MAP_SWIZZLE_128B});
  run<4>("four dimensions", kF32, 4, {12, 5, 4, 3}, {8, 2, 3, 2}, {4, 4, 2, 0}, {0, 0, 0, 2},
         {CU_TENSOR_MAP_SWIZZLE_32B});
  run<5>("five dimensions", CU_TENSOR_MAP_DATA_TYPE_FLOAT64, 8, {6, 3, 4, 3, 4}, {4, 2, 2, 2, 3},
         {2, 1, 3, 0, -1}, {0, 0, 0, 0, 2});
  run<2>("every third row", kF32, 4, {64, 64}, {16, 20}, {0, 50}, {32, 1}, {.step = 3});
  run<2>("mid-pattern", kF16, 2, {64, 64}, {64, 16}, {0, 0}, {0, 32},
         {.swizzle = CU_TENSOR_MAP_SWIZZLE_128B, .offset = 384});
  run<2>("NaN beyond FP32", kF32, 4, {30, 8}, {32, 8}, {0, 4}, {0, 0}, {.fills_nan = true});
  run<2>("NaN beyond FP16", kF16, 2, {30, 8}, {32, 8}, {0, 4}, {0, 0}, {.fills_nan = true});
  run<2>("TF32", CU_TENSOR_MAP_DATA_TYPE_TFLOAT32, 4, {64, 64}, {64, 32}, {0, 0}, {0, 32});
  run<2>("flushed FP32", CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ, 4, {64, 64}, {64, 32}, {0, 0},
         {0, 32});
  run<2>("add FP32", kF32, 4, {64, 64}, {64, 32}, {0, 0}, {0, 32}, {.action = kAdd});
  run<2>("add flushed FP32", CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ, 4, {64, 64}, {64, 32}, {0, 0},
         {0, 32}, {.action = kAdd});
  run<2>("add FP16", kF16, 2, {64, 64}, {64, 32}, {0, 0}, {0, 32}, {.action = kAdd});
  run<2>("max BF16", CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 2, {64, 64}, {64, 32}, {0, 0}, {0, 32},
         {.action = kMax});
  run<2>("max S32", CU_TENSOR_MAP_DATA_TYPE_INT32, 4, {64, 64}, {64, 32}, {0, 0}, {0, 32},
         {.action = kMax});
}
