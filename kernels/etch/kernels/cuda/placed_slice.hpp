#pragma once

#include <etch/kernels/cuda/context.hpp>
#include <etch/kernels/placed_slice.hpp>

namespace etch::detail::cuda {

void take_slice(const Context& context, const PlacedSlice& slice, const std::byte* whole,
                const Index* start, std::byte* part);

/// `output` may be `whole`. If there is a `guard` and it is raised, nothing is written.
void update_slice(const Context& context, const PlacedSlice& slice, const std::byte* whole,
                  const std::byte* part, const Index* start, std::byte* output,
                  const BadIndex* guard);

}  // namespace etch::detail::cuda
