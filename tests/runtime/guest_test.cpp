// The runtime in somebody else's process, and in an installation of its own.
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <array>
#include <atomic>
#include <cfenv>
#include <csignal>
#include <functional>
#include <thread>

#include "common/runtime/nvrtc_compiler.h"
#include "common/runtime/source.h"
#include "tests/runtime/fill_kernel.h"
#include "tests/runtime/scratch.h"

namespace stepgemm {
namespace {

namespace fs = std::filesystem;
using testing::Each;
using testing::HasSubstr;
using testing::StartsWith;
using Values = std::array<int, 32>;

constexpr std::string_view kIncrement = "values[threadIdx.x] += 1; __syncthreads();";

// A copy of the library, which shares no state with any other.
class Copy {
 public:
  explicit Copy(const fs::path& folder) {
    fs::create_directories(folder);
    fs::copy_file(GUEST_LIBRARY, folder / "guest.so");
    library_ = dlopen((folder / "guest.so").c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library_ == nullptr) throw std::runtime_error(dlerror());
  }

  template <typename Result = const char*, typename... Arguments>
  Result call(const char* name, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(library_, name))(arguments...);
  }
  std::string run(const fs::path& kernel, Values& values, double patience_seconds = 0.1) const {
    return call("guest_run", kernel.c_str(), values.data(), static_cast<int>(values.size()),
                patience_seconds);
  }
  [[nodiscard]] std::string compile() const { return call("guest_compile", "steps/fill.cu"); }

 private:
  void* library_;
};

class Guest : public Scratch {
 protected:
  fs::path kernel(std::string_view body) {
    return write("kernel.cu",
                 "extern \"C\" __global__ void gemm(int* values) {" + std::string(body) + "}");
  }

  Copy install(const std::string& prefix, const std::string& library_folder = "lib") {
    const fs::path sources = path(prefix) / "share/stepgemm";
    fs::create_directories(sources / "steps");
    fs::copy(source_root() / "common", sources / "common", fs::copy_options::recursive);
    try_write_file(sources / "steps/fill.cu", kFillKernel);
    return Copy(path(prefix) / library_folder);
  }

  void SetUp() override {
    Scratch::SetUp();
    if (!fs::exists(GUEST_LIBRARY)) GTEST_SKIP() << "a bundle does not carry " GUEST_LIBRARY;
    set_variable("STEPGEMM_ROOT", "");
  }

  Values values_ = {};
};

TEST_F(Guest, TwoCopiesRunOneKernelFromSeveralThreads) {
  const std::array copies = {Copy(path("first")), Copy(path("second"))};
  const fs::path file = kernel(kIncrement);
  std::array<Values, 4> values = {};
  std::vector<std::jthread> threads;
  for (size_t i = 0; i < values.size(); ++i) {
    threads.emplace_back([&, i] {
      for (int run = 0; run < 3; ++run) EXPECT_EQ(copies.at(i % 2).run(file, values.at(i)), "");
    });
  }
  threads.clear();
  EXPECT_THAT(values, Each(Each(3)));
}

TEST_F(Guest, KeepsAKernelInsideBorrowedMemory) {
  EXPECT_THAT(Copy(path("lib")).run(kernel("values[threadIdx.x + 1] = 1;"), values_),
              HasSubstr("at offset 128 of a buffer of 128 bytes"));
}

TEST_F(Guest, RoundsToNearestWhateverTheHostDoes) {
  const Copy copy(path("lib"));
  values_.fill((1 << 24) + 1);
  std::fesetround(FE_UPWARD);
  EXPECT_EQ(copy.run(kernel("values[threadIdx.x] = float(values[threadIdx.x]);"), values_), "");
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_THAT(values_, Each(1 << 24));
}

TEST_F(Guest, StopsAnEndlessLoopInAThreadThatBlocksSignals) {
  std::jthread([&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    EXPECT_THAT(Copy(path("lib")).run(kernel("while (true) {}"), values_),
                StartsWith("endless loop"));
  });
}

// As a garbage collector's, this handler opens the page that was touched.
void open_page(int /*signal*/, siginfo_t* info, void* /*context*/) {
  mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE);
}

// Runs `action` while a kernel of another thread waits for it, and returns the kernel's error.
std::string during_launch(const Copy& copy, const fs::path& kernel,
                          const std::function<void()>& action) {
  Values values = {};
  std::string error;
  std::atomic<bool> ended = false;
  std::jthread launcher([&] {
    constexpr double kPatienceSeconds = 1e6;
    error = copy.run(kernel, values, kPatienceSeconds);
    ended = true;
  });
  while (std::atomic_ref(values[0]) == 0 && !ended) std::this_thread::yield();
  action();
  std::atomic_ref<int>(values[1]).store(1);
  launcher.join();
  return error;
}

// It waits for the host, and at last overflows its stack.
constexpr std::string_view kWaitThenCrash = R"(
  if (threadIdx.x != 0) return;
  volatile int* flags = values;
  for (flags[0] = 1; flags[1] == 0;) continue;
  volatile char large[1 << 20];
  large[0] = 1;)";

