#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <etch/kernels/config.hpp>
#include <etch/kernels/host/cores.hpp>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>

namespace etch::detail::host {
namespace {

/// Whether a list such as "rw,cpu,cpuacct" names the CPU controller.
bool names_cpu(const std::string& list) {
  return ("," + list + ",").find(",cpu,") != std::string::npos;
}

/// mountinfo writes a space or a backslash as a backslash and three octal digits.
std::string unescaped(std::string path) {
  for (std::size_t at = 0; at + 3 < path.size(); ++at) {
    if (path[at] != '\\') continue;
    const auto digit = [&](std::size_t k) { return path[at + k] - '0'; };
    path.replace(at, 4, 1, static_cast<char>(digit(1) * 64 + digit(2) * 8 + digit(3)));
  }
  return path;
}

/// The process's group, from lines such as "0::/a/b" (version 2) or "4:cpu,cpuacct:/a/b".
std::string own_group(const std::string& root, bool version2) {
  std::ifstream file(root + "/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string path;
  while (getline(file, number, ':') && getline(file, controllers, ':') && getline(file, path)) {
    if (version2 ? controllers.empty() : names_cpu(controllers)) return path;
  }
  return "";
}

/// One group's own quota. Where there is none, the file is missing, or says "max" or -1.
int quota_in(const std::string& folder, bool version2) {
  Index quota = 0;
  Index period = 0;
  if (version2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return max_threads;
  return static_cast<int>(std::min<Index>((quota - 1) / period + 1, max_threads));
}

/// The affinity of the main thread, so that it does not matter which thread asks first.
int cores_by_affinity() {
  cpu_set_t sets[8];  // Linux takes at most 8192 cores
  if (sched_getaffinity(getpid(), sizeof sets, sets) == 0) return CPU_COUNT_S(sizeof sets, sets);
  return std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
}

// Not local statics: a fork during the initialisation of one would leave the child waiting for it.
constinit std::atomic<int> known_cores = 0;
constinit std::atomic<int> known_default = 0;

[[gnu::constructor(101)]] void forget_at_forks() {
  pthread_atfork(nullptr, nullptr, [] { known_cores = known_default = 0; });
}

}  // namespace

int cpu_quota(const char* root) {
  int tightest = max_threads;
  std::ifstream mounts(std::string(root) + "/proc/self/mountinfo");
  // A line is "ID PARENT DEVICE TOP_GROUP FOLDER ... - TYPE SOURCE OPTIONS".
  for (std::string line; getline(mounts, line);) {
    const std::size_t dash = line.find(" - cgroup");
    if (dash == std::string::npos) continue;
    const bool version2 = line.compare(dash, 11, " - cgroup2 ") == 0;
    if (!version2 && !names_cpu(line.substr(line.rfind(' ') + 1))) continue;
    std::string skipped;
    std::string top;
    std::string folder;
    std::istringstream(line) >> skipped >> skipped >> skipped >> top >> folder;
    top = top == "/" ? "" : unescaped(top);
    folder = root + unescaped(folder);

    // A container may mount only its own part of the hierarchy.
    std::string group = own_group(root, version2) + "/";
    if (!group.starts_with(top + "/")) continue;
    group.erase(0, top.size());
    while (!group.empty()) {
      group.erase(group.rfind('/'));
      tightest = std::min(tightest, quota_in(folder + group, version2));
    }
  }
  return tightest;
}

int usable_cores() {
  if (known_cores == 0) known_cores = std::min(cores_by_affinity(), cpu_quota());
  return known_cores;
}

int default_threads() {
  if (known_default == 0) {
    const char* text = std::getenv("OMP_NUM_THREADS");  // of a list, the first number counts
    const long named = text == nullptr ? 0 : std::strtol(text, nullptr, 10);
    known_default =
        named > 0 ? static_cast<int>(std::min<long>(named, max_threads)) : usable_cores();
  }
  return known_default;
}

}  // namespace etch::detail::host
