// A tile adds an error to a weight's gradient that is proportional to the norm of its inputs times
// that of its output gradients, even where no window joins the two. A filter's error scale is the
// sum of those products, for the largest channel of each tile.
//
// The errors are largest if all tiles are equal, so that they round alike. In units of 2^-24, a
// search then found up to 50 times the scale from cells that no window joins, and about 150 times
// the sum of |input x output gradient| from those that one does. The bound is 1678 times the
// largest such sum, so a scale may be 16 times that sum, with room to spare. Networks in training
// reach 2 to 8. The search's sums had 32 additions between the transforms, and the kernel's 40 add
// at most a quarter. It was of 3x3 taps of stride 1, whose scheme magnifies rounding the most.
#include <bit>
#include <cmath>
#include <etch/kernels/host/winograd_accuracy.hpp>
#include <etch/kernels/host/winograd_sizes.hpp>
#include <etch/kernels/pack_math.hpp>
#include <span>

namespace etch::detail::host::winograd {
namespace {

constexpr float most_ratio = 16;

/// No value inside the transforms overflows while an error scale stays below this.
constexpr float most_scale = 0x1p110F;

/// Added to each sum of squares, so that the scales also cover the errors of underflow.
constexpr float least_squares = 0x1p-100F;

/// Any weight's sum is a lower bound of the largest. This many channels are tried at a time.
constexpr Index probed_channels = 16;

struct LargestNorm {
  const float* squares;
  Index channels;
  float& norm;

  template <int Bytes>
  ETCH_INLINE static void run(const LargestNorm& job) {
    Sizes<4> most{};
    Index c = 0;
    for (; c + 4 <= job.channels; c += 4) {
      Sizes<4> next;
      load_sizes(next, job.squares + c);
      raise_to(most, next);
    }
    std::int32_t largest = std::max({most[0], most[1], most[2], most[3]});
    for (; c < job.channels; ++c)
      largest = std::max(largest, std::bit_cast<std::int32_t>(job.squares[c]) & 0x7fffffff);
    job.norm = std::sqrt(std::bit_cast<float>(largest) + least_squares);
  }
};

struct ErrorScales : TileNorms {
  float* scales;

  template <int Bytes>
  ETCH_INLINE static void run(const ErrorScales& job) {
    using L = math::Lanes<Bytes / 4, Bytes>;
    for (Index f = 0; f < job.filters; f += L::count) {
      math::Pack<float, L> sum = 0.0F;
      for (Index k = 0; k < job.tiles; ++k) {
        const auto squares = math::load<L>(job.squares + k * job.stride + f);
        sum = sum + math::sqrt(squares + least_squares) * job.inputs[k];
      }
      float lanes[L::count];
      math::store(lanes, sum);
      for (Index k = f; k < std::min<Index>(f + L::count, job.filters); ++k)
        job.scales[k] += lanes[k - f];
    }
  }
};

struct Probes : JoinedCells {
  float* sums;

  template <int Bytes>
  ETCH_INLINE static void run(const Probes& job) {
    using V = Vector<float, Bytes / 4>;
    const Scheme& scheme = job.scheme;
    const Index side = scheme.outputs();
    const Index stride = scheme.step / side;
    const Index middle = Index{scheme.taps() / 2} * (scheme.cells() + 1);
    for (Index lane = 0; lane < probed_channels; lane += Bytes / 4) {
      V total;
      load_vector(total, job.sums + lane);
      for (Index i = 0; i < side; ++i) {
        V row{};
        for (Index j = 0; j < side; ++j) {
          V x;
          V y;
          load_absolute(
              x, job.inputs[middle + (i * scheme.cells() + j) * stride] + job.first_channel + lane);
          load_absolute(y, job.outputs[i * side + j] + job.first_filter + lane);
          row += x * y;
        }
        total += row;
      }
      store_vector(job.sums + lane, total);
    }
  }
};

/// Adds |input x output gradient| along part of a row, for some channels and one filter.
struct AbsoluteProducts {
  const Window& window;
  const float* input;
  const float* output_gradient;
  Index positions;
  Index channels;
  float* sums;

  template <int Bytes>
  ETCH_INLINE static void run(const AbsoluteProducts& job) {
    const Index step = job.window.axes[2].stride * job.window.channels;
    for_each_vector<Bytes / 4>(job.channels, [&]<int Lanes>(Index c) ETCH_LAMBDA {
      Vector<float, Lanes> sum;
      load_vector(sum, job.sums + c);
      for (Index p = 0; p < job.positions; ++p) {
        Vector<float, Lanes> inputs;
        load_absolute(inputs, job.input + p * step + c);
        sum += inputs * std::abs(job.output_gradient[p * job.window.filters]);
      }
      store_vector(job.sums + c, sum);
    });
  }
};

/// Whether the sum of |input x output gradient| reaches `wanted` for the middle tap of one filter,
/// in any of up to `probed_channels` channels. It reads no more rows than it needs.
bool products_reach(const Window& window, const float* input, const float* output_gradient,
                    Index channels, float wanted) {
  const auto& [d, h, w] = window.axes;
  const Index tap = w.kernel / 2;
  const Index left = ceil_div(std::max<Index>(0, -w.source(0, tap)), w.stride);
  const Index positions = std::min(w.output, ceil_div(w.input - w.source(0, tap), w.stride)) - left;
  float sums[probed_channels] = {};
  for (Index image = 0; positions > 0 && image < window.batch; ++image) {
    for (Index y = 0; y < h.output; ++y) {
      if (!h.holds(h.source(y, tap))) continue;
      const Index cell = (image * h.input + h.source(y, tap)) * w.input + w.source(left, tap);
      const Index position = (image * h.output + y) * w.output + left;
      clones<AbsoluteProducts, AbsoluteProducts>.active()(
          {window, input + cell * window.channels, output_gradient + position * window.filters,
           positions, channels, sums});
      if (y % 8 == 7 && *std::max_element(sums, sums + channels) >= wanted) return true;
    }
    if (*std::max_element(sums, sums + channels) >= wanted) return true;
  }
  return false;
}

}  // namespace

float largest_norm(const float* squares, Index channels) {
  float norm = 0;
  clones<LargestNorm, LargestNorm>.active()({squares, channels, norm});
  return norm;
}

void add_error_scales(const TileNorms& norms, float* error_scales) {
  clones<ErrorScales, ErrorScales>.active()({norms, error_scales});
}

void add_probes(const JoinedCells& cells, float* probes) {
  clones<Probes, Probes>.active()({cells, probes});
}

bool gradient_is_accurate(const Window& window, const float* input, const float* output_gradient,
                          const float* error_scales, float known_sum) {
  const std::span<const float> scales(error_scales, window.filters);
  if (!std::ranges::all_of(scales, [](float scale) { return scale <= most_scale; })) return false;
  const Index filter = std::ranges::max_element(scales) - scales.begin();
  const float wanted = scales[filter] / most_ratio;
  if (known_sum >= wanted) return true;
  for (Index c = 0; c < window.channels; c += probed_channels) {
    if (products_reach(window, input + c, output_gradient + filter,
                       std::min(probed_channels, window.channels - c), wanted))
      return true;
  }
  return false;
}

}  // namespace etch::detail::host::winograd
