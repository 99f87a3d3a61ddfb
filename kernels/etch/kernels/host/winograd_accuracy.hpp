// Says where Winograd's transforms are accurate enough.
//
// The transforms mix all 6x6 inputs of a tile, and those outside an output's window cancel only up
// to rounding. So each output's error is estimated from the sizes of the tile's inputs. It must be
// within 1e-4 of the window's largest input times the filter's absolute sum. A weight gradient's
// must be within 1e-4 of the largest sum of |input x output gradient| of any weight.
#pragma once

#include <etch/kernels/host/product.hpp>
#include <etch/kernels/host/winograd_transforms.hpp>
#include <etch/kernels/window.hpp>

namespace etch::detail::host::winograd {

struct FilterSize {
  float total;  // its absolute sum
  float
      repeated;  // the largest share, in any tap, of channels that repeat another's absolute weight
};

/// Measures each column of the packed weights, whose rows are [tap, channel].
void measure_filters(const Panels<float>& weights, FilterSize* sizes);

/// What some weights ask of the inputs. An output's error scale is a weighted sum of its tile's
/// absolute inputs, to which its error is proportional.
struct Limits {
  bool finite_weights;
  float most_ratio;    // of the error scale to the window's largest input
  float most_scale;    // beyond which the transforms might overflow
  float least_window;  // below which they might underflow
};

/// `additions` is the most that one product passes through, as the channels are summed.
Limits limits_for(const FilterSize* sizes, Index filters, Index additions);

/// How each output of a tile is to be made.
struct Verdict {
  OutputSet trusted;   // by the transforms
  OutputSet zero;      // its window holds only zeros
  OutputSet doubtful;  // by a plain sum
};

/// Judges the `wanted` outputs of a tile by its 6x6 `cells`, which have at least 4 channels.
Verdict judge(const float* const* cells, Index channels, OutputSet wanted, const Limits& limits);

/// The largest norm of any channel of a tile, from their sums of squares.
float largest_norm(const float* squares, Index channels);

/// Adds a tile's share to each filter's error scale for the weight gradient. That is the largest
/// norm of its inputs times the norm of its output gradients, whose sums of `squares` are given.
void add_error_scales(float input_norm, const float* squares, Index filters, float* error_scales);

/// Whether the weight gradient whose filters have these error scales is within the bound.
bool gradient_is_accurate(const Window& window, const float* input, const float* output_gradient,
                          const float* error_scales);

}  // namespace etch::detail::host::winograd
