// stepgemm's last steps as a library: D[M,N] = A[M,K] x B[N,K]^T on NVIDIA Hopper.
//
// A call adds its kernel to a stream, and does not wait for it. The first call with new shapes
// chooses and compiles a kernel. Later ones allocate nothing, and a CUDA graph can capture them.
// Any thread may call. A bad argument throws std::invalid_argument before anything is launched, and
// any other failure std::runtime_error. This header needs C++17, and no header of CUDA.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <vector>

#pragma GCC visibility push(default)
namespace stepgemm {

enum class Type : uint8_t { kE4m3, kBf16, kFp32, kInt32 };

// A view of memory that the caller owns. Its rows must begin on multiples of 16 bytes.
struct Tensor {
  static constexpr int kMaxRank = 3;

  Tensor() = default;  // absent
  // Strides count elements. Without any, it is row-major and has no gaps.
  Tensor(const void* data, Type type, std::initializer_list<int64_t> shape,
         std::initializer_list<int64_t> strides = {});

  const void* data = nullptr;
  Type type = Type::kE4m3;
  int rank = 0;
  std::array<int64_t, kMaxRank> shape = {};
  std::array<int64_t, kMaxRank> strides = {};
};

// E4M3 values with FP32 scales, or BF16 values alone. K is the contiguous dimension.
//   Token scales: [rows, K/128] with strides {1, scale_stride(rows)}, so column-major.
//   Block scales: [rows/128, K/128], row-major. Both divisions round up.
struct Operand {
  Tensor values;
  Tensor scales = {};
};

// The least stride from one column of token scales to the next. Any larger multiple of 4 will do.
constexpr int64_t scale_stride(int64_t rows) { return (rows + 3) / 4 * 4; }

// What Options::device may be, besides the number of a card.
constexpr int kCurrentGpu = -1;
constexpr int kEmulator = -2;     // the tensors are in host memory, and the call waits
constexpr int kCompileOnly = -3;  // checks and compiles for Hopper, and needs no card and no data

struct Options {
  int device = kCurrentGpu;
  void* stream = nullptr;  // a cudaStream_t
  // The SMs that a kernel may occupy. 0 means all of the card's, and 132 where there is none.
  int sm_count = 0;
  // The letters of the dimensions that become constants of the kernel, which then serves no other
  // value of them. Null means "nk", and "n" for a weight gradient.
  const char* compiled_dims = nullptr;
  // Each contiguous group begins on a multiple of so many rows, itself a multiple of 64.
  int64_t alignment = 128;
  // BF16 or FP32, added to each row before D is rounded: [N], or [G, N] if B has groups.
  Tensor bias = {};
  // A row of D has the same bits whatever M is. This forbids splitting K, which small M gains from.
  bool batch_invariant = false;
};

// In these four, A has token scales and B block scales, or both are BF16. D is BF16 or FP32.
// N must be a multiple of 8, and K of 16. With no rows, a call does nothing.

// A [M, K], B [N, K], D [M, N].
void gemm(const Operand& a, const Operand& b, const Tensor& d, const Options& options = {});

// A [G, M, K], B [G, N, K], D [G, M, N].
void batched_gemm(const Operand& a, const Operand& b, const Tensor& d, const Options& options = {});

// A [M, K], B [G, N, K], D [M, N]. `row_groups`, Int32 [M], holds each row's group, and -1 for the
// padding after a group. D's padding may be overwritten.
void contiguous_gemm(const Operand& a, const Operand& b, const Tensor& d, const Tensor& row_groups,
                     const Options& options = {});

// As batched_gemm, but only the first counts[g] rows of group g are multiplied and written.
// `counts` is Int32 [G]. `expected_rows`, a typical count, only helps to choose the kernel.
void masked_gemm(const Operand& a, const Operand& b, const Tensor& d, const Tensor& counts,
                 int64_t expected_rows, const Options& options = {});

// D += A x B^T, where A [M, K] and B [N, K] both have token scales, and D [M, N] is FP32.
void weight_gradient(const Operand& a, const Operand& b, const Tensor& d,
                     const Options& options = {});

// The same for groups that lie side by side along K, each padded with zeros to a multiple of 128.
// `group_ks`, Int32 [G], holds each one's length, and D is [G, M, N].
void grouped_weight_gradient(const Operand& a, const Operand& b, const Tensor& d,
                             const Tensor& group_ks, const Options& options = {});

// A scale is max(amax, 1e-4) / 448, either as it is or rounded up to a power of two.
enum class Rounding : uint8_t { kExact, kPowerOfTwo };

// `input` is BF16 or FP32 [R, C] without gaps, and C is a multiple of 8. `output` has no gaps
// either. To [R, C] with token scales.
void quantize_tokens(const Tensor& input, const Operand& output,
                     Rounding rounding = Rounding::kExact, const Options& options = {});
// To [R, C] with block scales.
void quantize_blocks(const Tensor& input, const Operand& output,
                     Rounding rounding = Rounding::kExact, const Options& options = {});
// To the transpose with token scales, [C, R rounded up to 16]. The padding is zeros.
void quantize_channels(const Tensor& input, const Operand& output,
                       Rounding rounding = Rounding::kExact, const Options& options = {});

// Copies row-major FP32 scales [rows, K/128] into the layout of token scales.
void transpose_scales(const Tensor& from, const Tensor& to, const Options& options = {});

// One multiplication to compile for. The operations are the six above.
struct Problem {
  enum class Operation : uint8_t {
    kGemm,
    kBatched,
    kContiguous,
    kMasked,
    kWeightGradient,
    kGroupedWeightGradient,
  };

  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  Operation operation = Operation::kGemm;
  int64_t groups = 1;
  int64_t expected_rows = 0;  // 0 means M
  Type input = Type::kE4m3;
  Type output = Type::kBf16;  // ignored for a weight gradient
};

// Fills the disk cache with the kernels that such calls would use, on all cores, and returns how
// many they are. It compiles for Hopper and needs no card, unless the device is kEmulator. Of a
// bias only the type counts.
int warm_up(const std::vector<Problem>& problems, const Options& options = {});

// "0.1.0"
const char* version();

}  // namespace stepgemm
#pragma GCC visibility pop
