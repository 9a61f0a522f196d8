// The precompiler needs no card, and leaves nothing for a trial to compile.
#include "bench/precompiler.h"

#include "tests/runtime/scratch.h"

namespace stepgemm {
namespace {

using Precompiling = Scratch;

TEST_F(Precompiling, CachesEachKernelOnceAndPassesOverABrokenOne) {
  constexpr int kSms = 132;
  constexpr int kCheckingAndTimingKernels = 3;
  std::vector<Entry> entries = {step_entry(parse_contender("01")),
                                step_entry(parse_contender("12:kBlockM=64,kBlockN=16"))};
  entries[0].contender->use_kernel(write("broken.cu", "broken"));
  // N is compiled into step 12, and M is not.
  const std::vector<Trial> trials = {
      {"g", {1, 16, 128}, entries}, {"g", {2, 16, 128}, entries}, {"g", {2, 32, 128}, entries}};
  const Precompiler precompiler(trials, kSms, 2);
  precompiler.wait_for(trials.size() - 1);
  EXPECT_EQ(cached_cubins(), kCheckingAndTimingKernels + 2);
}

}  // namespace
}  // namespace stepgemm
