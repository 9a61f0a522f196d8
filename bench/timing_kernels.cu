// Two small kernels that the timing needs. They run only on a GPU.
#ifdef __CUDACC__

// Keeps the stream busy while the host queues a burst behind it.
extern "C" __global__ void delay(long cycles) {
  const long start = clock64();
  while (clock64() - start < cycles) {
  }
}

// Adds a hash of each word and its place to `sum`. The mixing is that of SplitMix64.
extern "C" __global__ void fingerprint(const unsigned long* words, long count,
                                       unsigned long long* sum) {
  unsigned long own = 0;
  for (long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    unsigned long bits = words[i] + (i + 1) * 0x9E37'79B9'7F4A'7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58'476D'1CE4'E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D0'49BB'1331'11EB;
    own += bits ^ (bits >> 31);
  }
  atomicAdd(sum, own);
}

#endif
