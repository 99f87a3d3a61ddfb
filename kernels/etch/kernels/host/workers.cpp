// OpenMP's runtime would not do here: it hangs in a forked child, and ends the process when it
// cannot start a thread.
#include <pthread.h>
#include <semaphore.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <cstdint>
#include <etch/kernels/host/cores.hpp>
#include <etch/kernels/host/workers.hpp>
#include <span>
#include <thread>
#include <utility>

namespace etch::detail::host {
namespace {

using Clock = std::chrono::steady_clock;

/// Waking a thread takes as long as a small loop does. So an idle worker stays awake for this long,
/// which spans the gaps within a step and between steps.
constexpr std::chrono::milliseconds time_awake{1};

constexpr std::size_t stack_bytes = std::size_t{2} << 20;

/// Spins for some microseconds, and tells whether the condition has come to hold.
template <class Condition>
bool spin_until(const Condition& holds) {
  for (int spins = 0; spins < 4000; ++spins) {
    if (holds()) return true;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");  // `yield` takes no time on a core that runs one thread
#endif
  }
  return false;
}

/// Spins at first, and then lets whoever else wants the core have it.
template <class Condition>
void wait_until(const Condition& holds) {
  if (spin_until(holds)) return;
  while (!holds()) std::this_thread::yield();
}

struct Task {
  void (*work)(void*, int);
  void* context;
  std::fenv_t environment;  // rounding, and whether subnormal numbers count as zero
};

/// One thread. Only the caller that has reserved it may give it a task or stop it.
class Worker {
 public:
  Worker* next_reserved = nullptr;  // a list of those that one caller holds

  bool start() {
    state_ = State::idle;
    reserved_ = false;
    sem_init(&wake_up_, 0, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    const auto enter = [](void* worker) -> void* {
      static_cast<Worker*>(worker)->serve();
      return nullptr;
    };
    const bool started = pthread_create(&thread_, &attributes, enter, this) == 0;
    pthread_attr_destroy(&attributes);
    return started;
  }

  void stop() {
    signal(State::stopping);
    pthread_join(thread_, nullptr);
  }

  bool reserve() {
    return !reserved_.load(std::memory_order_relaxed) &&
           !reserved_.exchange(true, std::memory_order_acquire);
  }

  void offer(const Task& task, int number) {
    task_ = &task;
    number_ = number;
    signal(State::offered);
  }

  /// Waits for the task only if the worker has begun it, so one that has no core holds nothing up.
  void release() {
    State state = state_.load();
    if (state != State::offered || !state_.compare_exchange_strong(state, State::idle))
      wait_until([this] { return state_.load() != State::working; });
    reserved_.store(false, std::memory_order_release);
  }

 private:
  enum class State : std::uint8_t { idle, asleep, offered, working, stopping };

  void signal(State state) {
    if (state_.exchange(state) == State::asleep) sem_post(&wake_up_);
  }

  void wait_for_signal() {
    const auto signalled = [this] { return state_.load() != State::idle; };
    if (spin_until(signalled)) return;
    for (const auto end = Clock::now() + time_awake; Clock::now() < end;) {
      if (signalled()) return;
      std::this_thread::yield();
    }
    State idle = State::idle;
    if (!state_.compare_exchange_strong(idle, State::asleep)) return;
    while (sem_wait(&wake_up_) != 0) continue;  // a signal handler has interrupted it
  }

  void serve() {
    for (State state = State::idle; state != State::stopping;) {
      wait_for_signal();
      state = State::offered;
      if (!state_.compare_exchange_strong(state, State::working)) continue;
      std::fesetenv(&task_->environment);
      task_->work(task_->context, number_);
      state_.store(State::idle, std::memory_order_release);
    }
  }

  std::atomic<bool> reserved_ = false;
  pthread_t thread_{};
  sem_t wake_up_{};
  // The worker spins on this cache line.
  alignas(64) std::atomic<State> state_ = State::idle;
  int number_ = 0;
  const Task* task_ = nullptr;
};

// None of this has a destructor, so it serves the destructors of globals and of thread-locals too.
constinit Worker workers[max_threads - 1];
constinit std::atomic<int> worker_count = 0;
constinit std::atomic<bool> starting = false;  // a lock, which a forked child can clear
constinit std::atomic<bool> unloading = false;
constinit thread_local int most_threads_asked = 1;

std::span<Worker> running_workers() { return {workers, workers + worker_count.load()}; }

/// Gives the number of workers afterwards.
int start_workers(int running, int wanted) {
  int count = running;
  while (count < wanted && workers[count].start()) ++count;
  if (count == wanted) return count;
  // The process has run out of threads or of memory, and the rest of the program needs some too.
  const int kept = running + (count - running) / 2;
  while (count > kept) workers[--count].stop();
  return kept;
}

/// A forked child has none of its parent's workers, and starts its own when it needs them.
[[gnu::constructor(101)]] void prepare_for_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    worker_count = 0;
    starting = false;
    most_threads_asked = 1;
  });
}

/// No worker may outlive its code, which `dlclose` unmaps. The priority puts this after the
/// destructors of globals. A worker can be reserved here only if the process is exiting mid-step.
[[gnu::destructor(101)]] void stop_workers() {
  unloading = true;
  for (Worker& worker : running_workers()) {
    if (worker.reserve()) worker.stop();
  }
}

}  // namespace

/// Each caller adds its own need to the pool, until there is a thread for every core. It does so
/// when it first asks, and not when it finds the workers busy, which would depend on timing.
void start_threads(int threads) {
  threads = std::min(threads, max_threads);
  if (threads <= most_threads_asked || unloading) return;
  const int limit = std::max(threads, usable_cores()) - 1;
  wait_until([] { return !starting.exchange(true); });
  const int running = worker_count;
  const int wanted = std::min(running + threads - most_threads_asked, limit);
  if (wanted > running) worker_count = start_workers(running, wanted);
  starting = false;
  most_threads_asked = threads;
}

void run_with_workers(int threads, void (*work)(void*, int), void* context) {
  start_threads(threads);
  Task task{work, context, {}};
  std::fegetenv(&task.environment);
  Worker* reserved = nullptr;
  int number = 1;
  for (Worker& worker : running_workers()) {
    if (number >= threads) break;
    if (!worker.reserve()) continue;
    worker.offer(task, number++);
    worker.next_reserved = std::exchange(reserved, &worker);
  }
  work(context, 0);
  while (reserved != nullptr) std::exchange(reserved, reserved->next_reserved)->release();
}

}  // namespace etch::detail::host
