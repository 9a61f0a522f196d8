// Two streams that share a buffer. The emulator misses each of the mistakes here.
#include "program.cuh"

constexpr int kCount = 256;

__global__ void add(int* data, int value) { data[threadIdx.x] += value; }

__global__ void reverse(const int* data, int* out) {
  __shared__ struct {
    int data[kCount];
    int spare[kCount];
  } shared;
  // BUG 4: an index runs into the next member of a struct
  shared.data[threadIdx.x + (BUG == 4) * blockDim.x] = data[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = shared.data[kCount - 1 - threadIdx.x + (BUG == 4) * blockDim.x] + threadIdx.x;
}

int main() {
  cudaStream_t first = nullptr;
  cudaStream_t second = nullptr;
  cudaEvent_t added = nullptr;
  CHECK(cudaStreamCreate(&first));
  CHECK(cudaStreamCreate(&second));
  CHECK(cudaEventCreate(&added));
  int* data = nullptr;
  int* out = managed<int>(kCount);
  CHECK(cudaMalloc(&data, kCount * sizeof(int)));
  // BUG 1: global memory is read and was never set
  if (BUG != 1) CHECK(cudaMemsetAsync(data, 0, kCount * sizeof(int), first));

  add<<<1, kCount, 0, first>>>(data, 3);
  CHECK(cudaEventRecord(added, first));
  // BUG 2: one stream does not wait for another
  if (BUG != 2) CHECK(cudaStreamWaitEvent(second, added));
  reverse<<<1, kCount, 0, second>>>(data, out);
  // BUG 3: the host does not wait for a kernel
  if (BUG != 3) CHECK(cudaStreamSynchronize(second));
  std::printf("the last is %d\n", out[kCount - 1]);
  report("all", out, kCount);
}
