#include "primitives.hpp"

#include <etch/dsl/primitives/table.hpp>

#include "../tensor/sizes.hpp"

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

void check_fit(dsl::PlanView plan, const dsl::Node& node, const Bindings& sizes) {
  const dsl::Shape result = plan.shape(node.shape);
  const auto operand = [&] { return plan.shape(plan.node(node.operands[0]).shape); };
  dsl::Misfit misfit;
  dsl::with_primitive(node.op, [&]<class Op>(Op* /*primitive*/) {
    if constexpr (requires { Op::misfit({}, {}, {}, sizes); })
      misfit = Op::misfit(operand(), result, plan.parameters<Op>(node), sizes);
  });
  Index count = 1;
  for (int axis = 0; misfit.op == nullptr && axis < result.rank; ++axis) {
    const Index size = sizes(result.dims[axis]);
    if (size < 0) misfit.op = dsl::rules[node.op].name;
    count = checked_product(count, size);
  }
  if (misfit.op == nullptr) return;
  const std::string from = node.operands[0] == dsl::no_node ? "" : sizes.text(operand()) + " to ";
  throw Error(std::string(misfit.op) + ": with " + sizes.text() + ", " + misfit.cause + ": " +
              from + sizes.text(result));
}

}  // namespace etch::detail
