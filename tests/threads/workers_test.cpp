#include <dlfcn.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <cfenv>
#include <cfloat>
#include <ctime>
#include <etch/kernels/host/cores.hpp>
#include <thread>

#include "loops.hpp"
#include "process.hpp"

using namespace etch::detail::host;
using namespace test;

namespace {

/// What `f` gives on each of the threads. The pieces wait for each other, so none runs two.
template <class F>
auto on_every_thread(int threads, const F& f) {
  std::vector<decltype(f())> results(threads);
  std::atomic<int> arrived = 0;
  parallel_for(threads, threads, [&](Index piece, Index, int) {
    results[piece] = f();
    for (++arrived; arrived < threads;) std::this_thread::yield();
  });
  return results;
}

void flush_subnormals() {
#if defined(__x86_64__)
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#else
  std::fenv_t environment;
  std::fegetenv(&environment);
  environment.__fpcr |= 1 << 24;
  std::fesetenv(&environment);
#endif
}

/// A subnormal result, a subnormal operand, and a sum that must be rounded.
std::vector<float> sensitive_results() {
  const volatile float least = FLT_MIN;
  const volatile float subnormal = FLT_TRUE_MIN;
  return {least / 2, subnormal * 0x1p100F, 1 + least};
}

}  // namespace

TEST_CASE("workers take the caller's floating-point mode for each loop") {
  const auto check = [] {
    std::vector<std::vector<float>> seen;
    std::fenv_t ordinary;
    std::fegetenv(&ordinary);
    for (int mode = 0; mode < 4; ++mode) {
      if (mode == 1) flush_subnormals();
      if (mode == 2) std::fesetround(FE_UPWARD);
      if (mode == 3) std::fesetenv(&ordinary);
      seen.push_back(sensitive_results());
      if (on_every_thread(3, sensitive_results) != std::vector(3, seen.back())) return false;
    }
    return seen[0] != seen[1] && seen[1] != seen[2] && seen[0] == seen[3];
  };
  CHECK(holds_in_child(check));
}

TEST_CASE("idle workers sleep, and wake for the next loop") {
  const auto check = [] {
    on_every_thread(3, gettid);
    usleep(50'000);
    const std::clock_t before = std::clock();
    usleep(100'000);
    const bool slept = std::clock() - before < CLOCKS_PER_SEC / 200;
    on_every_thread(3, gettid);
    return slept && thread_count() == 3;
  };
  CHECK(holds_in_child(check));
}

TEST_CASE("many callers at once share a bounded number of workers") {
  const auto check = [] {
    std::atomic<int> failures = 0;
    std::vector<std::jthread> callers(6);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        for (int k = 0; k < 300; ++k) failures += loop_is_right(2 + k % 3, k) ? 0 : 1;
      });
    }
    callers.clear();
    return failures == 0 && thread_count_becomes(std::clamp(usable_cores(), 4, 1 + 6 * 3));
  };
  CHECK(holds_in_child(check));
}

TEST_CASE("a loop runs on the threads that could be started, and leaves room for others") {
  const int allowed = GENERATE(0, 1, 6);
  const auto check = [&] {
    allow_threads(allowed);
    return loop_is_right(64) && loop_is_right(64) && thread_count_becomes(1 + allowed / 2);
  };
  CHECK(holds_in_child(check));
}

TEST_CASE("a thread that is ending can run a loop") {
  const int threads_before = GENERATE(1, 2);
  int successes = 0;
  std::jthread([&] {
    thread_local const LastLoop last{3, &successes};
    successes += loop_is_right(threads_before) ? 1 : 0;
  }).join();
  CHECK(successes == 2);
}

TEST_CASE("a process that is exiting can run a loop") {
  const int threads_before = GENERATE(1, 2);
  const auto check = [&]() -> bool {
    std::atexit([] { _exit(on_every_thread(3, gettid)[0] > 0 && loop_is_right(3) ? 0 : 1); });
    loop_is_right(threads_before);
    std::exit(1);
  };
  CHECK(holds_in_child(check));
}

TEST_CASE("dlclose ends a library's workers, even those that its destructors start") {
  const int threads_before = GENERATE(1, 2);
  const auto check = [&] {
    int successes = 0;
    for (int round = 0; round < 3; ++round) {
      void* library = dlopen(ETCH_PLUGIN, RTLD_NOW);
      if (library == nullptr) return false;
      const auto run_loops = reinterpret_cast<void (*)(int, int*)>(dlsym(library, "run_loops"));
      run_loops(threads_before, &successes);
      dlclose(library);
    }
    // The library's handlers for forks must have gone with it.
    return successes == 6 && thread_count_becomes(1) && holds_in_child([] { return true; });
  };
  CHECK(holds_in_child(check));
}
