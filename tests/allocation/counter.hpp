// Counts the whole process's calls of malloc and its relatives, and of pthread_mutex_lock.
#pragma once

#include <cstdint>

namespace test {

std::int64_t allocation_calls();

/// -1 under AddressSanitizer, which needs that function for itself.
std::int64_t lock_calls();

template <class F>
std::int64_t allocations_in(const F& f) {
  const std::int64_t before = allocation_calls();
  f();
  return allocation_calls() - before;
}

}  // namespace test
