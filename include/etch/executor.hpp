#pragma once

namespace etch {

/// Runs a step on the processor.
struct Host {
  /// 0 means OMP_NUM_THREADS if that is set, and otherwise every core that the process may use.
  int threads = 0;
};

}  // namespace etch
