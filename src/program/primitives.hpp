// What the primitives say once a call's sizes are known.
#pragma once

#include "bindings.hpp"

namespace etch::detail {

/// The layout of a view, if strides can express it.
std::optional<Layout> view_layout(dsl::PlanView plan, const dsl::Node& node, const Layout& operand,
                                  const Bindings& sizes);

/// Throws unless the sizes suit the node.
void check_fit(dsl::PlanView plan, const dsl::Node& node, const Bindings& sizes);

}  // namespace etch::detail
