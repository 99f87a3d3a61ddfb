#pragma once

#include "../runtime/launcher.hpp"
#include "device.hpp"

namespace etch::detail::cuda {

/// Makes launchers that work on whichever stream its context names when they run.
class DeviceBackend final : public Backend {
 public:
  mutable Context context;  // it takes the libraries' handles when a launcher first needs them

  DeviceBackend(const Queue& queue, bool tf32)
      : context{.stream = queue.stream, .fault = queue.fault, .report = queue.report, .tf32 = tf32},
        queue_(queue) {}

  [[nodiscard]] Target target() const override { return Target::device; }
  [[nodiscard]] std::unique_ptr<Launcher> launcher(const Program& program, const Step& step,
                                                   const void* const* kernels) const override;
  void wait() const override;
  void read(std::byte* to, const std::byte* from, Index bytes) const override;

 private:
  const Queue& queue_;
};

}  // namespace etch::detail::cuda
