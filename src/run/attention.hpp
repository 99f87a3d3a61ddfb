// What the back ends' launchers of attention and its gradient share.
#pragma once

#include <etch/kernels/attention.hpp>

#include "launcher.hpp"

namespace etch::detail {

/// A call at known sizes, which does not have its addresses yet.
struct AttentionGeometry {
  static constexpr std::size_t most_operands = 13;

  AttentionCall call;
  std::size_t count = 0;
  HeadArray AttentionCall::* arrays[most_operands] = {};  // that each operand of the work is

  [[nodiscard]] AttentionCall with(Operands operands) const {
    AttentionCall located = call;
    for (std::size_t k = 0; k < count; ++k) (located.*arrays[k]).data = operands[k];
    return located;
  }
};

/// A real mask is the only operand that the kernels cannot read in 16 bits.
Contract attention_contract(const Program& program, const dsl::Node& node);

AttentionGeometry attention_geometry_of(const Geometry& geometry, const Work& work);

}  // namespace etch::detail
