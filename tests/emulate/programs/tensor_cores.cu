// Each form of mma.sync, wmma and wgmma, on random bits.
#include <cuda_bf16.h>
#include <mma.h>

#include "program.cuh"

constexpr int kBlocks = 4;
constexpr int kThreads = 128;
constexpr int kTileWords = 8192;
constexpr int kSums = 16;  // of each thread, at most

struct Format {
  int bits;
  int exponent_bits;  // 0 for integers
};
constexpr Format kE4m3 = {8, 4}, kE5m2 = {8, 5}, kInt8 = {8, 0}, kF16 = {16, 5}, kBf16 = {16, 8},
                 kF32 = {32, 8}, kInt32 = {32, 0};

struct Data {
  uint32_t a[kTileWords];
  uint32_t b[kTileWords];
  uint32_t sums[kThreads][kSums];
};

// The blocks get numbers near 1, numbers far apart, tiny ones, and a few of any kind.
uint32_t random_word(Format format, int block) {
  if (format.exponent_bits == 0)
    return random_bits() | (format.bits == 32 && block == 3 ? 0x7FFF0000 : 0);
  const int fraction_bits = format.bits - 1 - format.exponent_bits;
  const uint32_t top = (1 << format.exponent_bits) - 1;
  uint32_t word = 0;
  for (int shift = 0; shift < 32; shift += format.bits) {
    const uint32_t any = random_bits();
    const uint32_t spread = top == 255 ? 30 : 10;
    const uint32_t tiny =
        top == 255 && format.bits == 16 && any % 4 != 0 ? 57 + any / 4 % 8 : any / 4 % 4;
    const uint32_t exponents[] = {top / 2 - 2 + any % 4, top / 2 - spread / 2 + any % spread, tiny,
                                  any % 64 == 0 ? top - any / 64 % 2 : top / 2};
    const uint32_t fraction =
        random_bits() % 8 == 0 ? 0 : random_bits() & ((1 << fraction_bits) - 1);
    word |= ((any >> 31 << format.exponent_bits | exponents[block]) << fraction_bits | fraction)
            << shift;
  }
  return word;
}

template <typename Form>
__global__ void run_form(Data* all, Form form) {
  extern __shared__ __align__(1024) uint32_t tiles[];
  Data& data = all[blockIdx.x];
  for (int i = threadIdx.x; i < 2 * kTileWords; i += kThreads)
    tiles[i] = i < kTileWords ? data.a[i] : data.b[i - kTileWords];
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  uint32_t d[kSums];
  for (int i = 0; i < kSums; ++i) d[i] = data.sums[threadIdx.x][i];
  form(d, tiles, tiles + kTileWords);
  for (int i = 0; i < kSums; ++i) data.sums[threadIdx.x][i] = d[i];
}

template <typename Form>
void run(const std::string& name, Format a, Format b, Format sum, Form form) {
  static Data* const all = managed<Data>(kBlocks);
  for (int block = 0; block < kBlocks; ++block) {
    for (uint32_t& word : all[block].a) word = random_word(a, block);
    for (uint32_t& word : all[block].b) word = random_word(b, block);
    for (auto& own : all[block].sums) {
      for (uint32_t& word : own) word = random_word(sum, block);
    }
  }
  CHECK(cudaFuncSetAttribute(run_form<Form>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             8 * kTileWords));
  run_form<<<kBlocks, kThreads, 8 * kTileWords>>>(all, form);
  report(name, all, kBlocks);
}

#define D2 "{%0,%1}"
#define D4 "{%0,%1,%2,%3}"
#define D8 "{%0,%1,%2,%3,%4,%5,%6,%7}"
#define D16 "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15}"
#define FOUR(i) "+r"(d[i]), "+r"(d[i + 1]), "+r"(d[i + 2]), "+r"(d[i + 3])
#define SUMS FOUR(0), FOUR(4), FOUR(8), FOUR(12)
#define A_REGISTERS                                                          \
  "r"(a[threadIdx.x]), "r"(a[threadIdx.x + 128]), "r"(a[threadIdx.x + 256]), \
      "r"(a[threadIdx.x + 384])
#define FORM [=] __device__(uint32_t (&d)[kSums], const uint32_t* a, const uint32_t* b)

#define MMA(form, operands, ...)                                            \
  run(                                                                      \
      "mma " form, __VA_ARGS__, FORM {                                      \
        asm("mma.sync.aligned." form " " operands ";"                       \
            : SUMS                                                          \
            : A_REGISTERS, "r"(b[threadIdx.x]), "r"(b[threadIdx.x + 128])); \
      })
