#include <algorithm>
#include <atomic>
#include <chrono>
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

  [[nodiscard]] Index pieces() const { return pieces_; }

  /// Returns when every piece has been taken.
  void drain(int worker) noexcept {
    for (int turn = 0; turn < runs_; ++turn) {
      while (run_one((worker + turn) % runs_, worker)) continue;
    }
  }

  /// Gives the milliseconds that sharing the pieces would have saved.
  double rehearse() {
    using Clock = std::chrono::steady_clock;
    using Milliseconds = std::chrono::duration<double, std::milli>;
    Milliseconds busy[max_queues] = {};
    const auto first = Clock::now();
    for (Index taken = 0; taken < pieces_; ++taken) {
      const auto free = static_cast<int>(std::min_element(busy, busy + runs_) - busy);
      const auto start = Clock::now();
      for (int run = free; !run_one(run % runs_, 0);) ++run;
      busy[free] += Clock::now() - start;
    }
    return Milliseconds(Clock::now() - first - *std::max_element(busy, busy + runs_)).count();
  }

 private:
  struct alignas(64) Queue {
    Index next;
    Index end;
  };

  /// Says whether the run had a piece left.
  bool run_one(int run, int worker) {
    Queue& queue = queues_[run];
    const std::atomic_ref next(queue.next);
    if (next.load(std::memory_order_relaxed) >= queue.end) return false;
    const Index piece = next.fetch_add(1, std::memory_order_relaxed);
    if (piece >= queue.end) return false;
    running_piece = piece;
    body_(context_, count_ * piece / pieces_, count_ * (piece + 1) / pieces_, worker);
    running_piece = 0;
    return true;
  }

  Index count_;
  Index pieces_;
  int runs_;
  Piece body_;
  const void* context_;
  Queue queues_[max_queues];
};

constinit thread_local Index loops = 0;
constinit thread_local PieceCount* counter = nullptr;

}  // namespace

PieceCount::PieceCount(bool rehearses) : rehearses(rehearses) { counter = this; }

PieceCount::~PieceCount() { counter = nullptr; }

Index current_piece() { return running_piece; }

Index parallel_loops() { return loops; }

void run_pieces(int threads, Index count, Piece body, const void* context) {
  ++loops;
  Job job(threads, count, body, context);
  if (counter != nullptr) {
    ++counter->loops;
    counter->pieces += job.pieces();
    if (counter->rehearses) {
      counter->saved_ms += job.rehearse();
      return;
    }
  }
  run_with_workers(
      threads, [](void* shared, int worker) { static_cast<Job*>(shared)->drain(worker); }, &job);
}

}  // namespace etch::detail::host
