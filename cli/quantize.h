// The commands, for step 20. A bool says whether every result was correct.
#pragma once

#include "bench/bench.h"
#include "bench/quantize/request.h"
#include "common/table.h"

namespace stepgemm {

struct CastCheck {
  std::string name;
  std::string failure = {};

  [[nodiscard]] bool passed() const { return failure.empty(); }
};

std::vector<CastCheck> run_quantize(Device& device, std::span<const CastRequest> requests,
                                    const Shape& shape, uint64_t seed);

// Without constants, shapes or a kernel, it also times the variants and the hot table.
bool bench_quantize(const BenchOptions& options);

// The last line of the ladder's checks, and the last table of its times.
bool check_quantize_for_ladder(Device& device, const Shape& shape, Table& table);
bool time_quantize_for_ladder(Device& gpu, const Shape& shape);

}  // namespace stepgemm
