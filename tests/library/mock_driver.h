// A driver that runs nothing, and notes what it is asked. The test program has the soname of the
// real one, so the library finds these functions when it loads that.
#pragma once

#include <cuda.h>

#include <array>
#include <map>
#include <set>
#include <vector>

struct CUctx_st {
  int card = 0;
  int sm_count = 0;
  unsigned long long id = 0;
};

struct CUstream_st {
  CUcontext context = nullptr;
  bool is_capturing = false;
};

namespace mock {

// An H100 SXM and an H100 PCIe.
inline std::array<CUctx_st, 2> primary_contexts = {{{0, 132, 1}, {1, 114, 2}}};

// The thread's, with the current one last.
inline thread_local std::vector<CUcontext> contexts;

struct Allocation {
  CUmemorytype type = CU_MEMORYTYPE_DEVICE;
  int card = 0;
  bool is_mapped_everywhere = false;
};

struct Launch {
  CUcontext context = nullptr;
  unsigned blocks = 0;
};

struct State {
  std::map<const void*, Allocation> allocations;  // by their first address
  bool reaches_pageable_memory = false;

  std::set<int> touched_cards;
  std::vector<Launch> launches;
  int waits = 0;
};

inline State state;

}  // namespace mock
