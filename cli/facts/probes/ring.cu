// The position in the ring of each K block.
#include "steps/05_pipeline/pipeline.cuh"

constexpr int kStages = 4;

extern "C" __global__ void probe(RingPosition<kStages>* positions, int k_blocks) {
  RingPosition<kStages> position;
  for (int k_block = 0; k_block < k_blocks; ++k_block) {
    positions[k_block] = position;
    position.advance();
  }
}