#define LONG(sums) sums ",{%16,%17,%18,%19},{%20,%21}," sums
#define SHORT(sums) sums ",{%16,%17},{%20}," sums

void run_mmas() {
  MMA("m16n8k16.row.col.f32.f16.f16.f32", LONG(D4), kF16, kF16, kF32);
  MMA("m16n8k8.row.col.f32.f16.f16.f32", SHORT(D4), kF16, kF16, kF32);
  MMA("m16n8k16.row.col.f16.f16.f16.f16", LONG(D2), kF16, kF16, kF16);
  MMA("m16n8k8.row.col.f16.f16.f16.f16", SHORT(D2), kF16, kF16, kF16);
  MMA("m16n8k16.row.col.f32.bf16.bf16.f32", LONG(D4), kBf16, kBf16, kF32);
  MMA("m16n8k8.row.col.f32.bf16.bf16.f32", SHORT(D4), kBf16, kBf16, kF32);
  MMA("m16n8k8.row.col.f32.tf32.tf32.f32", LONG(D4), kF32, kF32, kF32);
  MMA("m16n8k4.row.col.f32.tf32.tf32.f32", SHORT(D4), kF32, kF32, kF32);
  MMA("m16n8k32.row.col.f32.e4m3.e4m3.f32", LONG(D4), kE4m3, kE4m3, kF32);
  MMA("m16n8k32.row.col.f32.e5m2.e4m3.f32", LONG(D4), kE5m2, kE4m3, kF32);
  MMA("m16n8k32.row.col.s32.s8.u8.s32", LONG(D4), kInt8, kInt8, kInt32);
  MMA("m16n8k16.row.col.satfinite.s32.u8.u8.s32", SHORT(D4), kInt8, kInt8, kInt32);
  MMA("m8n8k16.row.col.s32.s8.s8.s32", D2 ",{%16},{%20}," D2, kInt8, kInt8, kInt32);
}

template <int kM, int kN, int kK, typename Input, typename Stored, typename Sum, typename ALayout,
          typename BLayout>
__device__ void wmma_form(uint32_t (&d)[kSums], const uint32_t* a, const uint32_t* b) {
  namespace wmma = nvcuda::wmma;
  wmma::fragment<wmma::matrix_a, kM, kN, kK, Input, ALayout> a_part;
  wmma::fragment<wmma::matrix_b, kM, kN, kK, Input, BLayout> b_part;
  wmma::fragment<wmma::accumulator, kM, kN, kK, Sum> sums;
  const int warp_start = threadIdx.x / 32 * 1024;
  wmma::load_matrix_sync(a_part, reinterpret_cast<const Stored*>(a + warp_start), 32);
  wmma::load_matrix_sync(b_part, reinterpret_cast<const Stored*>(b + warp_start), 32);
  __syncthreads();
  auto* own = const_cast<uint32_t*>(a) + warp_start;
  for (int i = 0; i < 2 * kSums; ++i) own[i * 32 + threadIdx.x % 32] = d[i % kSums];
  __syncwarp();
  wmma::load_matrix_sync(sums, reinterpret_cast<Sum*>(own), 32, wmma::mem_col_major);
  wmma::mma_sync(sums, a_part, b_part, sums);
  wmma::store_matrix_sync(reinterpret_cast<Sum*>(own), sums, 32, wmma::mem_row_major);
  __syncwarp();
  for (int i = 0; i < kSums; ++i) d[i] = own[i * 32 + threadIdx.x % 32];
}

