// For tests that change a process's user or limits, or that kill it.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <cstring>
#include <etch/error.hpp>
#include <string>

namespace test {

/// Calls `work` in a new process. Gives "done", the message of its `etch::Error`, or else how the
/// process ended.
template <class Work>
std::string in_child(const Work& work) {
  int ends[2] = {};
  REQUIRE(pipe(ends) == 0);
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    const auto report = [&](const char* text) {
      _exit(write(ends[1], text, std::strlen(text)) < 0);
    };
    try {
      work();
      report("done");
    } catch (const etch::Error& error) {
      report(error.what());
    } catch (...) {
      report("it threw something else");
    }
  }
  close(ends[1]);
  char text[1000] = {};
  const ssize_t size = read(ends[0], text, sizeof text - 1);
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status)) return "signal " + std::to_string(WTERMSIG(status));
  return size > 0 ? text : "status " + std::to_string(WEXITSTATUS(status));
}

}  // namespace test
