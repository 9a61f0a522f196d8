// The disk cache builds each file once, and never hands out a damaged one.
#include "common/runtime/cache.h"

#include "common/numerics/parallel.h"
#include "tests/runtime/scratch.h"

namespace stepgemm {
namespace {

namespace fs = std::filesystem;

class Cache : public Scratch {
 protected:
  fs::path get(const std::string& key) {
    return cached_file(key, ".cubin", [&](const fs::path& file) {
      ++builds_;
      try_write_file(file, "built from " + key);
    });
  }

  [[nodiscard]] bool is_in_cache(const fs::path& file) const {
    return file.string().starts_with(cache().string());
  }

  std::atomic<int> builds_ = 0;
};

TEST_F(Cache, BuildsOnceForEachKey) {
  EXPECT_EQ(get("a"), get("a"));
  EXPECT_EQ(builds_, 1);
  EXPECT_EQ(try_read_file(get("b")), "built from b");
  EXPECT_EQ(try_read_file(get("a")), "built from a");
  EXPECT_EQ(builds_, 2);
  EXPECT_TRUE(is_in_cache(get("a")));
}

TEST_F(Cache, RebuildsATruncatedFile) {
  fs::resize_file(get("a"), 3);
  EXPECT_EQ(try_read_file(get("a")), "built from a");
  EXPECT_EQ(builds_, 2);
}

TEST_F(Cache, KeepsNothingOfAFailedBuild) {
  const auto fail = [](const fs::path& file) {
    try_write_file(file, "half");
    throw InputError("does not compile");
  };
  EXPECT_THAT([&] { cached_file("a", ".cubin", fail); }, refuses("does not compile"));
  EXPECT_EQ(cached_cubins(), 0);
  EXPECT_EQ(try_read_file(get("a")), "built from a");
}

TEST_F(Cache, ServesManyThreadsAtOnce) {
  constexpr int kKeys = 16;
  constexpr int kRequestsForEach = 4;
  parallel_for(kKeys * kRequestsForEach, [&](int64_t request) {
    const std::string key = std::to_string(request / kRequestsForEach);
    EXPECT_EQ(try_read_file(get(key)), "built from " + key);
  });
  EXPECT_EQ(cached_cubins(), kKeys);
}

TEST_F(Cache, WorksWhereItsFolderCannotBeMade) {
  write("cache", "a file in the way");
  EXPECT_EQ(try_read_file(get("no folder")), "built from no folder");
  EXPECT_EQ(try_read_file(cache()), "a file in the way");
}

TEST_F(Cache, AvoidsAFolderThatOthersMayWriteTo) {
  const fs::path store = get("shared").parent_path().parent_path();
  fs::permissions(store, fs::perms::others_write, fs::perm_options::add);
  EXPECT_FALSE(is_in_cache(get("shared")));
  EXPECT_EQ(try_read_file(get("shared")), "built from shared");
}

}  // namespace
}  // namespace stepgemm
