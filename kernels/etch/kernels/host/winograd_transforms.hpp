// The transforms of Winograd's F(4x4, 3x3) (Lavin and Gray, 2016), on floats.
//
// A tile of 4x4 outputs is A' [(G g G') * (B' d B)] A, for weights g and 6x6 inputs d. The 36
// elementwise products become matrix products over the channels. The weights' gradient is
// G' [(A y A') * (B' d B)] G. Each transform here works on vectors of channels.
#pragma once

#include <etch/kernels/config.hpp>

namespace etch::detail::host::winograd {

inline constexpr int points = 36;

/// Where the 36 planes of transformed values are.
struct Planes {
  float* data;
  Index stride;
};

/// B' d B. `cells` has the 6x6 inputs.
void from_inputs(const float* const* cells, Index channels, Planes to);

/// A y A'. `cells` has the 4x4 gradients.
void from_outputs(const float* const* cells, Index channels, Planes to);

/// A' m A, into the 4x4 `cells`.
void to_outputs(Planes from, Index channels, float* const* cells);

/// G g G' for `count` elements. The 9 taps lie `tap_stride` apart.
void from_weights(const float* taps, Index tap_stride, Index count, Planes to);

/// Adds G' s G to the 9 taps.
void add_to_weights(Planes from, Index count, float* taps, Index tap_stride);

}  // namespace etch::detail::host::winograd
