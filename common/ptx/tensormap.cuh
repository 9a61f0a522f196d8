// Tensor maps that a kernel makes itself. TMA reads them from global memory, on 128 bytes.
#pragma once

#include "common/ptx/tma.cuh"

namespace ptx {

// Makes `map` a copy of `model`, a map of bytes, but for another matrix with rows of `row_bytes`
// and no gaps. Editing a map in global memory would take a round trip for each field, so that is
// done in `draft`, in shared memory.
PTX_WRAPPER void retarget_tensormap(TensorMap& map, TensorMap& draft, const TensorMap& model,
                                    const void* data, int row_bytes) {
  constexpr int kChunks = sizeof(TensorMap) / sizeof(uint4);
  const auto copy = [](TensorMap& to, const TensorMap& from) {
#pragma unroll 2
    for (int i = 0; i < kChunks; ++i) {
      reinterpret_cast<uint4*>(&to)[i] = reinterpret_cast<const uint4*>(&from)[i];
    }
  };
  copy(draft, model);
  ON_GPU(asm volatile("tensormap.replace.tile.global_address.shared::cta.b1024.b64 [%0], %1;\n"
                      "tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [%0], 0, %2;\n"
                      "tensormap.replace.tile.global_stride.shared::cta.b1024.b64 [%0], 0, %3;"
                      :: "r"(shared_address(&draft)), "l"(data), "r"(row_bytes),
                         "l"(int64_t{row_bytes}) : "memory"));
  ON_EMULATOR(emulator::retarget_tensormap(&draft, data, row_bytes));
  copy(map, draft);
}

// TMA has a cache of maps. After this, the thread's loads see what it has written to these.
PTX_WRAPPER void publish_tensormaps([[maybe_unused]] const TensorMap* maps,
                                    [[maybe_unused]] int count) {
  ON_GPU(asm volatile("fence.proxy.tensormap::generic.release.gpu;" ::: "memory"));
  ON_GPU(for (int i = 0; i < count; ++i) {
    asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;"
                 :: "l"(maps + i) : "memory");
  });
}

}  // namespace ptx
