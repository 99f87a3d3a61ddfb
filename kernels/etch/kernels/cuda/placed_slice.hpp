#pragma once

#include <etch/kernels/cuda/context.hpp>
#include <etch/kernels/placed_slice.hpp>

namespace etch::detail::cuda {

void take_slice(const Context& context, const PlacedSlice& slice, const std::byte* whole,
                const Index* start, std::byte* part);

/// `output` may be `whole`. It writes nothing once a check has failed.
void update_slice(const Context& context, const PlacedSlice& slice, const std::byte* whole,
                  const std::byte* part, const Index* start, std::byte* output);

}  // namespace etch::detail::cuda
