// The ways in which the probe banks.cu can touch a tile. The host names them too.
#pragma once

enum class Access : unsigned char {
  kRow,          // 32 words that follow each other
  kColumn,       // the first word of each of 32 rows
  kChunks,       // the first 16 bytes of each of 32 rows
  kAccumulator,  // each thread's first two sums, in BF16
};
