// The transforms of Winograd's F(4x4, 3x3) (Lavin and Gray, 2016), on floats.
//
// A tile of 4x4 outputs is A' [(G g G') * (B' d B)] A, for weights g and 6x6 inputs d. The 36
// elementwise products become matrix products over the channels. The weights' gradient is
// G' [(A y A') * (B' d B)] G. Each transform here works on vectors of channels.
#pragma once

#include <etch/kernels/config.hpp>

namespace etch::detail::host::winograd {

inline constexpr Index side = 4;  // of a tile's outputs
inline constexpr Index input_side = side + 2;
inline constexpr Index points = input_side * input_side;

/// Some of a tile's outputs, with a bit for each in row-major order.
using OutputSet = std::uint32_t;

/// Where the 36 planes of transformed values are.
struct Planes {
  float* data;
  Index stride;
};

/// B' d B. `cells` has the 6x6 inputs.
void from_inputs(const float* const* cells, Index channels, Planes to);

/// The same, and each channel's sum of `squares` over the cells.
void from_inputs(const float* const* cells, Index channels, Planes to, float* squares);

/// A y A', and each channel's sum of `squares` over the cells. `cells` has the 4x4 gradients.
void from_outputs(const float* const* cells, Index channels, Planes to, float* squares);

/// A' m A, into the 4x4 `cells`.
void to_outputs(Planes from, Index channels, float* const* cells);

/// G g G' for `count` elements. The 9 taps lie `tap_stride` apart.
void from_weights(const float* taps, Index tap_stride, Index count, Planes to);

/// Adds G' s G to the 9 taps.
void add_to_weights(Planes from, Index count, float* taps, Index tap_stride);

}  // namespace etch::detail::host::winograd
