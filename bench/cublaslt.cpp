// cuBLASLt is column-major, so it computes our D transposed: its A is our B, its B is our A, its m
// is our N, and its n is our M.
#include "bench/cublaslt.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "common/errors.h"
#include "common/numerics/layout_rules.h"

namespace stepgemm {
namespace {

constexpr int kHeuristics = 8;
constexpr uint64_t kWorkspaceBytes = uint64_t{64} << 20;
// Each row of block scales is a multiple of 16 bytes.
constexpr int64_t kScaleAlignment = 4;
// Each copy of the scales starts as well aligned as a buffer.
constexpr int64_t kCopyAlignment = 256 / sizeof(float);

void check(cublasStatus_t status, std::string_view action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw KernelFault(
      fmt::format("cuBLASLt cannot {}: {}", action, CUBLASLT(GetStatusString)(status)));
}

void destroy_layout(cublasLtMatrixLayout_t layout) { CUBLASLT(MatrixLayoutDestroy)(layout); }
void destroy_operation(cublasLtMatmulDesc_t operation) { CUBLASLT(MatmulDescDestroy)(operation); }
void destroy_preference(cublasLtMatmulPreference_t preference) {
  CUBLASLT(MatmulPreferenceDestroy)(preference);
}

using MatrixLayout = Owned<cublasLtMatrixLayout_t, destroy_layout>;

MatrixLayout matrix_layout(cudaDataType type, int64_t rows, int64_t columns, int64_t stride) {
  cublasLtMatrixLayout_t layout = nullptr;
  check(CUBLASLT(MatrixLayoutCreate)(&layout, type, rows, columns, stride), "describe a matrix");
  return MatrixLayout(layout);
}

// The description of one dense multiplication, or of one group, for any of the workload's copies.
class Matmul {
 public:
  Matmul(Device& gpu, cublasLtHandle_t handle, const Baseline& baseline, const Workload& workload,
         const Segment& group)
      : handle_(handle),
        is_fp8_(has_scales(baseline.recipe)),
        beta_(adds_to_d(baseline.recipe) ? 1 : 0) {
    for (const PlacedGemm& copy : workload.copies())
      copies_.push_back(copy.part(group, baseline.recipe));
    const Shape& whole = workload.copies().front().shape;
    const bool along_k = whole.layout == Layout::kAlongK;
    if (is_fp8_ && !whole.groups.empty() && !along_k) pack_a_scales(gpu, a_scale_stride(whole));
    const auto [m, n, given_k] = int_extents(copies_.front().shape);
    // A group along K may have any length, and is given its zeros of padding too.
    const int64_t k = along_k ? round_up(given_k, kScaleBlock) : given_k;
    const cudaDataType operand_type = is_fp8_ ? CUDA_R_8F_E4M3 : CUDA_R_16BF;
    a_ = matrix_layout(operand_type, k, n, stored_k(whole));
    b_ = matrix_layout(operand_type, k, m, stored_k(whole));
    d_ = matrix_layout(adds_to_d(baseline.recipe) ? CUDA_R_32F : CUDA_R_16BF, n, m, n);

    cublasLtMatmulDesc_t operation = nullptr;
    check(CUBLASLT(MatmulDescCreate)(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F),
          "describe a GEMM");
    operation_.reset(operation);
    set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
    set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSB, CUBLAS_OP_N);
    if (is_fp8_) set<int8_t>(CUBLASLT_MATMUL_DESC_FAST_ACCUM, baseline.fast_accumulation ? 1 : 0);
    const RecipeFacts& facts = facts_of(baseline.recipe);
    if (facts.a_scales != Scales::kToken) return;
    const bool has_blocks = facts.b_scales == Scales::kBlock;
    set<int32_t>(CUBLASLT_MATMUL_DESC_A_SCALE_MODE,
                 has_blocks ? CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F
                            : CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F);
    set<int32_t>(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F);
    if (has_blocks) pad_b_scales(gpu, std::span(workload.b_scales()).subspan(group.b_scales));
  }

  std::vector<cublasLtMatmulAlgo_t> heuristics() {
    cublasLtMatmulPreference_t preference = nullptr;
    check(CUBLASLT(MatmulPreferenceCreate)(&preference), "create a preference");
    const Owned<cublasLtMatmulPreference_t, destroy_preference> owner(preference);
    check(
        CUBLASLT(MatmulPreferenceSetAttribute)(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                               &kWorkspaceBytes, sizeof(kWorkspaceBytes)),
        "take a workspace");

    point_at_scales(copies_.front());
    std::array<cublasLtMatmulHeuristicResult_t, kHeuristics> results = {};
    int count = 0;
    const cublasStatus_t status =
        CUBLASLT(MatmulAlgoGetHeuristic)(handle_, operation_.get(), a_.get(), b_.get(), d_.get(),
                                         d_.get(), preference, kHeuristics, results.data(), &count);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) return {};
    check(status, "choose a kernel");
    std::vector<cublasLtMatmulAlgo_t> algorithms;
    for (const auto& result : std::span(results).first(count)) {
      if (result.state == CUBLAS_STATUS_SUCCESS) algorithms.push_back(result.algo);
    }
    return algorithms;
  }

