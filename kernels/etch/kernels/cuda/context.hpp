// What every device kernel is given. None of them allocates or waits.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <etch/kernels/config.hpp>

struct cublasContext;
struct cudnnContext;

namespace etch::detail::cuda {

/// An index that was out of range. All zero, there is none.
struct BadIndex {
  unsigned long long from_end;  // of the first such index in the array being checked
  Index index;
  Index limit;
  int role;
  int raised;
};

struct Context {
  cudaStream_t stream = nullptr;
  cublasContext* blas = nullptr;
  cudnnContext* dnn = nullptr;
  BadIndex* bad_index = nullptr;  // on the device
  BadIndex* report = nullptr;     // its copy, in pinned memory of the host
  bool tf32 = false;
};

/// Enough threads to fill any device. It is fixed, so that sums do not depend on the device.
inline constexpr Index full_device = Index{1} << 18;

/// Throws an `Error` that names what failed, and why.
[[noreturn]] void fail(const char* what, const char* cause);

/// Fails unless the call succeeded.
void check(cudaError_t status, const char* what);

inline void fill_with_zeros(const Context& context, void* data, Index bytes) {
  if (bytes == 0) return;
  check(cudaMemsetAsync(data, 0, static_cast<std::size_t>(bytes), context.stream),
        "cudaMemsetAsync");
}

}  // namespace etch::detail::cuda
