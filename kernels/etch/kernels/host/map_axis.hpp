#pragma once

#include <etch/kernels/axis_map.hpp>

namespace etch::detail::host {

/// Applies a map, or its transpose, to the middle axis of [outer, size, inner]; float or double.
template <class T>
void map_axis(const AxisMap& map, bool transposed, Index outer, Index inner, const T* from, T* to,
              int threads);

}  // namespace etch::detail::host
