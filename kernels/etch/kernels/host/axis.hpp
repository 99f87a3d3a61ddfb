// Kernels that work along one axis of row-major arrays.
#pragma once

#include <etch/kernels/axis_map.hpp>
#include <etch/kernels/dtype.hpp>
#include <optional>

namespace etch::detail::host {

/// The position of each line's first maximum; a NaN counts as the maximum. `size` is at least 1.
void argmax(DType type, const AxisShape& shape, const void* input, std::int64_t* output,
            int threads);

/// Running totals from the front, or from the back if `reverse`. Floats are summed in double.
void cumsum(DType type, const AxisShape& shape, bool reverse, const void* input, void* output,
            int threads);

/// output[o, j, i] = input[o, indices[o, j, i], i], for j below `picks`. The indices are in range.
void gather(DType type, const AxisShape& shape, Index picks, const void* input,
            const std::int64_t* indices, void* output, int threads);

/// The transpose of `gather`, for `ScatteredTypes`: adds each value at its index, in an array of
/// zeros. Unless it `Adds`, the last value stays.
template <bool Adds>
void scatter(DType type, const AxisShape& shape, Index picks, const void* values,
             const std::int64_t* indices, void* output, int threads);

/// Copies the indices, clamped to [0, limit), and gives the first that was outside.
std::optional<Index> clamp_indices(const std::int64_t* indices, Index count, Index limit,
                                   std::int64_t* output, int threads);

}  // namespace etch::detail::host
