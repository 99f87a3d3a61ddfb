// Winograd's products for so few tiles that storing the transformed weights would take longer than
// using them. The second half of the weights' transform then happens in registers.
#pragma once

#include <etch/kernels/host/product.hpp>
#include <etch/kernels/host/winograd_products.hpp>

namespace etch::detail::host::winograd {

/// The channels whose weights are transformed at once, where they are not kept.
inline constexpr Index channels_per_transform = 32;

/// One pass over some channels, for one panel of filters.
struct FewTiles : ForwardProducts {
  Panels<float> plain;  // the weights, as packed for plain sums
  Index channel;        // the pass's first
  float* scratch;       // as large as the transformed weights would be
};

/// It needs 32 registers of 16 floats, and 3x3 taps of stride 1.
bool suits_few_tiles(int scheme, Index tiles);

void multiply_few_tiles(const FewTiles& pass);

}  // namespace etch::detail::host::winograd
