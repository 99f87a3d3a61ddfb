#pragma once

#include <etch/kernels/dtype.hpp>
#include <etch/kernels/host/copy.hpp>

namespace etch::detail::host {

/// As `copy_matrix`, to floats from elements of `type`, which is one of `FloatStorage`.
void widen_matrix(float* to, Strides to_strides, const void* from, DType type, Strides from_strides,
                  Index rows, Index columns);

}  // namespace etch::detail::host
