#include <etch/kernels/host/winograd_few_tiles.hpp>
#include <etch/kernels/host/winograd_matrices.hpp>

namespace etch::detail::host::winograd {
namespace {

using matrices::Weights;

constexpr int most_tiles = 4;  // whose sums for one row of points fill the registers
constexpr Index lanes = 16;
constexpr Index most_depth = channels_per_transform;
using V = Vector<float, lanes>;

struct Pass : FewTiles {
  /// [row of points][channel][column of taps], for one vector of filters.
  [[nodiscard]] float* half_transformed() const { return scratch; }
  /// [point][tile][channel], so that one pointer reaches all that a step needs.
  [[nodiscard]] float* gathered() const { return scratch + input_side * most_depth * 3 * lanes; }
  [[nodiscard]] Index tap_stride() const { return weights.depth / 9 * weights.width; }

  template <int Bytes>
  ETCH_INLINE static void run(const Pass& given) {
    if constexpr (Bytes == sizeof(V)) run_with_wide_registers(given);
  }

  ETCH_INLINE static void run_with_wide_registers(const Pass& given) {
    const Pass pass = given;  // which no store can change
    pass.gather_inputs();
    const float* const taps = pass.weights.data + pass.channel * pass.weights.width;
    const bool last = (pass.channel + pass.depth) * 9 == pass.weights.depth;
    const float* const next =
        last ? pass.weights.data + pass.weights.size() : taps + most_depth * pass.weights.width;
    for (Index column = 0; column < pass.weights.columns; column += lanes) {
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

  /// The last tile stands in for any that are missing.
  ETCH_INLINE void gather_inputs() const {
    float* to = gathered();
    for (Index point = 0; point < points; ++point) {
      for (Index tile = 0; tile < most_tiles; ++tile, to += most_depth) {
        const float* from =
            inputs.data + point * inputs.stride + std::min(tile, tiles - 1) * input_row;
        for (Index k = 0; k < depth; k += lanes) {  // rows are whole vectors
          V values;
          load_vector(values, from + k);
          store_vector(to + k, values);
        }
      }
    }
  }

  ETCH_INLINE void transform_columns(const float* taps) const {
    for (Index k = 0; k < depth; ++k, taps += weights.width) {
      ETCH_UNROLL
      for (Index j = 0; j < 3; ++j) {
        V column[3];
        V result[input_side];
        ETCH_UNROLL
        for (Index i = 0; i < 3; ++i) load_vector(column[i], taps + (i * 3 + j) * tap_stride());
        Weights::apply(column, result);
        ETCH_UNROLL
        for (Index i = 0; i < input_side; ++i)
          store_vector(half_transformed() + ((i * most_depth + k) * 3 + j) * lanes, result[i]);
      }
    }
  }

  ETCH_INLINE void multiply(Index row, Index column, std::uintptr_t ahead) const {
    const float* half = half_transformed() + row * most_depth * 3 * lanes;
    const float* x = gathered() + row * input_side * most_tiles * most_depth;
    const auto other_tap = static_cast<std::uintptr_t>(tap_stride()) * sizeof(float);
    V sums[input_side][most_tiles] = {};
    for (const float* end = x + depth; x != end; ++x, half += 3 * lanes, ahead += 64) {
      // NOLINTBEGIN(performance-no-int-to-ptr)
      __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);
      __builtin_prefetch(reinterpret_cast<const void*>(ahead + other_tap), 0, 2);
      // NOLINTEND(performance-no-int-to-ptr)
      V taps[3];
      V transformed[input_side];
      ETCH_UNROLL
      for (Index j = 0; j < 3; ++j) load_vector(taps[j], half + j * lanes);
      Weights::apply(taps, transformed);
      ETCH_UNROLL
      for (Index j = 0; j < input_side; ++j) {
        ETCH_UNROLL
        for (Index t = 0; t < most_tiles; ++t)
          sums[j][t] += x[(j * most_tiles + t) * most_depth] * transformed[j];
      }
    }
    ETCH_UNROLL
    for (Index t = 0; t < most_tiles; ++t) {
      if (t == tiles) break;
      float* to = products.data + row * input_side * products.stride + t * product_row + column;
      ETCH_UNROLL
      for (Index j = 0; j < input_side; ++j, to += products.stride) {
        V before = {};
        if (channel > 0) load_vector(before, to);
        store_vector(to, before + sums[j][t]);
      }
    }
  }
};

}  // namespace

bool suits_few_tiles(Index tiles) { return active_isa() == Isa::avx512 && tiles <= most_tiles; }

void multiply_few_tiles(const FewTiles& pass) { clones<Pass, Pass>.active()({pass}); }

}  // namespace etch::detail::host::winograd