  void enqueue(const cublasLtMatmulAlgo_t& algorithm, int copy, void* workspace) {
    const float alpha = 1;
    const PlacedGemm& gemm = copies_[copy];
    point_at_scales(gemm);
    check(CUBLASLT(Matmul)(handle_, operation_.get(), &alpha, gemm.b, a_.get(), gemm.a, b_.get(),
                           &beta_, gemm.d, d_.get(), gemm.d, d_.get(), &algorithm, workspace,
                           kWorkspaceBytes, gpu_stream()),
          "multiply");
  }

 private:
  template <typename Value>
  void set(cublasLtMatmulDescAttributes_t attribute, Value value) {
    check(CUBLASLT(MatmulDescSetAttribute)(operation_.get(), attribute,
                                           static_cast<const void*>(&value), sizeof(value)),
          "take an attribute");
  }

  void point_at_scales(const PlacedGemm& gemm) {
    if (!is_fp8_) return;
    set<const void*>(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, gemm.b_scales);
    set<const void*>(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, gemm.a_scales);
  }

  // cuBLASLt takes no stride for A's scales, so a group gets a matrix of its own, with M rounded
  // up.
  void pack_a_scales(Device& gpu, int64_t old_stride) {
    const int64_t rows = round_up(copies_.front().shape.m, kScaleAlignment);
    const int64_t blocks = k_blocks(copies_.front().shape);
    const int64_t copy_stride = round_up(rows * blocks, kCopyAlignment);
    a_scales_ = gpu.allocate(copies_.size() * copy_stride * sizeof(float));
    auto* packed = reinterpret_cast<float*>(a_scales_.get());
    for (PlacedGemm& copy : copies_) {
      check_cuda(
          cudaMemcpy2DAsync(packed, rows * sizeof(float), copy.a_scales, old_stride * sizeof(float),
                            rows * sizeof(float), blocks, cudaMemcpyDeviceToDevice, gpu_stream()),
          "copying a group's scales");
      copy.shape.m = rows;
      copy.a_scales = std::exchange(packed, packed + copy_stride);
    }
  }

  // Gives each copy B's scales with the number of K blocks rounded up.
  void pad_b_scales(Device& gpu, std::span<const float> scales) {
    const int64_t columns = k_blocks(copies_.front().shape);
    const int64_t rows = ceil_div(copies_.front().shape.n, kScaleBlock);
    const int64_t row_stride = round_up(columns, kScaleAlignment);
    const int64_t copy_stride = round_up(rows * row_stride, kCopyAlignment);
    std::vector<float> padded(copies_.size() * copy_stride);
    b_scales_ = gpu.allocate(padded.size() * sizeof(float));
    for (int64_t copy = 0; copy < std::ssize(copies_); ++copy) {
      copies_[copy].b_scales = reinterpret_cast<const float*>(b_scales_.get()) + copy * copy_stride;
      for (int64_t row = 0; row < rows; ++row) {
        std::copy_n(&scales[row * columns], columns,
                    &padded[copy * copy_stride + row * row_stride]);
      }
    }
    gpu.upload(b_scales_.get(), padded.data(), padded.size() * sizeof(float));
  }

  cublasLtHandle_t handle_;
  bool is_fp8_;
  float beta_;
  std::vector<PlacedGemm> copies_;
  Buffer a_scales_;
  Buffer b_scales_;
  Owned<cublasLtMatmulDesc_t, destroy_operation> operation_;
  MatrixLayout a_;
  MatrixLayout b_;
  MatrixLayout d_;
};

}  // namespace

Shape cublaslt_shape(const Shape& shape, const Baseline& baseline) {
  if (adds_to_d(baseline.recipe)) {
    return in_layout({round_up(shape.m, kScaleAlignment), shape.n, shape.k, shape.groups},
                     Layout::kAlongK);
  }
  if (!shape.groups.empty()) {
    return {shape.m, shape.n, shape.k, shape.groups, shape.alignment, Layout::kContiguous};
  }
  if (facts_of(baseline.recipe).a_scales != Scales::kToken) return shape;
  return {.m = round_up(shape.m, kScaleAlignment), .n = shape.n, .k = shape.k};
}

Cublaslt::Cublaslt(Device& gpu) : gpu_(&gpu), workspace_(gpu.allocate(kWorkspaceBytes)) {
  cublasLtHandle_t handle = nullptr;
  check(CUBLASLT(Create)(&handle), "start");
  handle_.reset(handle);
}

std::vector<Enqueue> Cublaslt::candidates(const Baseline& baseline,
                                          const Workload& workload) const {
  struct Call {
    std::shared_ptr<Matmul> matmul;
    std::vector<cublasLtMatmulAlgo_t> algorithms;
  };
  std::vector<Call> calls;
  size_t count = 0;
  for (const Segment& group : segments(workload.copies().front().shape)) {
    if (group.rows == 0 || group.k == 0) continue;
    const auto matmul = std::make_shared<Matmul>(*gpu_, handle_.get(), baseline, workload, group);
    calls.push_back({matmul, matmul->heuristics()});
    if (calls.back().algorithms.empty()) return {};
    count = std::max(count, calls.back().algorithms.size());
  }
  std::vector<Enqueue> candidates;
  for (size_t index = 0; index < count; ++index) {
    candidates.emplace_back([calls, index, this](int copy) {
      for (const auto& [matmul, algorithms] : calls) {
        matmul->enqueue(algorithms[index % algorithms.size()], copy, workspace_.get());
      }
    });
  }
  return candidates;
}

}  // namespace stepgemm
