// Says where Winograd's transforms are accurate enough.
//
// The transforms mix all the inputs of a tile, and those outside an output's window cancel only up
// to rounding. So each output's error is estimated from the sizes of the tile's inputs. It must be
// within 1e-4 of the window's largest input times the filter's absolute sum. A weight gradient's
// must be within 1e-4 of the largest sum of |input x output gradient| of any weight.
#pragma once

#include <etch/kernels/host/winograd_tiles.hpp>

namespace etch::detail::host::winograd {

struct FilterSize {
  float total;  // its absolute sum
  /// The largest share, in any tap, of channels that repeat another's absolute weight.
  float repeated;
};

/// Some columns of packed weights. Each tap is [channel][`width`].
struct FilterColumns {
  const float* const* taps;
  Index tap_count;
  Index channels;
  Index width;
  Index first;
  Index count;
};

void measure_filters(const FilterColumns& filters, FilterSize* sizes);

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

class Judge {
 public:
  struct Tile;

  explicit Judge(int scheme);

  /// Judges the `wanted` outputs of a tile by its `cells`, which have at least 16 channels.
  Verdict operator()(const float* const* cells, Index channels, OutputSet wanted,
                     const Limits& limits) const;

 private:
  void (*kernel_)(const Tile& tile);
};

/// The largest norm of any channel of a tile, from their sums of squares.
float largest_norm(const float* squares, Index channels);

struct TileNorms {
  const float* inputs;  // the largest norm of each tile's
  Index tiles;
  const float* squares;  // each filter's sum of them, over a tile's output gradients
  Index stride;          // between those of the tiles
  Index filters;         // at most 16, though that many squares may be read
};

/// Adds some tiles' shares to each filter's error scale for the weight gradient. A share is the
/// largest norm of the tile's inputs times the norm of its output gradients.
void add_error_scales(const TileNorms& norms, float* error_scales);

/// A tile's cells that one tap joins, each with 16 channels or filters from its `first`.
struct JoinedCells {
  float* const* inputs;
  Index first_channel;
  float* const* outputs;
  Index first_filter;
  const Scheme& scheme;
};

/// Adds |input x output gradient| of the middle tap, for 16 pairs of a channel and a filter.
void add_probes(const JoinedCells& cells, float* probes);

/// Whether the weight gradient whose filters have these error scales is within the bound. Some
/// weight's sum of |input x output gradient| is `known_sum`. If that is too small, it tries others.
bool gradient_is_accurate(const Window& window, const float* input, const float* output_gradient,
                          const float* error_scales, float known_sum);

}  // namespace etch::detail::host::winograd
