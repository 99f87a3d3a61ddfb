// How many cores the process may keep busy. The counts are found at the first call, and again in a
// forked child.
#pragma once

namespace etch::detail::host {

inline constexpr int max_threads = 1024;

/// The tightest CPU quota of the process's control groups and their ancestors, in cores, rounded
/// up. It is `max_threads` if there is none. It reads /proc and /sys below the folder `root`.
int cpu_quota(const char* root = "");

/// The cores that the process's affinity and CPU quota allow.
int usable_cores();

/// OMP_NUM_THREADS, or else the usable cores.
int default_threads();

}  // namespace etch::detail::host
