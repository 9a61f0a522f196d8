// What C++ and the toolkit's headers offer a kernel, and the mistakes of a first week with CUDA.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cassert>
#include <cmath>
#include <vector>

#include "program.cuh"

constexpr int kCount = 2 * 3 * 2 * 4 * 2 * 3;

__constant__ float weights[4];
__device__ int table[5] = {3, 1, 4, 1, 5};
__device__ const char* greeting = "hello";
__managed__ int launches;

struct Shape {
  __device__ virtual int corners() const = 0;
};
struct Triangle : Shape {
  __device__ int corners() const override { return 3; }
};
struct Square : Shape {
  __device__ int corners() const override { return 4; }
};

__device__ __noinline__ int corners_of(const Shape& shape) { return shape.corners(); }
__device__ __noinline__ int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

struct Result {
  double exact[4];
  float rounded[4];
  int integers[4];
};

__global__ void compute(const float* in, Result* out, float* approximate, int limit) {
  __shared__ float neighbours[24];
  __shared__ float others[24];
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const int i = block * 24 + thread;
  // BUG 1: a load from one element past the buffer
  const float x = in[i + (BUG == 1)];
  // BUG 2: a store past the end of a __shared__ array
  neighbours[thread + (BUG == 2) * limit] = x;
  others[thread] = -x;
  __syncthreads();
  // BUG 3: an assertion fails
  assert(i < limit || BUG != 3);

  int digits[10];
  for (int d = 0; d < 10; ++d) digits[d] = table[(i + d) % 5];
  const Triangle triangle;
  const Square square;
  const half2 pair = __floats2half2_rn(x, neighbours[23 - thread]);
  out[i] = {
      {sqrt(fabs(double{x})), 1 / double{x}, fmod(double{x}, 0.7), remainderf(x, others[0])},
      {x * weights[i % 4] - others[23 - thread], __high2float(pair * pair + pair),
       __bfloat162float(__float2bfloat16(x) * __float2bfloat16(1.7F)), float(__nv_fp8_e4m3(x))},
      {digits[i % 10], fibonacci(i % 8),
       corners_of(x > 0 ? static_cast<const Shape&>(triangle) : square),
       __float2int_rn(x) / (i % 7 + 1)}};
  approximate[i] = expf(x / 9) + sinf(x * 1e6F) + logf(fabsf(x)) + powf(1.1F, x) + tanhf(x) +
                   erff(x) + float(cos(x * 1e9));
  if (i == 100) {
    printf("%s from (%d, %d, %d): %8.3f %lld\n", greeting, blockIdx.x, blockIdx.y, blockIdx.z, x,
           1LL << 40);
    ++launches;
  }
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) std::printf("argument %s\n", argv[i]);
  std::vector<float> values(kCount);
  for (float& value : values) value = static_cast<int>(random_bits()) / 1e8F;
  const float some_weights[] = {0.1F, 0.2F, 0.3F, 0.4F};
  CHECK(cudaMemcpyToSymbol(weights, some_weights, sizeof(some_weights)));
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreate(&stream));
  float* in = nullptr;
  CHECK(cudaMalloc(&in, kCount * (BUG == 4 ? 1 : sizeof(float))));
  // BUG 4: a copy into a buffer that is too small
  CHECK(cudaMemcpyAsync(in, values.data(), kCount * sizeof(float), cudaMemcpyHostToDevice, stream));
  // BUG 5: the host follows a pointer from cudaMalloc
  if (BUG == 5) std::printf("%f\n", in[3]);

  auto* out = managed<Result>(kCount);
  auto* approximate = managed<float>(kCount);
  // BUG 6: more shared memory than the kernel is allowed
  compute<<<dim3(2, 3, 2), dim3(4, 2, 3), BUG == 6 ? 60000 : 0, stream>>>(in, out, approximate, 20);
  report("results", out, kCount);
  int close = 0;
  for (int i = 0; i < kCount; ++i) {
    const float x = values[i];
    const double sum = std::exp(x / 9.0) + std::sin(double{x * 1e6F}) + std::log(std::abs(x)) +
                       std::pow(double{1.1F}, x) + std::tanh(x) + std::erf(x) + std::cos(x * 1e9);
    close += std::abs(approximate[i] - sum) < 1e-5;
  }
  std::printf("%d of %d are close, after %d launch\n", close, kCount, launches);
  CHECK(cudaFree(in));
}
