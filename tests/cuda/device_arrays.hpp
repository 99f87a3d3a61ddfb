// What the tests of the device's kernels share.
#pragma once

#include <etch/kernels/cuda/convolution.hpp>
#include <etch/kernels/cuda/matmul.hpp>

#include "support/dice.hpp"

namespace test {

using namespace etch::detail;

template <class T>
struct SharedAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)

  T* allocate(std::size_t count) {
    void* memory = nullptr;
    cuda::check(cudaMallocManaged(&memory, count * sizeof(T)), "cudaMallocManaged");
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t /*count*/) { cudaFree(memory); }

  bool operator==(const SharedAllocator&) const = default;
};

/// An allocation of exactly these elements, which both sides can use.
template <class T>
using Shared = std::vector<T, SharedAllocator<T>>;

template <class T, class Values>
Shared<T> shared(const Values& values) {
  return {values.begin(), values.end()};
}

template <class T>
std::byte* bytes_of(Shared<T>& array, Index offset = 0) {
  return reinterpret_cast<std::byte*>(array.data() + offset);
}

/// Full of NaNs.
inline Shared<std::byte> room(Index bytes) {
  Shared<std::byte> all(bytes, std::byte{0xff});
  return all;
}

inline void wait() { cuda::check(cudaDeviceSynchronize(), "waiting for the device"); }

inline const cuda::Context& context() {
  static const cuda::Context shared{.blas = cuda::create_blas(), .dnn = cuda::create_dnn()};
  return shared;
}

template <class F>
void for_seeds(int seeds, const F& f) {
  for (int seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    f(dice);
  }
}

}  // namespace test
