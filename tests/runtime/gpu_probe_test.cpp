// Each machine that cannot time a kernel is told why.
#include "common/runtime/gpu_probe.h"

#include <gmock/gmock.h>

namespace stepgemm {
namespace {

class Probe : public testing::Test {
 protected:
  void expect_reason(const std::string& part) const {
    EXPECT_THAT(diagnose(probe_), testing::Optional(testing::HasSubstr(part)));
  }

  GpuProbe probe_ = {.runtime_version = 13010,
                     .driver_version = 13000,
                     .error = "",
                     .card = "H100",
                     .major = 9,
                     .minor = 0,
                     .sm_count = 132};
};

TEST_F(Probe, AcceptsHopperWithADriverOfTheSameMajorVersion) { EXPECT_FALSE(diagnose(probe_)); }

TEST_F(Probe, NamesAMissingDriver) {
  probe_.driver_version = 0;
  expect_reason("no NVIDIA driver");
}

TEST_F(Probe, NamesAnOldDriver) {
  probe_.driver_version = 12080;
  expect_reason("supports CUDA 12.8; install one for CUDA 13");
}

TEST_F(Probe, NamesAHiddenCard) {
  probe_.card = "";
  expect_reason("CUDA_VISIBLE_DEVICES");
}

TEST_F(Probe, RefusesOlderAndNewerCards) {
  for (const int major : {8, 10}) {
    probe_.major = major;
    expect_reason("is not a Hopper card");
  }
}

}  // namespace
}  // namespace stepgemm
