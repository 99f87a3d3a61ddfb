#include "primitives.hpp"

#include <etch/dsl/primitives/table.hpp>

namespace etch::detail {

std::optional<Layout> view_layout(dsl::PlanView plan, const dsl::Node& node, const Layout& operand,
                                  const Bindings& sizes) {
  std::optional<Layout> layout;
  dsl::with_primitive(node.op, [&]<class Op>(Op* /*primitive*/) {
    if constexpr (Op::kind == dsl::Kind::view) {
      layout = Op::layout(operand, sizes_layout(plan.shape(node.shape), sizes),
                          plan.parameters<Op>(node), sizes);
    }
  });
  return layout;
}

const char* too_short(dsl::PlanView plan, const dsl::Node& node, const Bindings& sizes) {
  const char* blamed = nullptr;
  dsl::with_primitive(node.op, [&]<class Op>(Op* /*primitive*/) {
    if constexpr (requires { Op::too_short({}, {}, {}, sizes); }) {
      blamed = Op::too_short(sizes_layout(plan.shape(plan.node(node.operands[0]).shape), sizes),
                             sizes_layout(plan.shape(node.shape), sizes), plan.parameters<Op>(node),
                             sizes);
    }
  });
  return blamed;
}

}  // namespace etch::detail
