// The only file that knows OpenMP.
#include <omp.h>

#include <algorithm>
#include <atomic>
#include <etch/kernels/host/parallel.hpp>
#include <exception>
#include <thread>
#include <utility>

namespace etch::detail::host {
namespace {

constexpr int max_queues = 64;
constexpr Index pieces_per_thread = 16;

/// The pieces of one loop, in a run for each thread.
class Job {
 public:
  Job(int threads, Index count, Piece body, const void* context)
      : count_(count),
        pieces_(std::min(count, pieces_per_thread * threads)),
        runs_(std::min(threads, max_queues)),
        body_(body),
        context_(context) {
    for (int q = 0; q < runs_; ++q) queues_[q] = {pieces_ * q / runs_, pieces_ * (q + 1) / runs_};
  }

  /// Returns when every piece has been taken.
  void drain(int worker) {
    for (int turn = 0; turn < runs_; ++turn) {
      Queue& queue = queues_[(worker + turn) % runs_];
      const std::atomic_ref next(queue.next);
      while (next.load(std::memory_order_relaxed) < queue.end) {
        const Index piece = next.fetch_add(1, std::memory_order_relaxed);
        if (piece >= queue.end) break;
        body_(context_, count_ * piece / pieces_, count_ * (piece + 1) / pieces_, worker);
      }
    }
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

/// It spins at first, and then lets whoever else wants the core have it.
template <class Condition>
void wait_until(const Condition& holds) {
  constexpr int patience = 4000;
  for (int spins = 0; !holds(); spins = std::min(spins + 1, patience)) {
    if (spins == patience) std::this_thread::yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
}

/// Threads that help with whatever job is open. The leader waits only for those that have come in,
/// so one that has lost its core holds nothing up, as it would at a barrier.
class Team {
 public:
  void lead(Job& job) {
    job_ = &job;
    ++turn_;
    job.drain(0);
    ++turn_;
    wait_until([this] { return inside_ == 0; });
  }

  void help(int worker) {
    for (Index seen = 0; seen != over;) {
      wait_until([&] { return turn_.load(std::memory_order_relaxed) != seen; });
      seen = turn_;
      if (seen == over || seen % 2 == 0) continue;
      ++inside_;
      if (turn_ == seen) job_->drain(worker);
      --inside_;
    }
  }

  void dismiss() { turn_ = over; }

 private:
  static constexpr Index over = -1;

  alignas(64) std::atomic<Index> turn_ = 0;  // odd while a job is open
  Job* job_ = nullptr;
  alignas(64) std::atomic<int> inside_ = 0;
};

thread_local Team* own_team = nullptr;
thread_local Index loops = 0;

}  // namespace

int default_threads() { return omp_get_max_threads(); }

Index parallel_loops() { return loops; }

// Each region has the whole team, since OpenMP allocates when its size changes. Within the caller's
// own parallel region the team is smaller, and still drains every queue.

void run_pieces(int threads, Index count, Piece body, const void* context) {
  ++loops;
  Job job(threads, count, body, context);
  if (own_team != nullptr) {
    own_team->lead(job);
    return;
  }
#pragma omp parallel num_threads(threads) default(none) shared(job)
  job.drain(omp_get_thread_num());
}

void with_team(int threads, void (*work)(void*), void* context) {
  Team team;
  std::exception_ptr failure;
#pragma omp parallel num_threads(threads) default(none) shared(team, failure) \
    firstprivate(work, context)
  if (omp_get_thread_num() > 0) {
    team.help(omp_get_thread_num());
  } else {
    own_team = &team;
    try {
      work(context);
    } catch (...) {
      failure = std::current_exception();
    }
    own_team = nullptr;
    team.dismiss();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace etch::detail::host
