// stepgemm's last steps as a library: D[M,N] = A[M,K] x B[N,K]^T on NVIDIA Hopper.
//
// A call adds its kernel to a stream, and does not wait for it. The first call with new shapes
// chooses and compiles a kernel. Later ones allocate nothing, and a CUDA graph can capture them.
// Any thread may call, and its CUDA context stays as it was. A bad argument throws
// std::invalid_argument before anything is written, and any other failure std::runtime_error. This
// header needs C++17, and no header of CUDA.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <vector>

#pragma GCC visibility push(default)
namespace stepgemm {

enum class Type : uint8_t { kE4m3, kBf16, kFp32, kInt32, kFp16, kInt64 };

// A view of memory that the caller owns, of any kind that a kernel can reach. Its rows must begin
// on multiples of 16 bytes. An output may share no byte with another tensor of its call.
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

// E4M3 values with FP32 scales, or BF16 or FP16 values alone. K is the contiguous dimension. In 16
// bits, the rows may be instead: those of any B, and of the A of `gemm` or of a weight gradient.
//   Token scales: [rows, K/128] with strides {1, scale_stride(rows)}, so column-major.
//   Block scales: [rows/128, K/128], row-major. Both divisions round up.
//   Row scales: [rows, 1], or [1, 1] for one that serves the whole matrix.
struct Operand {
  Tensor values;
  Tensor scales = {};
};

// The least stride from one column of token scales to the next. Any larger multiple of 4 will do.
constexpr int64_t scale_stride(int64_t rows) { return (rows + 3) / 4 * 4; }

// What Options::device may be, besides the number of a card.
constexpr int kCurrentGpu = -1;   // that of the thread's context. Without one, that which holds A
constexpr int kEmulator = -2;     // the tensors are in host memory, and the call waits
constexpr int kCompileOnly = -3;  // checks and compiles for Hopper, and needs no card and no data

// It reads and is set like a bool. Options gained one where a program that was built with the first
// release has padding, of any value, so only one pattern of its 32 bits means true.
class Switch {
 public:
  constexpr Switch(bool on = false) : bits_(on ? kOn : 0) {}
  constexpr operator bool() const { return bits_ == kOn; }

