#include <algorithm>
#include <atomic>
#include <etch/kernels/host/parallel.hpp>

namespace etch::detail::host {
namespace {

constexpr int max_queues = 64;

constinit thread_local Index running_piece = 0;

/// The pieces of one loop, in a run for each thread.
class Job {
 public:
  Job(int threads, Index count, Piece body, const void* context)
      : count_(count),
        pieces_(std::min(count, most_pieces(threads))),
        runs_(std::min(threads, max_queues)),
        body_(body),
        context_(context) {
    for (int q = 0; q < runs_; ++q) queues_[q] = {pieces_ * q / runs_, pieces_ * (q + 1) / runs_};
  }

  /// Returns when every piece has been taken.
  void drain(int worker) noexcept {
    for (int turn = 0; turn < runs_; ++turn) {
      Queue& queue = queues_[(worker + turn) % runs_];
      const std::atomic_ref next(queue.next);
      while (next.load(std::memory_order_relaxed) < queue.end) {
        const Index piece = next.fetch_add(1, std::memory_order_relaxed);
        if (piece >= queue.end) break;
        running_piece = piece;
        body_(context_, count_ * piece / pieces_, count_ * (piece + 1) / pieces_, worker);
      }
    }
    running_piece = 0;
  }

 private:
  struct alignas(64) Queue {
    Index next;
    Index end;
  };

  Index count_;
  Index pieces_;
  int runs_;
  Piece body_;
  const void* context_;
  Queue queues_[max_queues];
};

constinit thread_local Index loops = 0;

}  // namespace

Index current_piece() { return running_piece; }

Index parallel_loops() { return loops; }

void run_pieces(int threads, Index count, Piece body, const void* context) {
  ++loops;
  Job job(threads, count, body, context);
  run_with_workers(
      threads, [](void* shared, int worker) { static_cast<Job*>(shared)->drain(worker); }, &job);
}

}  // namespace etch::detail::host
