// A linear map along one axis, or its transpose, on arrays of float or double. The host lists which
// cells each one adds up, since finding them takes doubles and divisions.
#pragma once

#include <etch/kernels/axis_map.hpp>
#include <etch/kernels/cuda/context.hpp>
#include <vector>

namespace etch::detail::cuda {

template <class T>
struct MapAxis {
  /// What `run` needs a copy of on the device.
  static std::vector<std::byte> table_of(const MappedLines& lines);

  static void run(const Context& context, const MappedLines& lines, const std::byte* table,
                  const T* from, T* to);
};

}  // namespace etch::detail::cuda
