// Winograd's products for so few tiles that storing the transformed weights would take longer than
// using them. The second half of the weights' transform then happens in registers.
#pragma once

#include <etch/kernels/host/product.hpp>
#include <etch/kernels/host/winograd_products.hpp>

namespace etch::detail::host::winograd {

/// The channels whose weights are transformed at once, where they are not kept.
inline constexpr Index channels_per_transform = 32;

/// The tiles whose sums for one row of points fill the registers.
inline constexpr Index few_tiles = 4;

/// One pass over some channels, for one panel of filters. The planes of its inputs have room for
/// exactly `few_tiles` rows, and it drops what it makes of any that are not in use.
struct FewTiles : ForwardProducts {
  Panels<float> plain;  // the weights, as packed for plain sums
  Index channel;        // the pass's first
  float* scratch;       // as large as the transformed weights would be
};

/// It needs 32 registers of 16 floats, and 3x3 taps of stride 1.
bool suits_few_tiles(int scheme, Index tiles);

void multiply_few_tiles(const FewTiles& pass);

}  // namespace etch::detail::host::winograd