 private:
  static constexpr uint32_t kOn = 0xD1B5'4A33;
  uint32_t bits_;
};

struct Options {
  int device = kCurrentGpu;
  void* stream = nullptr;  // a cudaStream_t
  // The SMs that a kernel may occupy. 0 means all of the card's, or of the stream's green context,
  // and 132 where there is no card.
  int sm_count = 0;
  // The letters of the dimensions that become constants of the kernel, which then serves no other
  // value of them. Null means "nk", and "n" for a weight gradient.
  const char* compiled_dims = nullptr;
  // Each contiguous group begins on a multiple of so many rows, itself a multiple of 64.
  int64_t alignment = 128;
  // In 16 or 32 bits, added to each row before D is rounded: [N], or [G, N] if B has groups.
  Tensor bias = {};
  // A row of D has the same bits whatever M is. This forbids splitting K, which small M gains from.
  bool batch_invariant = false;
  // On a card too, read the table of groups and refuse a wrong one, as the emulator always does.
  // The call then waits for its stream. Nothing is read while a graph is captured.
  Switch check_values = false;
};

// In these five, A has token scales and B block scales, or both have row scales, or both have 16
// bits. D has 16 bits, or is FP32. A call's tensors of 16 bits are all BF16, or all FP16.
// N must be a multiple of 8, and K of 16. With no rows, a call does nothing.

// A [M, K], B [N, K], D [M, N].
void gemm(const Operand& a, const Operand& b, const Tensor& d, const Options& options = {});

// A [G, M, K], B [G, N, K], D [G, M, N].
void batched_gemm(const Operand& a, const Operand& b, const Tensor& d, const Options& options = {});

// A [M, K], B [G, N, K], D [M, N]. `row_groups`, Int32 [M], holds each row's group, and -1 for the
// padding after a group. D's padding may be overwritten.
void contiguous_gemm(const Operand& a, const Operand& b, const Tensor& d, const Tensor& row_groups,
                     const Options& options = {});

// What D holds afterwards in the padding of contiguous groups.
enum class Padding : uint8_t {
  kAnything,
  // Zeros. Up to 15 rows after a group are multiplied with it, so they need zeros in A and no bias.
  kZeros,
};

void contiguous_gemm(const Operand& a, const Operand& b, const Tensor& d, const Tensor& row_groups,
                     const Options& options, Padding padding);

// As contiguous_gemm, but `group_ends`, Int32 [G], holds the row after each group's last. The next
// group begins on the following multiple of the alignment. Rows past the last group's padding are
// left alone. `expected_rows`, a typical group's, only helps to choose the kernel. 0 means M / G.
void prefix_sum_gemm(const Operand& a, const Operand& b, const Tensor& d, const Tensor& group_ends,
                     int64_t expected_rows = 0, const Options& options = {},
                     Padding padding = Padding::kAnything);

// As batched_gemm, but only the first counts[g] rows of group g are multiplied and written.
// `counts` is Int32 [G]. `expected_rows`, a typical count, only helps to choose the kernel.
void masked_gemm(const Operand& a, const Operand& b, const Tensor& d, const Tensor& counts,
                 int64_t expected_rows, const Options& options = {});

// D += A x B^T, where A [M, K] and B [N, K] both have token scales or 16 bits, and D [M, N] is
// FP32.
void weight_gradient(const Operand& a, const Operand& b, const Tensor& d,
                     const Options& options = {});

// Throws what weight_gradient would, but launches nothing. It is for a caller who has yet to fill
// D.
void check_weight_gradient(const Operand& a, const Operand& b, const Tensor& d,
                           const Options& options = {});

// As weight_gradient, for groups that lie side by side along K, each padded with zeros to a
// multiple of 128. `group_ks`, Int32 [G], holds each one's length, and D is [G, M, N].
void grouped_weight_gradient(const Operand& a, const Operand& b, const Tensor& d,
                             const Tensor& group_ks, const Options& options = {});

// The same for E4M3 groups that are packed: the memory of A [M, K], which has no gaps, holds each
// group's matrix [M, group_ks[g]] in turn, and so does that of B. Each length is a multiple of 128.
// The scales lie side by side, as above. `workspace` has rank 1, any type, and so many bytes.
constexpr int64_t kPackedWorkspaceBytes = 1 << 19;
void packed_weight_gradient(const Operand& a, const Operand& b, const Tensor& d,
                            const Tensor& group_ks, const Tensor& workspace,
                            const Options& options = {});

// A whole layer of experts: out[t] is the sum of topk_weights[t, j] * expert(topk_ids[t, j], x[t]),
// where expert(e, x) = (silu(x gate^T) * (x up^T)) down^T. H and I are multiples of 128.
//   x, out        BF16 [T, H]
//   w13           E4M3 [E, 2I, H] with block scales: each expert's gate rows, and then its up rows
//   w2            E4M3 [E, H, I] with block scales
//   topk_ids      Int32 or Int64 [T, top]. -1 is an expert that is elsewhere, and adds nothing
//   topk_weights  FP32 [T, top]
//   workspace     of rank 1 and any type. Calls that may run at the same time each need their own
// It is four or five launches, and none depends on the routing. Only x and out may have gaps
// between their rows. Of the options, compiled_dims and alignment have no effect, and there is no
// bias.
void experts(const Tensor& x, const Operand& w13, const Operand& w2, const Tensor& topk_ids,
             const Tensor& topk_weights, const Tensor& out, const Tensor& workspace,
             const Options& options = {});

// The same for one expert that all tokens go through: w13 is [2I, H], and w2 [H, I].
void gated_mlp(const Tensor& x, const Operand& w13, const Operand& w2, const Tensor& out,
               const Tensor& workspace, const Options& options = {});

// The workspace that `experts` needs, or with a `top` of 0 `gated_mlp`. It also serves fewer
// tokens.
int64_t workspace_bytes(int64_t tokens, int64_t hidden, int64_t intermediate, int64_t experts = 1,
                        int64_t top = 0);

// A scale is max(amax, 1e-4) / 448, either as it is or rounded up to a power of two.
enum class Rounding : uint8_t { kExact, kPowerOfTwo };

// `input` is BF16, FP16 or FP32 [R, C], and C is a multiple of 8. Its rows may have gaps between
// them, and so may those of `output`. To [R, C] with token scales.
void quantize_tokens(const Tensor& input, const Operand& output,
                     Rounding rounding = Rounding::kExact, const Options& options = {});
// To [R, C] with block scales.
void quantize_blocks(const Tensor& input, const Operand& output,
                     Rounding rounding = Rounding::kExact, const Options& options = {});
// To the transpose with token scales, [C, R rounded up to 16]. The padding is zeros.
void quantize_channels(const Tensor& input, const Operand& output,
                       Rounding rounding = Rounding::kExact, const Options& options = {});

// To [R, C] with row scales, [R, 1].
void quantize_rows(const Tensor& input, const Operand& output, Rounding rounding = Rounding::kExact,
                   const Options& options = {});
// To `values` [R, C], divided by a given `scale`, FP32 [1, 1]. What is too large becomes 448. The
// scale that just avoids this is the largest of those that quantize_rows finds.
void quantize_tensor(const Tensor& input, const Tensor& scale, const Tensor& values,
                     const Options& options = {});

// Copies row-major FP32 scales [rows, K/128] into the layout of token scales.
void transpose_scales(const Tensor& from, const Tensor& to, const Options& options = {});

// One multiplication to compile for. The operations are the seven above.
struct Problem {
  enum class Operation : uint8_t {
    kGemm,
    kBatched,
    kContiguous,
    kMasked,
    kWeightGradient,
    kGroupedWeightGradient,
    kPrefixSum,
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

// How all problems of a warm-up differ from the usual. A call reads this from its arguments.
struct Variant {
  enum class Scaling : uint8_t { kBlocks, kMatrix, kRows };

  Scaling a_scaling = Scaling::kBlocks;  // of E4M3. Either both go by blocks, or neither does
  Scaling b_scaling = Scaling::kBlocks;
  bool transposed_a = false;  // of 16 bits: M is the contiguous dimension
  bool transposed_b = false;  // N is
  Padding padding = Padding::kAnything;
};

// Fills the disk cache with the kernels that such calls would use, on all cores, and returns how
// many they are. It compiles for the options' device, or for 132 SMs if no such Hopper is there,
// and makes no context. Of a bias only the type counts.
int warm_up(const std::vector<Problem>& problems, const Options& options = {});
// The same for a card of `card_sms` SMs, whichever is there: an H100 PCIe has 114.
int warm_up(const std::vector<Problem>& problems, const Options& options, int card_sms);
// The same for a variant. Here, `card_sms` may be 0, which means the options' device.
int warm_up(const std::vector<Problem>& problems, const Options& options, int card_sms,
            const Variant& variant);

// While a call on kEmulator compiles or runs, its thread calls `hook` several times a second, with
// the time that it has taken so far. If that throws, so does the call, and its outputs are as they
// were. There is one hook for the whole process, and null removes it.
void set_emulator_hook(void (*hook)(double seconds));

// "0.1.0"
const char* version();

}  // namespace stepgemm
#pragma GCC visibility pop
