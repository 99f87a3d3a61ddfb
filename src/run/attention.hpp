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
  bool is_gradient = false;

  /// The gradient makes the scores again, and takes four more products.
  [[nodiscard]] double multiply_adds() const {
    const Index each = is_gradient ? 3 * call.depth + 2 * call.width : call.depth + call.width;
    return static_cast<double>(call.heads() * call.queries) *
           static_cast<double>(call.keys * each) * (call.causal ? 0.5 : 1);
  }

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
