// Along one axis, input u reaches output i through tap t by terms whose absolute sum is the sum
// over p of |A(p, i) G(p, t) B(u, p)|. Call the largest of that over the taps reach(u, i). An
// output's error scale is the sum, over the tile's cells, of both axes' reaches times the cell's
// largest channel. Times the filter's absolute sum, it bounds the sum of all the terms that get
// rounded. It is 49 to 182 times the inputs where they are all alike.
//
// In units of 2^-24, the transforms lose about 3 times the scale. Summing n channels adds up to a
// quarter of n to that factor if their terms are equal and so round alike, which takes weights that
// repeat. Otherwise it adds a share of the root of n. `limits_for` allows for both. A search over
// single taps, single channels, equal channels and blocks of large cells then found no error above
// 0.4 of the bound. Ordinary weights allow a scale of about 300 times a window's largest input.
#include <bit>
#include <cmath>
#include <etch/kernels/host/winograd_accuracy.hpp>
#include <etch/kernels/host/winograd_sizes.hpp>
#include <span>

namespace etch::detail::host::winograd {
namespace {

/// The bound of 1e-4, in units of a float's rounding error.
constexpr float allowed_error = 1e-4F / 0x1p-24F;

constexpr float reach[input_side][side] = {{1, 0, 0, 0},
                                           {2.13F, 1.67F, 1.42F, 2.67F},
                                           {5.34F, 2.13F, 1.67F, 1.42F},
                                           {1.42F, 1.67F, 2.13F, 5.34F},
                                           {2.67F, 1.42F, 1.67F, 2.13F},
                                           {0, 0, 0, 1}};

/// Errors from underflow, even where it flushes to zero, are negligible beside this.
constexpr float tiny = 0x1p-85F;

/// No value inside the transforms overflows while an error scale stays below this.
constexpr float huge = 0x1p110F;

/// One step towards the maxima of four vectors, side by side. Within each four lanes, it
/// interleaves blocks of `Block` lanes of `a` and `b`, and keeps the larger of the two halves of
/// that.
template <int Block, class V, int... I>
ETCH_INLINE void merge(V& a, const V& b, std::integer_sequence<int, I...> /*lanes*/) {
  constexpr int n = sizeof...(I);
  constexpr auto low = [](int i) {
    return i / 4 * 4 + i / Block % 2 * n + (Block == 1 ? i / 2 : i) % 2;
  };
  const V high = __builtin_shufflevector(a, b, (low(I) + 2)...);
  a = __builtin_shufflevector(a, b, low(I)...);
  raise_to(a, high);
}

/// The largest of each fourth lane.
template <int Lanes>
ETCH_INLINE Sizes<4> fold(const Sizes<Lanes>& lanes) {
  if constexpr (Lanes == 4) {
    return lanes;
  } else {
    return [&]<int... I>(std::integer_sequence<int, I...>) ETCH_LAMBDA {
      Sizes<Lanes / 2> half = __builtin_shufflevector(lanes, lanes, I...);
      raise_to<Sizes<Lanes / 2>>(half, __builtin_shufflevector(lanes, lanes, (I + Lanes / 2)...));
      return fold<Lanes / 2>(half);
    }(std::make_integer_sequence<int, Lanes / 2>{});
  }
}

struct Judgement {
  const float* const* cells;
  Index channels;
  const Limits& limits;
  Verdict& verdict;

  template <int Bytes>
  ETCH_INLINE static void run(const Judgement& job) {
    std::int32_t sizes[points];
    job.measure<Bytes / 4>(sizes);
    job.decide(sizes);
  }

  /// Finds the largest channel of each cell. The last vector may overlap the one before it.
  template <int Lanes>
  ETCH_INLINE void measure(std::int32_t* sizes) const {
    if constexpr (Lanes > 4) {
      if (channels < Lanes) return measure<Lanes / 2>(sizes);
    }
    constexpr int group = 12;
    constexpr auto lanes = std::make_integer_sequence<int, Lanes>{};
    for (Index first = 0; first < points; first += group) {
      Sizes<Lanes> most[group];
      ETCH_UNROLL
      for (int k = 0; k < group; ++k) load_sizes(most[k], cells[first + k] + channels - Lanes);
      for (Index c = 0; c + Lanes < channels; c += Lanes) {
        ETCH_UNROLL
        for (int k = 0; k < group; ++k) {
          Sizes<Lanes> next;
          load_sizes(next, cells[first + k] + c);
          raise_to(most[k], next);
        }
      }
      ETCH_UNROLL
      for (int k = 0; k < group; k += 4) {
        merge<1>(most[k], most[k + 1], lanes);
        merge<1>(most[k + 2], most[k + 3], lanes);
        merge<2>(most[k], most[k + 2], lanes);
        store_vector(sizes + first + k, fold<Lanes>(most[k]));
      }
    }
  }

