// Counts calls of the CUDA runtime, which the linker sends through counter.cpp.
#pragma once

#include <cstddef>
#include <functional>

namespace test {

struct Calls {
  int allocations = 0;  // and releases
  int waits = 0;
  int captures = 0;
  int graph_launches = 0;
  std::size_t copied_bytes = 0;
};

Calls count_calls(const std::function<void()>& work);

}  // namespace test
