// Evaluates a graph of doubles one node at a time, in row-major order: what any plan must equal.
#pragma once

#include <etch/dsl/passes/compile.hpp>
#include <vector>

namespace test {

using namespace etch::detail;

using Values = std::vector<double>;

/// The one run-time name of the graphs under test.
inline constexpr dsl::NameId rows_name = 5;

std::vector<Index> sizes_at(const dsl::Shape& shape, Index rows);

/// The value of every node.
std::vector<Values> evaluate(const dsl::Graph& graph, const std::vector<Values>& inputs,
                             Index rows);

}  // namespace test
