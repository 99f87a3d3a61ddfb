// Kernels along one axis of row-major arrays, and random numbers. They compute what their namesakes
// on the host do.
#pragma once

#include <etch/kernels/axis_map.hpp>
#include <etch/kernels/cuda/context.hpp>
#include <etch/kernels/dtype.hpp>
#include <etch/kernels/random.hpp>

namespace etch::detail::cuda {

Index argmax_scratch_bytes(const AxisShape& shape);
void argmax(const Context& context, DType type, const AxisShape& shape, std::byte* input,
            std::byte* output, std::byte* scratch);

inline constexpr Index cumsum_scratch_bytes = 2 * full_device * Index{sizeof(double)};
void cumsum(const Context& context, DType type, const AxisShape& shape, bool reverse,
            const void* input, void* output, std::byte* scratch);

void gather(const Context& context, DType type, const Lookup& shape, const void* table,
            const Index* indices, void* output);

/// For `ScatteredTypes`. Values that meet are added in the order of their picks, or the last stays.
Index scatter_scratch_bytes(const Lookup& shape);
void scatter(const Context& context, DType type, const Lookup& shape, bool adds, const void* values,
             const Index* indices, void* table, std::byte* scratch);

/// Copies the indices, with 0 for those outside [0, limit). The first of these raises the context's
/// bad_index, unless it is raised already.
void check_indices(const Context& context, const Index* indices, Index count, Index limit, int role,
                   Index* output);

void random_fill(const Context& context, DType type, Distribution distribution, const Index* seed,
                 const Index* draw, void* output, Index count);

}  // namespace etch::detail::cuda
