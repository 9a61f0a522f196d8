// A fixture with an empty folder, which also holds the cache of compiled kernels.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "common/errors.h"
#include "common/runtime/files.h"

namespace stepgemm {

class Scratch : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "stepgemm-test-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder_ = pattern;
    const char* const before = std::getenv(kCacheVariable);
    cache_before_ = before != nullptr ? before : "";
    setenv(kCacheVariable, cache().c_str(), 1);
  }

  void TearDown() override {
    setenv(kCacheVariable, cache_before_.c_str(), 1);
    std::filesystem::remove_all(folder_);
  }

  [[nodiscard]] std::filesystem::path path(std::string_view name) const { return folder_ / name; }
  [[nodiscard]] std::filesystem::path cache() const { return path("cache"); }

  std::filesystem::path write(std::string_view name, std::string_view text) {
    EXPECT_TRUE(try_write_file(path(name), text));
    return path(name);
  }

  [[nodiscard]] int cached_cubins() const {
    int count = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder_)) {
      count += entry.path().extension() == ".cubin" ? 1 : 0;
    }
    return count;
  }

 private:
  static constexpr const char* kCacheVariable = "STEPGEMM_CACHE";

  std::filesystem::path folder_;
  std::string cache_before_;
};

// Matches a call that throws InputError with `cause` in its message.
inline auto refuses(const std::string& cause) {
  return testing::ThrowsMessage<InputError>(testing::HasSubstr(cause));
}

}  // namespace stepgemm
