// The instructions that a kernel calls on the emulator: one function for each wrapper in
// common/ptx, which says what it does. Every kernel includes this, so it includes nothing itself.
#pragma once

namespace emulator {

struct Dim3 {
  unsigned x;
  unsigned y;
  unsigned z;
};

// The compiler gives these bits to every variable that has no initializer.
constexpr unsigned kNeverSet = 0xFEFE'FEFE;

// Each has a line in hooks.cpp, which connects a kernel to it by its plain name.
#pragma GCC visibility push(hidden)
extern "C" {

// threadIdx.x, blockIdx.x, blockDim.x and gridDim.x.
[[gnu::const]] unsigned thread_in_block();
[[gnu::const]] unsigned block_in_grid();
[[gnu::const]] unsigned threads_in_block();
[[gnu::const]] unsigned blocks_in_grid();

// Warps, blocks and clusters.
void syncwarp(unsigned lanes);
void syncthreads();
int warp_uniform(int value);
float shfl_xor(float value, int mask);
unsigned long shfl(unsigned lanes, unsigned long value, int source);
unsigned vote(unsigned lanes, bool yes);
bool elect_one();
void bar_sync(int id, int threads);
void bar_arrive(int id, int threads);
void setmaxnreg_dec(int registers);
void setmaxnreg_inc(int registers);
int cluster_ctarank();
void cluster_sync();
void cluster_sync_relaxed();
void griddepcontrol_wait();
void griddepcontrol_launch_dependents();

// Flags and atomics.
void threadfence(bool is_for_gpu);
unsigned long begin_atomic(void* address, int bytes);
void end_atomic(void* address, int bytes, unsigned long bits);

// Shared memory.
void* shared_storage(unsigned long bytes);
void* static_shared(const char* name, unsigned long bytes, unsigned long alignment);
unsigned shared_address(const void* pointer);
void stmatrix(void* row, unsigned r0, unsigned r1, unsigned r2, unsigned r3);
void st_async(void* address, void* barrier, int rank, float x, float y, float z, float w);
void fence_proxy_async();
void cp_async(void* to, const void* from, int bytes, bool is_wanted);
void cp_async_mbarrier_arrive(void* barrier);

// mbarriers.
void mbarrier_init(void* barrier, int arrivals);
void fence_mbarrier_init();
void mbarrier_arrive(void* barrier);
void mbarrier_arrive_expect_tx(void* barrier, int bytes);
void mbarrier_arrive_cluster(void* barrier, int rank);
void mbarrier_wait(void* barrier, int parity);

// TMA.
void prefetch_tensormap(const void* map);
void retarget_tensormap(void* map, const void* data, int row_bytes);
void tma_prefetch(const void* map, int x, int y);
void tma_load(void* tile, const void* map, int x, int y, void* barrier);
void tma_load_multicast(void* tile, const void* map, int x, int y, void* barrier, unsigned ranks);
void tma_store(const void* map, int x, int y, const void* tile);
void tma_reduce_add(const void* map, int x, int y, const void* tile);
void tma_store_commit_group();
void tma_store_wait_group_read(int pending);

// Tensor cores.
void wgmma_fence();
void wgmma_e4m3(float* d, int n, unsigned long a, unsigned long b, bool accumulate);
void wgmma_bf16(float* d, int n, unsigned long a, unsigned long b, bool accumulate);
struct WgmmaForm {
  bool is_fp16;
  bool transposes_a;
  bool transposes_b;
};
void wgmma_16bit(float* d, int n, unsigned long a, unsigned long b, bool accumulate,
                 WgmmaForm form);
void wgmma_commit_group();
void wgmma_wait_group(int pending);

unsigned cvt_bf16x2(float low, float high);
unsigned cvt_f16x2(float low, float high);
float cvt_f32_f16(unsigned short bits);
unsigned short cvt_e4m3x2(float low, float high);

[[gnu::format(__printf__, 1, 2)]] int print_formatted(const char* format, ...);
[[noreturn]] void assert_failed(const char* condition);
[[noreturn]] void uninitialized_sum();
[[noreturn]] void trap();
}
#pragma GCC visibility pop

}  // namespace emulator