  /// A vector is a row of outputs. A NaN or an infinity makes every error scale fail its test.
  ETCH_INLINE void decide(const std::int32_t* sizes) const {
    using Row = Vector<float, side>;
    Row row_scales[input_side] = {};
    Sizes<side> row_windows[input_side] = {};
    ETCH_UNROLL
    for (Index u = 0; u < input_side; ++u) {
      ETCH_UNROLL
      for (Index v = 0; v < input_side; ++v) {
        Row weights;
        load_vector(weights, reach[v]);
        row_scales[u] += weights * std::bit_cast<float>(sizes[u * input_side + v]);
      }
      ETCH_UNROLL
      for (Index tap = 0; tap < 3; ++tap) {
        Sizes<side> next;
        load_vector(next, sizes + u * input_side + tap);
        raise_to(row_windows[u], next);
      }
    }
    Sizes<side> trusted{};
    Sizes<side> zero{};
    ETCH_UNROLL
    for (Index i = 0; i < side; ++i) {
      Row scales{};
      ETCH_UNROLL
      for (Index u = 0; u < input_side; ++u) scales += reach[u][i] * row_scales[u];
      Sizes<side> largest = row_windows[i];
      raise_to(largest, row_windows[i + 1]);
      raise_to(largest, row_windows[i + 2]);
      const auto windows = reinterpret_cast<Row>(largest);
      const Sizes<side> bits = Sizes<side>{1, 2, 4, 8} << (i * side);
      trusted |= bits & (scales <= limits.most_ratio * windows) & (scales <= limits.most_scale) &
                 (windows >= limits.least_window);
      zero |= bits & (largest == 0);
    }
    verdict.trusted = static_cast<OutputSet>(trusted[0] | trusted[1] | trusted[2] | trusted[3]);
    verdict.zero = static_cast<OutputSet>(zero[0] | zero[1] | zero[2] | zero[3]);
  }
};

/// Measures the filters of one panel.
struct FilterSums {
  const float* panel;
  Index channels;
  Index width;
  Index filters;
  FilterSize* sizes;

  /// g++ would make scalar code of these comparisons on vectors of 64 bytes (see pack.hpp).
  template <int Bytes>
  ETCH_INLINE static void run(const FilterSums& job) {
    for_each_vector<std::min(Bytes, 32) / 4>(
        job.filters, [&]<int Lanes>(Index first) ETCH_LAMBDA { job.measure<Lanes>(first); });
  }

  /// A repeat equals the weight of the channel before, or the largest so far, and is not 0.
  template <int Lanes>
  ETCH_INLINE void measure(Index first) const {
    Vector<float, Lanes> total{};
    Sizes<Lanes> most_repeats{};
    for (Index row = 0; row < 3; ++row) {
      Vector<float, Lanes> sums[3] = {};
      Sizes<Lanes> repeats[3] = {};
      Sizes<Lanes> before[3] = {};
      Sizes<Lanes> largest[3] = {};
      for (Index c = 0; c < channels; ++c) {
        ETCH_UNROLL
        for (int k = 0; k < 3; ++k) {
          Sizes<Lanes> size;
          load_sizes(size, panel + ((3 * row + k) * channels + c) * width + first);
          sums[k] += reinterpret_cast<Vector<float, Lanes>>(size);
          repeats[k] -= ((size == before[k]) | (size == largest[k])) & (size > 0);
          before[k] = size;
          raise_to(largest[k], size);
        }
      }
      total += sums[0] + sums[1] + sums[2];
      ETCH_UNROLL
      for (const Sizes<Lanes>& count : repeats) raise_to(most_repeats, count);
    }
    for (int k = 0; k < Lanes; ++k)
      sizes[first + k] = {total[k],
                          static_cast<float>(most_repeats[k]) / static_cast<float>(channels)};
  }
};

}  // namespace

void measure_filters(const Panels<float>& weights, FilterSize* sizes) {
  for (Index f = 0; f < weights.columns; f += weights.width) {
    clones<FilterSums, FilterSums>.active()(
        {weights.data + f * weights.depth, weights.depth / 9, weights.width,
         std::min(weights.width, weights.columns - f), sizes + f});
  }
}

Limits limits_for(const FilterSize* sizes, Index filters, Index additions) {
  float least = 1;
  float most = 1;
  float repeats = 0;
  for (const auto& [total, repeated] : std::span(sizes, filters)) {
    if (!std::isfinite(total)) return {false, 0, 0, INFINITY};
    if (total == 0) continue;
    least = std::min(least, total);
    most = std::max(most, total);
    repeats = std::max(repeats, repeated);
  }
  if (least < tiny || most > huge) return {true, 0, 0, INFINITY};
  const auto n = static_cast<float>(additions);
  const float rounding = 3 + 0.33F * std::sqrt(n + repeats * n * n);
  return {true, allowed_error / rounding, huge / most, tiny / least};
}

Verdict judge(const float* const* cells, Index channels, OutputSet wanted, const Limits& limits) {
  if (!limits.finite_weights) return {0, 0, wanted};
  Verdict all{};
  clones<Judgement, Judgement>.active()({cells, channels, limits, all});
  return {wanted & all.trusted, wanted & all.zero, wanted & ~(all.trusted | all.zero)};
}

}  // namespace etch::detail::host::winograd
