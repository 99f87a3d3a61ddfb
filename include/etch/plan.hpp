#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

namespace etch {

/// What a `jit` object does for some arguments. Printing it gives a line for each kernel.
struct Plan {
  /// Each launch of one call, in order, with its ops and the shapes that it reads and writes.
  std::vector<std::string> kernels;
  /// The memory for intermediate values.
  std::int64_t arena_bytes = 0;
  /// The working memory of the kernels themselves.
  std::int64_t scratch_bytes = 0;
  /// A graph for Graphviz: each op with its options and shape, in a box for each kernel.
  std::string dot;
};

std::ostream& operator<<(std::ostream& stream, const Plan& plan);

}  // namespace etch
