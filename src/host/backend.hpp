#pragma once

#include "../environment.hpp"
#include "../run/launcher.hpp"

namespace etch::detail {

class HostBackend final : public Backend {
 public:
  const bool allows_winograd;
  const Index band_bytes;
  /// Whether plain kernels and the interpreter run in place of the fast kernels.
  const bool uses_reference = is_set("ETCH_REFERENCE");

  explicit HostBackend(const Placement& placement);

  /// The one that a host launcher is made for.
  static const HostBackend& of(const Program& program) {
    return static_cast<const HostBackend&>(program.backend);
  }

  [[nodiscard]] const Kernel* find(dsl::Opcode op, DType type) const override;
  [[nodiscard]] LauncherPointer loop_launcher(const Program& program,
                                              const Step& step) const override;
  [[nodiscard]] LauncherPointer band_launcher(const Program& program,
                                              std::span<const Step> steps) const override;
  void copy(std::byte* to, const std::byte* from, Index bytes) const override {
    read(to, from, bytes);
  }
  void wait() const override {}
  void read(std::byte* to, const std::byte* from, Index bytes) const override;
};

}  // namespace etch::detail
