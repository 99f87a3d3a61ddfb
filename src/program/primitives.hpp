// What the primitives say once a call's sizes are known.
#pragma once

#include "bindings.hpp"

namespace etch::detail {

/// The layout of a view, if strides can express it.
std::optional<Layout> view_layout(dsl::PlanView plan, const dsl::Node& node, const Layout& operand,
                                  const Bindings& sizes);

/// Null if the sizes suit the node, and otherwise the name of the op to blame.
const char* too_short(dsl::PlanView plan, const dsl::Node& node, const Bindings& sizes);

}  // namespace etch::detail
