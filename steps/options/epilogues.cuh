// What the library's callers may ask of D, as epilogues of the main loop: FP32, and a bias.
#pragma once

#include "steps/14_grouped_contiguous/store.cuh"

// In the place of a Store, whose arguments it takes.
template <typename Bf16Store, int kN>
class StoreFp32 {
 public:
  using Arguments = typename Bf16Store::Arguments;
  using Staging = Nothing;

  __device__ StoreFp32(Arguments arguments, Staging& /*staging*/, int warp)
      : d_{{arguments.destination, arguments.n}, arguments.d_map}, row_(warp * kWarpRows) {}

  template <int kRegisters>
  __device__ void take(float (&sum)[kRegisters], Job job, int column) {
    d_.template store_fp32<2 * kRegisters>(sum, job.row + row_, job.column + column,
                                           job.rows - row_);
  }

  __device__ void finish() const {}

 private:
  TileOutput<kN, sizeof(float), 0> d_;
  int row_;
};

// Adds the bias, and passes the sums on. Its values have kBytes bytes, or 0 if there is none.
template <typename Next, int kN, int kBytes, bool kIsFp16 = false>
class WithBias : public Next {
 public:
  __device__ WithBias(typename Next::Arguments arguments, typename Next::Staging& staging, int warp)
      : Next(arguments, staging, warp), d_{{arguments.destination, arguments.n}, arguments.d_map} {}

  template <int kRegisters>
  __device__ void take(float (&sum)[kRegisters], Job job, int column) {
    d_.template add_bias<2 * kRegisters>(sum, job.column + column, job.group);
    Next::take(sum, job, column);
  }

 private:
  TileOutput<kN, 0, kBytes, kIsFp16> d_;
};
