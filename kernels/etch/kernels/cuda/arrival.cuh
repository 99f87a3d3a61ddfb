#pragma once

#include <etch/kernels/cuda/chunk.cuh>

namespace etch::detail::cuda {

/// Whether this block is the last of `blocks` to get here. That one sees all that the others have
/// written, so it can finish their work without a second launch. All of a block's threads call
/// this. The counter starts at 0, and ends there.
ETCH_DEVICE bool arrives_last(unsigned* counter, unsigned blocks) {
  __threadfence();
  __syncthreads();
  const bool is_last = threadIdx.x == 0 && atomicInc(counter, blocks - 1) == blocks - 1;
  if (__syncthreads_or(is_last) == 0) return false;
  __threadfence();
  return true;
}

}  // namespace etch::detail::cuda
