// The parts of a program in words, for plans, traces and errors.
#pragma once

#include "../run/geometry.hpp"

namespace etch::detail {

/// As "float[2, 3]".
std::string type_text(const Geometry& geometry, dsl::NodeId id);

/// A node's options, as "stride=[2, 2] groups=4". Those at their defaults are left out.
std::string options_text(const Geometry& geometry, dsl::NodeId id);

/// The outputs of a step, but for those that only pass between its works.
std::vector<ArrayId> lasting_outputs(const Program& program, std::size_t step);

/// A step's ops, and the types of what it reads and writes.
std::string step_text(const Geometry& geometry, std::size_t number);

/// The whole program for Graphviz: a node for each op, and a box around those of each kernel.
std::string dot_text(const Geometry& geometry);

}  // namespace etch::detail
