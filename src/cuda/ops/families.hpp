// The device's entries for the primitives, a file for each family.
#pragma once

#include "../backend.hpp"

namespace etch::detail::cuda::ops {

std::span<const Kernel> attention();
std::span<const Kernel> axes();
std::span<const Kernel> convolutions();
std::span<const Kernel> matmuls();
std::span<const Kernel> quantized();
std::span<const Kernel> sources();
std::span<const Kernel> stripes();
std::span<const Kernel> windows();

/// A launcher reads it as it runs, since its stream changes while a graph is recorded.
inline const Context& context_of(const Program& program) {
  return DeviceBackend::of(program).context;
}

/// Whether any of its convolutions takes them. Its pools then do too.
bool has_channels_last_images(const Program& program);

/// Whether the function rounds to `type` the value, or a view of the value, of a node that
/// `matches`.
bool is_any_rounded(const Program& program, DType type, const auto& matches) {
  for (dsl::NodeId id = 1; id < program.plan.node_count(); ++id) {
    if (program.node(id).op != dsl::conversion || program.node(id).type != type) continue;
    dsl::NodeId source = program.node(id).operands[0];
    while (program.kind(source) == dsl::Kind::view) source = program.operands(source)[0];
    if (matches(source)) return true;
  }
  return false;
}

}  // namespace etch::detail::cuda::ops
