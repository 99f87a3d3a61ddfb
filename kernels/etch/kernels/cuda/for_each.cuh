#pragma once

#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/system_error.h>

#include <etch/kernels/cuda/context.hpp>

namespace etch::detail::cuda {

/// Has the device call `f(i)` for each `i` below `count`, and does not wait for it.
template <class F>
void for_each_index(const Context& context, Index count, F f) {
  try {
    thrust::for_each_n(thrust::cuda::par_nosync.on(context.stream),
                       thrust::counting_iterator<Index>(0), count, f);
  } catch (const thrust::system_error& error) {
    check(static_cast<cudaError_t>(error.code().value()), "launching a kernel");
  }
}

}  // namespace etch::detail::cuda
