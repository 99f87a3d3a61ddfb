#include <etch/kernels/host/winograd_apply.hpp>
#include <etch/kernels/host/winograd_few_tiles.hpp>

namespace etch::detail::host::winograd {
namespace {

using Weights = Apply<0, &Scheme::weights>;

constexpr Index lanes = line;
constexpr Index input_side = Weights::out;
constexpr Index most_depth = channels_per_transform;
/// A constant, so that one pointer reaches all the inputs of a step.
constexpr Index plane = Planes::of(nullptr, 1, few_tiles).plane;
using V = Vector<float, lanes>;

struct Pass : FewTiles {
  /// [row of points][channel][column of taps], for one vector of filters.
  [[nodiscard]] float* half_transformed() const { return scratch; }
  [[nodiscard]] Index tap_stride() const { return plain.depth / 9 * plain.width; }

  template <int Bytes>
  ETCH_INLINE static void run(const Pass& given) {
    if constexpr (Bytes == sizeof(V)) run_with_wide_registers(given);
  }

  ETCH_INLINE static void run_with_wide_registers(const Pass& given) {
    const Pass pass = given;  // which no store can change
    const float* const taps = pass.plain.data + pass.channel * pass.plain.width;
    const bool last = (pass.channel + pass.channels) * 9 == pass.plain.depth;
    const float* const next =
        last ? pass.plain.data + pass.plain.size() : taps + most_depth * pass.plain.width;
    for (Index column = 0; column < pass.plain.columns; column += lanes) {
      pass.transform_columns(taps + column);
      for (Index row = 0; row < input_side; ++row) {
        // Each row of points fetches two of the next pass's taps.
        const Index ahead = std::min<Index>(2 * row, 7) * pass.tap_stride() + column * most_depth;
        pass.multiply(row, column,
                      reinterpret_cast<std::uintptr_t>(next) +
                          static_cast<std::uintptr_t>(ahead) * sizeof(float));
      }
    }
  }

  ETCH_INLINE void transform_columns(const float* taps) const {
    for (Index k = 0; k < channels; ++k, taps += plain.width) {
      ETCH_UNROLL
      for (Index j = 0; j < 3; ++j) {
        V column[3];
        V result[input_side];
        ETCH_UNROLL
        for (Index i = 0; i < 3; ++i) load_once(column[i], taps + (j * 3 + i) * tap_stride());
        Weights::to(column, result);
        ETCH_UNROLL
        for (Index i = 0; i < input_side; ++i)
          store_vector(half_transformed() + ((i * most_depth + k) * 3 + j) * lanes, result[i]);
      }
    }
  }

  ETCH_INLINE void multiply(Index row, Index column, std::uintptr_t ahead) const {
    const float* half = half_transformed() + row * most_depth * 3 * lanes;
    const auto other_tap = static_cast<std::uintptr_t>(tap_stride()) * sizeof(float);
    V totals[input_side][few_tiles] = {};
    for (Index c = 0; c < channels; c += line) {
      const float* x = inputs.from(0, c).data + row * input_side * plane;
      for (const float* end = x + std::min(line, channels - c); x != end;
           ++x, half += 3 * lanes, ahead += 64) {
        fetch_ahead(ahead);
        fetch_ahead(ahead + other_tap);
        V taps[3];
        V transformed[input_side];
        ETCH_UNROLL
        for (Index j = 0; j < 3; ++j) load_once(taps[j], half + j * lanes);
        Weights::to(taps, transformed);
        ETCH_UNROLL
        for (Index j = 0; j < input_side; ++j) {
          ETCH_UNROLL
          for (Index t = 0; t < few_tiles; ++t)
            totals[j][t] += x[j * plane + t * line] * transformed[j];
        }
      }
    }
    ETCH_UNROLL
    for (Index t = 0; t < few_tiles; ++t) {
      if (t == tiles) break;
      float* to = sums.from(t, column).data + row * input_side * sums.plane;
      ETCH_UNROLL
      for (Index j = 0; j < input_side; ++j, to += sums.plane) {
        V before = {};
        if (accumulates) load_vector(before, to);
        store_vector(to, before + totals[j][t]);
      }
    }
  }
};

}  // namespace

bool suits_few_tiles(int scheme, Index tiles) {
  return scheme == 0 && active_isa() == Isa::avx512 && tiles <= few_tiles;
}

void multiply_few_tiles(const FewTiles& pass) { clones<Pass, Pass>.active()({pass}); }

}  // namespace etch::detail::host::winograd
