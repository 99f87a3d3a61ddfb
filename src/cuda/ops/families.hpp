// The device's entries for the primitives, a file for each family.
#pragma once

#include "../backend.hpp"

namespace etch::detail::cuda::ops {

std::span<const Kernel> attention();
std::span<const Kernel> axes();
std::span<const Kernel> products();
std::span<const Kernel> quantized();
std::span<const Kernel> sources();
std::span<const Kernel> stripes();
std::span<const Kernel> windows();

/// A launcher reads it as it runs, since its stream changes while a graph is recorded.
inline const Context& context_of(const Program& program) {
  return DeviceBackend::of(program).context;
}

}  // namespace etch::detail::cuda::ops