TEST_F(Guest, SharesTheSignalOfACrashWithAHostThatRecovers) {
  struct sigaction host = {};
  struct sigaction before = {};
  host.sa_sigaction = open_page;
  host.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &host, &before);
  const auto touch_closed_page = [] {
    void* page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *static_cast<volatile char*>(page) = 1;
    munmap(page, 1);
  };
  EXPECT_THAT(during_launch(Copy(path("lib")), kernel(kWaitThenCrash), touch_closed_page),
              HasSubstr("This crashed"));
  sigaction(SIGSEGV, &before, &host);
  EXPECT_EQ(host.sa_sigaction, open_page);
}

TEST_F(Guest, LetsTheHostDieOfItsOwnSignal) {
  const Copy copy(path("lib"));
  const auto crash = [&] {
    const rlimit no_core = {};
    setrlimit(RLIMIT_CORE, &no_core);
    during_launch(copy, kernel(kWaitThenCrash), [] { raise(SIGBUS); });
  };
  EXPECT_EXIT(crash(), testing::KilledBySignal(SIGBUS), "");
}

TEST_F(Guest, RunsInAChildThatWasForkedDuringALaunch) {
  const Copy copy(path("lib"));
  const auto fork_and_run = [&] {
    EXPECT_TRUE(succeeds(start_child([&] {
      EXPECT_EQ(copy.run(kernel(kIncrement), values_), "");
      EXPECT_THAT(values_, Each(1));
    })));
  };
  EXPECT_THAT(during_launch(copy, kernel(kWaitThenCrash), fork_and_run), HasSubstr("This crashed"));
}

TEST_F(Guest, CompilesForAHostThatIgnoresItsChildren) {
  EXPECT_TRUE(succeeds(start_child([&] {
    signal(SIGCHLD, SIG_IGN);
    const Copy copy(path("lib"));
    EXPECT_EQ(copy.run(kernel(kIncrement), values_), "");
    EXPECT_THAT(copy.run(kernel("unknown;"), values_), HasSubstr("does not compile"));
  })));
}

TEST_F(Guest, BlamesAFullDiskAndNotTheKernel) {
  const Copy copy(path("lib"));
  const fs::path file =
      kernel("static const int table[99999] = {1}; values[2] = table[values[1]];");
  EXPECT_TRUE(succeeds(start_child([&] {
    limit_file_size(100'000);  // enough for the source, but not for the object
    EXPECT_THAT(copy.run(file, values_), HasSubstr("on a disk with room"));
  })));
}

TEST_F(Guest, PrefersTheSourcesOfItsOwnInstallation) {
  for (const std::string folder : {"bin", "lib64", "lib/x86_64-linux-gnu"}) {
    const std::string prefix = "prefix-" + folder.substr(0, folder.find('/'));
    const Copy copy = install(prefix, folder);
    EXPECT_EQ(copy.call("guest_sources"), fs::canonical(path(prefix) / "share/stepgemm"));
  }
}

TEST_F(Guest, AsksForARecentGccUntilItGetsOne) {
  const Copy copy(path("lib"));
  const fs::path old = write("old-g++", "#!/bin/sh\necho '#define __GNUC__ 11'\n");
  fs::permissions(old, fs::perms::owner_all);
  for (const fs::path& compiler : {old, path("absent")}) {
    set_variable("STEPGEMM_CXX", compiler);
    EXPECT_THAT(copy.run(kernel(kIncrement), values_), HasSubstr("needs GCC 12 or later"));
  }
  set_variable("STEPGEMM_CXX", "");
  EXPECT_EQ(copy.run(kernel(kIncrement), values_), "");
}

TEST_F(Guest, SaysWhetherItHasNvrtcUntilItGetsIt) {
  if (!have_nvrtc()) GTEST_SKIP() << "no NVRTC";
  const Copy copy = install("prefix");
  set_variable("STEPGEMM_NVRTC", path("absent.so"));
  EXPECT_FALSE(copy.call<bool>("guest_has_nvrtc"));
  EXPECT_THAT(copy.compile(), HasSubstr("STEPGEMM_NVRTC names no NVRTC"));
  set_variable("STEPGEMM_NVRTC", "");
  EXPECT_TRUE(copy.call<bool>("guest_has_nvrtc"));
  EXPECT_EQ(copy.compile(), "");
}

TEST_F(Guest, SharesCubinsWithAnInstallationElsewhere) {
  if (!have_nvrtc()) GTEST_SKIP() << "no NVRTC";
  EXPECT_EQ(install("here").compile(), "");
  EXPECT_EQ(install("there").compile(), "");
  EXPECT_EQ(cached_cubins(), 1);
}

TEST_F(Guest, TellsTwoBuildsOfOneNvrtcVersionApart) {
  if (!have_nvrtc()) GTEST_SKIP() << "no NVRTC";
  EXPECT_EQ(install("here").compile(), "");

  Dl_info loaded = {};
  dladdr(dlsym(dlopen("libnvrtc.so.13", RTLD_NOW | RTLD_NOLOAD), "nvrtcVersion"), &loaded);
  std::string library = try_read_file(loaded.dli_fname).value_or("");
  // The type and the name of the note that holds the build's ID.
  constexpr std::string_view kBuildIdNote("\3\0\0\0GNU\0", 8);
  library.at(library.find(kBuildIdNote) + kBuildIdNote.size()) ^= 1;
  set_variable("STEPGEMM_NVRTC", write("other-nvrtc.so", library));
  EXPECT_EQ(install("there").compile(), "");
  EXPECT_EQ(cached_cubins(), 2);
}

}  // namespace
}  // namespace stepgemm
