// Runs the convolution kernels on vectors, with buffers that begin as NaNs.
#pragma once

#include <etch/kernels/host/convolution.hpp>

#include "support/dice.hpp"

namespace test {

template <class T>
std::vector<T> convolve(const etch::detail::host::Convolution<T>& kernel,
                        const std::vector<T>& from, const std::vector<T>& weights,
                        std::size_t count, int threads) {
  std::vector<T> packed(kernel.packed_size(), NAN);
  std::vector<T> result(count, NAN);
  kernel.pack(weights.data(), packed.data(), threads);
  Scratch scratch(kernel.scratch_bytes(threads), threads);
  kernel.run(from.data(), packed.data(), result.data(), scratch);
  return result;
}

template <class T>
std::vector<T> weight_gradient(const etch::detail::host::WeightGradient<T>& kernel,
                               const std::vector<T>& input, const std::vector<T>& output_gradient,
                               int threads) {
  std::vector<T> result(kernel.window.weights(), NAN);
  Scratch scratch(kernel.scratch_bytes(threads), threads);
  kernel.run(input.data(), output_gradient.data(), result.data(), scratch);
  return result;
}

}  // namespace test
