// CUTLASS's warp-specialized FP8 GEMM, as its builders make it for Hopper, on a ragged shape.
#include <cutlass/gemm/device/gemm_universal_adapter.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

#include "program.cuh"

#ifdef PINGPONG
using Tile = cute::Shape<cute::_64, cute::_128, cute::_128>;
using Schedule = cutlass::gemm::KernelTmaWarpSpecializedPingpongFP8FastAccum;
using EpilogueSchedule = cutlass::epilogue::TmaWarpSpecialized;
#else
using Tile = cute::Shape<cute::_128, cute::_128, cute::_128>;
using Schedule = cutlass::gemm::KernelTmaWarpSpecializedCooperative;
using EpilogueSchedule = cutlass::epilogue::TmaWarpSpecializedCooperative;
#endif

using Input = cutlass::float_e4m3_t;
using Output = cutlass::bfloat16_t;
using Rows = cutlass::layout::RowMajor;
using Cluster = cute::Shape<cute::_2, cute::_1, cute::_1>;

using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster,
    cutlass::epilogue::collective::EpilogueTileAuto, float, float, Output, Rows, 8, Output, Rows, 8,
    EpilogueSchedule>::CollectiveOp;
using MainLoop = cutlass::gemm::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Input, Rows, 16, Input,
    cutlass::layout::ColumnMajor, 16, float, Tile, Cluster,
    cutlass::gemm::collective::StageCount<4>, Schedule>::CollectiveOp;
using Gemm = cutlass::gemm::device::GemmUniversalAdapter<
    cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int>, MainLoop, Epilogue>>;

template <typename Element>
Element* random_matrix(int count) {
  auto* data = managed<Element>(count);
  for (int i = 0; i < count; ++i) data[i] = Element(static_cast<int>(random_bits()) / 1e9F);
  return data;
}

int main() {
  constexpr int kM = 250, kN = 392, kK = 656;
  const Input* a = random_matrix<Input>(kM * kK);
  const Input* b = random_matrix<Input>(kN * kK);
  const Output* c = random_matrix<Output>(kM * kN);
  auto* d = managed<Output>(kM * kN);
  const auto rows_of = [](int64_t length) {
    return cute::make_stride(length, cute::_1(), int64_t{0});
  };
  Gemm::Arguments arguments = {cutlass::gemm::GemmUniversalMode::kGemm,
                               {kM, kN, kK},
                               {a, rows_of(kK), b, rows_of(kK)},
                               {{0.3F, 0.7F}, c, rows_of(kN), d, rows_of(kN)}};
  arguments.hw_info.sm_count = 4;  // so that each block takes several tiles
  Gemm gemm;
  CHECK(gemm.can_implement(arguments));
  CHECK(gemm.run(arguments, managed<uint8_t>(Gemm::get_workspace_size(arguments) + 1)));
  report("D", d, kM * kN);
}
