#include "process.hpp"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <filesystem>

namespace {

std::atomic<int> threads_allowed = INT_MAX;

}  // namespace

// The names are those of the linker's option --wrap.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" decltype(pthread_create) __real_pthread_create;

extern "C" int __wrap_pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                     void* (*start)(void*), void* argument) {
  if (threads_allowed-- <= 0) return EAGAIN;
  return __real_pthread_create(thread, attributes, start, argument);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

void test::allow_threads(int count) { threads_allowed = count; }

bool test::holds_in_child(const std::function<bool()>& check) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    try {
      _exit(check() ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

int test::thread_count() {
  return static_cast<int>(
      std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}));
}

bool test::thread_count_becomes(int count) {
  for (int tries = 0; tries < 10'000 && thread_count() != count; ++tries) usleep(1000);
  return thread_count() == count;
}
