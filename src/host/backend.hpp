#pragma once

#include "../environment.hpp"
#include "launchers.hpp"

namespace etch::detail {

class HostBackend final : public Backend {
 public:
  explicit HostBackend(bool direct_convolution) : direct_(direct_convolution) {}

  [[nodiscard]] Target target() const override { return Target::host; }

  [[nodiscard]] std::unique_ptr<Launcher> launcher(const Program& program, const Step& step,
                                                   const void* const* kernels) const override {
    if (auto made = make_loop_launcher(program, step, kernels)) return made;
    if (auto made = plain_ ? make_reference_launcher(program, step, kernels) : nullptr) return made;
    if (auto made = make_product_launcher(program, step, kernels, !direct_)) return made;
    return make_plain_launcher(program, step.work);
  }

  [[nodiscard]] std::unique_ptr<Launcher> chain_launcher(
      const Program& program, std::span<const Step> steps,
      const void* const* kernels) const override {
    return plain_ ? nullptr : make_chain_launcher(program, steps, kernels);
  }

  void wait() const override {}

  void read(std::byte* to, const std::byte* from, Index bytes) const override {
    std::copy_n(from, bytes, to);
  }

 private:
  bool direct_;
  bool plain_ = is_set("ETCH_REFERENCE");
};

}  // namespace etch::detail
