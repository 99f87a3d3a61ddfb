// Splits work across threads. The split depends only on the sizes and the thread count, so a
// result never depends on timing.
#pragma once

#include <cstddef>
#include <etch/kernels/config.hpp>

namespace etch::detail::host {

/// What the caller lends a kernel. `scratch` is 64-byte aligned, and as large as the kernel's
/// `scratch_bytes` asked for with this thread count.
struct Workspace {
  int threads = 1;
  std::byte* scratch = nullptr;
};

/// The threads that OpenMP would use: OMP_NUM_THREADS, or the cores this process may run on.
int default_threads();

/// Calls `body(context, worker)` once for each worker in [0, threads), and waits for them.
void run_workers(int threads, void (*body)(const void* context, int worker), const void* context);

/// Gives each worker one run of [0, count), as `body(begin, end, worker)`.
template <class Body>
void parallel_for(int threads, Index count, const Body& body) {
  if (threads <= 1 || count <= 1) {
    if (count > 0) body(Index{0}, count, 0);
    return;
  }
  const auto share = [&](int worker) {
    const Index begin = count * worker / threads;
    const Index end = count * (worker + 1) / threads;
    if (begin < end) body(begin, end, worker);
  };
  // Always the whole team: OpenMP allocates when the size changes.
  run_workers(
      threads,
      [](const void* context, int worker) { (*static_cast<decltype(&share)>(context))(worker); },
      &share);
}

/// The threads worth waking to read or write this many elements: all or one.
constexpr int threads_for_elements(int threads, Index elements) {
  return elements >= (Index{1} << 16) ? threads : 1;
}

/// The threads worth waking for this many multiply-adds.
constexpr int threads_for_products(int threads, double products) {
  return products >= 5e5 ? threads : 1;
}

}  // namespace etch::detail::host
