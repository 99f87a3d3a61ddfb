#pragma once

namespace etch {

/// Runs a step on the processor.
struct Host {
  /// 0 means OMP_NUM_THREADS if that is set, and otherwise as many cores as the process's affinity
  /// and its container's CPU quota allow. If fewer threads can be started, the results are the
  /// same.
  int threads = 0;
  /// Keeps to plain sums of products. Otherwise a convolution of 3x3 to 5x5 taps may use Winograd's
  /// transforms, which are faster and round differently.
  bool direct_convolution = false;
};

}  // namespace etch
