// Launching the main loop, and the other kernels that have the library's options.
#pragma once

#include "steps/12_multicast/launch.h"

namespace stepgemm {

// kernel.cu of this folder.
std::filesystem::path options_kernel();

// The kernel that the library runs with this step's selector and plan.
KernelSource library_source(const Step& step, const Gemm& gemm);

// A kernel's Extents and its Destination. Throws InputError if D's stride does not fit an int.
Parameter extents(const Shape& shape);
Parameter destination(const Gemm& gemm);

// The options need registers, of which the largest tiles have few to spare. Gives up what `config`
// must for them. False if ptxas would spill even so, or if a transposed B does not fit the tile.
bool make_room_for_options(Config& config, const Gemm& gemm);

// The plan of every kernel on the main loop. `layout` is the kernel's, which may take a dense
// shape as one group.
Plan plan_main_loop(Planner& device, const Gemm& gemm, KernelSource source, Layout layout);

// The same, for a kernel whose layout is the shape's.
inline Plan plan_in_layout(Planner& device, const Gemm& gemm, KernelSource source) {
  return plan_main_loop(device, gemm, std::move(source), gemm.shape.layout);
}

}  // namespace stepgemm
