#pragma once

#include <algorithm>
#include <atomic>
#include <etch/kernels/host/parallel.hpp>
#include <vector>

namespace test {

using etch::detail::Index;

/// Whether a parallel loop visits each index once, and never has two threads under one number.
inline bool loop_is_right(int threads, Index count = 1000) {
  std::vector<int> visits(count);
  std::vector<std::atomic<int>> inside(threads);
  std::atomic<bool> clashed = false;
  etch::detail::host::parallel_for(threads, count, [&](Index begin, Index end, int worker) {
    if (inside.at(worker)++ != 0) clashed = true;
    for (Index i = begin; i < end; ++i) ++visits[i];
    --inside[worker];
  });
  return !clashed && std::ranges::count(visits, 1) == count;
}

/// Runs a parallel loop when it is destroyed.
struct LastLoop {
  int threads;
  int* successes = nullptr;

  ~LastLoop() {
    if (successes != nullptr && loop_is_right(threads)) ++*successes;
  }
};

}  // namespace test
