// Ways to watch and to hinder the test's own process.
#pragma once

#include <functional>

namespace test {

/// Whether `check` gives true in a forked child, which has no workers yet, within a minute.
bool holds_in_child(const std::function<bool()>& check);

int thread_count();

/// Whether the process comes to have this many threads. Linux lists one a little after its join.
bool thread_count_becomes(int count);

/// Makes `pthread_create` fail after this many more calls.
void allow_threads(int count);

}  // namespace test
