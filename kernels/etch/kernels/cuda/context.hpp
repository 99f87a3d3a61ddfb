// What every device kernel is given. None of them allocates or waits.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <etch/kernels/config.hpp>
#include <type_traits>

struct cublasLtContext;
struct cudnnContext;

namespace etch::detail::cuda {

/// An index that was out of range. All zero, there is none.
struct BadIndex {
  unsigned long long from_end;  // of the first such index in the array being checked
  Index index;
  Index limit;
  int role;
  int raised;
  unsigned arrivals;  // of the blocks of a check
};

struct Context {
  cudaStream_t stream = nullptr;
  cublasLtContext* blas = nullptr;
  cudnnContext* dnn = nullptr;
  BadIndex* bad_index = nullptr;  // on the device
  BadIndex* report = nullptr;     // its copy, in pinned memory of the host
  bool tf32 = false;
};

/// Enough threads to fill any device. It is fixed, so that sums do not depend on the device.
inline constexpr Index full_device = Index{1} << 18;

/// The shared memory that a block may have on every device from Ampere on.
inline constexpr int most_shared_bytes = 96 << 10;

/// Throws an `Error` that names what failed, and why.
[[noreturn]] void fail(const char* what, const char* cause);

/// Fails unless the call succeeded.
void check(cudaError_t status, const char* what);

struct LaunchSize {
  Index blocks;
  int threads;
  Index shared_bytes = 0;
  Index blocks_y = 1;
  Index blocks_z = 1;
};

/// Launches a kernel that takes one struct, unless the grid is empty. Unlike `<<<>>>`, it reports
/// no earlier error of the caller's.
void launch(const void* kernel, const LaunchSize& size, cudaStream_t stream, const void* arguments);

template <class Arguments>
void launch(void (*kernel)(Arguments), const LaunchSize& size, cudaStream_t stream,
            const std::type_identity_t<Arguments>& arguments) {
  launch(reinterpret_cast<const void*>(kernel), size, stream, &arguments);
}

/// CUB takes the thread's last error for its own. So this comes before each of its algorithms, in
/// case the caller has met and handled one.
inline void forget_last_error() { cudaGetLastError(); }

inline bool is_aligned(const void* address, Index bytes) {
  return reinterpret_cast<std::uintptr_t>(address) % static_cast<std::uintptr_t>(bytes) == 0;
}

inline void fill_with_zeros(const Context& context, void* data, Index bytes) {
  if (bytes == 0) return;
  check(cudaMemsetAsync(data, 0, static_cast<std::size_t>(bytes), context.stream),
        "cudaMemsetAsync");
}

}  // namespace etch::detail::cuda