#define WMMA(input, sum, ...) \
  run("wmma " #__VA_ARGS__, input, input, sum, FORM { wmma_form<__VA_ARGS__>(d, a, b); })

void run_wmmas() {
  using Rows = nvcuda::wmma::row_major;
  using Columns = nvcuda::wmma::col_major;
  using Tf32 = nvcuda::wmma::precision::tf32;
  WMMA(kF16, kF32, 16, 16, 16, half, half, float, Rows, Columns);
  WMMA(kF16, kF16, 32, 8, 16, half, half, half, Columns, Rows);
  WMMA(kBf16, kF32, 8, 32, 16, nv_bfloat16, nv_bfloat16, float, Rows, Rows);
  WMMA(kF32, kF32, 16, 16, 8, Tf32, float, float, Rows, Rows);
  WMMA(kInt8, kInt32, 16, 16, 16, signed char, signed char, int, Columns, Columns);
}

// All of a descriptor but the tile's own address.
constexpr uint64_t layout(uint64_t swizzle_code, uint64_t leading, uint64_t stride,
                          uint64_t start = 0, uint64_t base_offset = 0) {
  return swizzle_code << 62 | base_offset << 49 | stride / 16 << 32 | leading / 16 << 16 |
         start / 16;
}

#define WGMMA(form, operands, bits, ...)                                                         \
  run(                                                                                           \
      "wgmma " form " " operands " " #bits, __VA_ARGS__, FORM {                                  \
        constexpr uint64_t kLayout = bits;                                                       \
        asm volatile("wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned." form " " operands \
                     "; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"       \
                     : SUMS                                                                      \
                     : A_REGISTERS, "l"(kLayout + shared_address(a) % (1 << 18) / 16),           \
                       "l"(kLayout + shared_address(b) % (1 << 18) / 16)                         \
                     : "memory");                                                                \
      })
#define TILES ",%20,%21,"
#define REGISTERS ",{%16,%17,%18,%19},%21,"

void run_wgmmas() {
  WGMMA("m64n32k16.f32.f16.f16", D16 TILES "1,1,1,0,0", layout(1, 16, 1024), kF16, kF16, kF32);
  WGMMA("m64n32k16.f16.f16.f16", D8 TILES "1,-1,1,0,0", layout(2, 16, 512, 32), kF16, kF16, kF16);
  WGMMA("m64n32k16.f32.bf16.bf16", D16 REGISTERS "1,1,-1,0", layout(3, 16, 256), kBf16, kBf16,
        kF32);
  WGMMA("m64n32k16.f32.bf16.bf16", D16 TILES "0,-1,-1,0,0", layout(0, 128, 256), kBf16, kBf16,
        kF32);
  WGMMA("m64n32k16.f32.bf16.bf16", D16 TILES "1,1,1,1,1", layout(0, 2048, 128), kBf16, kBf16, kF32);
  WGMMA("m64n32k16.f32.bf16.bf16", D16 TILES "1,1,1,1,1", layout(1, 4096, 1024), kBf16, kBf16,
        kF32);
  WGMMA("m64n32k16.f32.f16.f16", D16 TILES "1,1,1,1,0", layout(2, 2048, 512), kF16, kF16, kF32);
  WGMMA("m64n32k16.f32.f16.f16", D16 REGISTERS "1,1,1,1", layout(3, 1024, 256), kF16, kF16, kF32);
  WGMMA("m64n32k16.f32.f16.f16", D16 TILES "1,1,1,0,0", layout(1, 16, 1024, 384), kF16, kF16, kF32);
  WGMMA("m64n32k16.f32.f16.f16", D16 TILES "1,1,1,0,0", layout(1, 16, 1024, 384, 3), kF16, kF16,
        kF32);
  WGMMA("m64n32k8.f32.tf32.tf32", D16 TILES "1,1,1", layout(1, 16, 1024, 96), kF32, kF32, kF32);
  WGMMA("m64n32k8.f32.tf32.tf32", D16 REGISTERS "1,1,1", layout(1, 16, 1024), kF32, kF32, kF32);
  WGMMA("m64n32k32.f32.e4m3.e4m3", D16 REGISTERS "1,1,1", layout(1, 16, 1024), kE4m3, kE4m3, kF32);
  WGMMA("m64n32k32.f32.e5m2.e5m2", D16 TILES "1,1,1", layout(1, 16, 1024), kE5m2, kE5m2, kF32);
  WGMMA("m64n32k32.f32.e4m3.e5m2", D16 TILES "1,-1,1", layout(2, 16, 512), kE4m3, kE5m2, kF32);
  WGMMA("m64n32k32.f16.e4m3.e4m3", D8 TILES "1,1,1", layout(1, 16, 1024), kE4m3, kE4m3, kF16);
  WGMMA("m64n32k32.s32.s8.u8", D16 TILES "1", layout(1, 16, 1024), kInt8, kInt8, kInt32);
  WGMMA("m64n32k32.satfinite.s32.u8.u8", D16 REGISTERS "1", layout(1, 16, 1024), kInt8, kInt8,
        kInt32);
}

int main() {
  run_mmas();
  run_wmmas();
  run_wgmmas();
}
