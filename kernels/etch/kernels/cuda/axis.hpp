// Kernels along one axis of row-major arrays, and random numbers. They compute what their namesakes
// on the host do.
#pragma once

#include <etch/kernels/axis_map.hpp>
#include <etch/kernels/cuda/loop.hpp>
#include <etch/kernels/random.hpp>

namespace etch::detail::cuda {

/// A loop with reductions, whose operands are the input, the positions, and the input again.
Loop argmax_loop(DType type, const AxisShape& shape);

inline constexpr Index cumsum_scratch_bytes = 2 * full_device * largest_total_bytes;
void cumsum(const Context& context, DType type, const AxisShape& shape, bool reverse,
            const void* input, void* output, std::byte* scratch);

void gather(const Context& context, DType type, const Lookup& shape, const void* table,
            const Index* indices, void* output);

/// For `ScatteredTypes`. Values that meet are added in the order of their picks, or the last stays.
Index scatter_scratch_bytes(const Lookup& shape);
void scatter(const Context& context, DType type, const Lookup& shape, bool adds, const void* values,
             const Index* indices, void* table, std::byte* scratch);

/// Copies the indices, with 0 for those outside [0, limit). The first of these raises the context's
/// bad_index, unless it is raised already. No two checks may run at the same time.
void check_indices(const Context& context, const Index* indices, Index count, Index limit, int role,
                   Index* output);

void random_fill(const Context& context, DType type, Distribution distribution, const Index* seed,
                 const Index* draw, void* output, Index count);

}  // namespace etch::detail::cuda
