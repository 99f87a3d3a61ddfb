#pragma once

#include "../run/launcher.hpp"
#include "device.hpp"

namespace etch::detail::cuda {

/// Makes launchers that work on whichever stream its context names when they run.
class DeviceBackend final : public Backend {
 public:
  const Queue& queue;
  mutable Context context;  // it takes the libraries' handles when a launcher first needs them

  DeviceBackend(const Queue& own_queue, bool tf32);

  /// The one that a device launcher is made for.
  static const DeviceBackend& of(const Program& program) {
    return static_cast<const DeviceBackend&>(program.backend);
  }

  [[nodiscard]] const Kernel* find(dsl::Opcode op, DType type) const override;
  [[nodiscard]] LauncherPointer loop_launcher(const Program& program,
                                              const Step& step) const override;
  [[nodiscard]] LauncherPointer band_launcher(const Program& /*program*/,
                                              std::span<const Step> /*steps*/) const override {
    return nullptr;
  }
  void copy(std::byte* to, const std::byte* from, Index bytes) const override;
  void wait() const override;
  void read(std::byte* to, const std::byte* from, Index bytes) const override;
};

}  // namespace etch::detail::cuda
