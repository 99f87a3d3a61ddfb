// The only file that knows OpenMP.
#include <omp.h>

#include <algorithm>
#include <atomic>
#include <etch/kernels/host/parallel.hpp>

namespace etch::detail::host {
namespace {

constexpr int max_queues = 64;
constexpr Index pieces_per_thread = 16;

/// The next piece of one run, on a cache line of its own.
struct alignas(64) Queue {
  Index next;
  Index end;
};

}  // namespace

int default_threads() { return omp_get_max_threads(); }

void run_pieces(int threads, Index count, Piece body, const void* context) {
  const Index pieces = std::min(count, pieces_per_thread * threads);
  const int runs = std::min(threads, max_queues);
  Queue queues[max_queues];
  for (int q = 0; q < runs; ++q) queues[q] = {pieces * q / runs, pieces * (q + 1) / runs};

  // Always the whole team, since OpenMP allocates when its size changes. Within the caller's own
  // parallel region the team is smaller, and still drains every queue.
#pragma omp parallel num_threads(threads) default(none) shared(queues) \
    firstprivate(runs, pieces, count, body, context)
  {
    const int worker = omp_get_thread_num();
    for (int turn = 0; turn < runs; ++turn) {
      Queue& queue = queues[(worker + turn) % runs];
      const std::atomic_ref next(queue.next);
      while (next.load(std::memory_order_relaxed) < queue.end) {
        const Index piece = next.fetch_add(1, std::memory_order_relaxed);
        if (piece >= queue.end) break;
        body(context, count * piece / pieces, count * (piece + 1) / pieces, worker);
      }
    }
  }
}

}  // namespace etch::detail::host
