// Winograd's products for so few tiles that storing the transformed weights would take longer than
// using them. The second half of the weights' transform then happens in registers.
#pragma once

#include <etch/kernels/host/product.hpp>
#include <etch/kernels/host/winograd_transforms.hpp>

namespace etch::detail::host::winograd {

/// The channels whose weights are transformed at once, where they are not kept.
inline constexpr Index channels_per_transform = 32;

/// One pass over some channels, for one panel of filters.
struct FewTiles {
  Index tiles;
  Planes inputs;  // from the pass's first channel
  Index input_row;
  Panels<float> weights;  // as packed for plain sums
  Index channel;
  Index depth;
  Planes products;  // which it adds to, unless the channel is the first
  Index product_row;
  float* scratch;  // as large as the transformed weights would be
};

/// It needs 32 registers of 16 floats.
bool suits_few_tiles(Index tiles);

void multiply_few_tiles(const FewTiles& pass);

}  // namespace etch::detail::host::winograd
