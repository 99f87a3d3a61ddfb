// Along one axis, input u reaches output i through tap t by terms whose absolute sum is the sum
// over p of |A(p, i) G(p, t) B(u, p)|. Call the largest of that over the taps reach(u, i). An
// output's error scale is the sum, over the tile's cells, of both axes' reaches times the cell's
// largest channel. Times the filter's absolute sum, it bounds the sum of all the terms that get
// rounded. For 3x3 taps of stride 1, it is 47 to 156 times the inputs where they are all alike.
//
// In units of 2^-24, the transforms lose about 3 times the scale. Summing n channels adds up to a
// quarter of n to that factor if their terms are equal and so round alike, which takes weights that
// repeat. Otherwise it adds a share of the root of n. `limits_for` allows for both. A search over
// single taps, single channels, equal channels and blocks of large cells then found no error above
// 0.4 of the bound. Ordinary weights allow a scale of about 300 times a window's largest input.
#include <bit>
#include <cmath>
#include <etch/kernels/host/lookahead.hpp>
#include <etch/kernels/host/winograd_accuracy.hpp>
#include <etch/kernels/host/winograd_sizes.hpp>
#include <span>

namespace etch::detail::host::winograd {
namespace {

/// The bound of 1e-4, in units of a float's rounding error.
constexpr float allowed_error = 1e-4F / 0x1p-24F;

/// What each cell is to each output. The outputs are padded to whole vectors.
struct Reaches {
  float of[most_side][8] = {};
  std::int32_t in_window[most_side][8] = {};  // all ones or zeros

  constexpr explicit Reaches(const Scheme& scheme) {
    for (int u = 0; u < scheme.cells(); ++u) {
      for (int i = 0; i < scheme.outputs(); ++i) {
        in_window[u][i] = scheme.window_begin[i] <= u && u < scheme.window_end[i] ? -1 : 0;
        for (int tap = 0; tap < scheme.taps(); ++tap) {
          double sum = 0;
          for (const Term& term : std::span(scheme.terms, scheme.term_count)) {
            const double factor = scheme.sums.row[term.sum].at[i] *
                                  scheme.weights.row[term.weight].at[tap] *
                                  scheme.inputs.row[term.input].at[u];
            sum += std::max(factor, -factor);
          }
          of[u][i] = std::max(of[u][i], static_cast<float>(sum));
        }
      }
    }
  }
};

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

}  // namespace

struct Judge::Tile {
  const float* const* cells;
  Index channels;
  const Limits& limits;
  Verdict& verdict;
};

namespace {

/// Finds the largest channel of `Count` cells. The last vector may overlap the one before it.
template <int Lanes, int Count>
ETCH_INLINE void measure(const float* const* cells, Index channels, std::int32_t* sizes) {
  constexpr int group = (Count + 3) / 4 * 4;
  constexpr auto lanes = std::make_integer_sequence<int, Lanes>{};
  Sizes<Lanes> most[group] = {};
  ETCH_UNROLL
  for (int k = 0; k < Count; ++k) load_sizes(most[k], cells[k] + channels - Lanes);
  for (Index c = 0; c + Lanes < channels; c += Lanes) {
    ETCH_UNROLL
    for (int k = 0; k < Count; ++k) {
      Sizes<Lanes> next;
      load_sizes(next, cells[k] + c);
      raise_to(most[k], next);
    }
  }
  ETCH_UNROLL
  for (int k = 0; k < group; k += 4) {
    merge<1>(most[k], most[k + 1], lanes);
    merge<1>(most[k + 2], most[k + 3], lanes);
    merge<2>(most[k], most[k + 2], lanes);
    store_vector(sizes + k, fold<Lanes>(most[k]));
  }
}

template <int Number>
struct Judgement {
  static constexpr const Scheme& scheme = schemes[Number];
  static constexpr Reaches reaches{scheme};
  static constexpr int cells = scheme.cells();
  static constexpr int outputs = scheme.outputs();

  template <int Bytes>
  ETCH_INLINE static void run(const Judge::Tile& tile) {
    constexpr int group = 12;
    constexpr int rest = cells * cells % group;
    std::int32_t sizes[cells * cells + 3];
    Index first = 0;
    for (; first + group <= Index{cells} * cells; first += group)
      measure<Bytes / 4, group>(tile.cells + first, tile.channels, sizes + first);
    if constexpr (rest > 0)
      measure<Bytes / 4, rest>(tile.cells + first, tile.channels, sizes + first);
    for (int column = 0; column < outputs; column += 4) decide(tile, sizes, column);
  }

  /// A vector is four outputs of a row. A NaN or an infinity makes every error scale fail its test.
  ETCH_INLINE static void decide(const Judge::Tile& tile, const std::int32_t* sizes, int column) {
    using Row = Vector<float, 4>;
    Row row_scales[cells] = {};
    Sizes<4> row_windows[cells] = {};
    for (Index v = 0; v < cells; ++v) {
      Row weights;
      Sizes<4> mask;
      load_vector(weights, reaches.of[v] + column);
      load_vector(mask, reaches.in_window[v] + column);
      ETCH_UNROLL
      for (Index u = 0; u < cells; ++u) {
        const Sizes<4> size = Sizes<4>{} + sizes[u * cells + v];
        row_scales[u] += weights * reinterpret_cast<Row>(size);
        raise_to<Sizes<4>>(row_windows[u], size & mask);
      }
    }
    // Each half of the outputs has 32 bits.
    constexpr int rows_per_half = 32 / outputs;
    Sizes<4> trusted[2] = {};
    Sizes<4> zero[2] = {};
    const Limits& limits = tile.limits;
    ETCH_UNROLL
    for (int i = 0; i < outputs; ++i) {
      Row scales{};
      Sizes<4> largest{};
      ETCH_UNROLL
      for (int u = 0; u < cells; ++u) {
        scales += reaches.of[u][i] * row_scales[u];
        if (reaches.in_window[u][i] != 0) raise_to(largest, row_windows[u]);
      }
      const auto windows = reinterpret_cast<Row>(largest);
      const Sizes<4> bits = Sizes<4>{1, 2, outputs > 2 ? 4 : 0, outputs > 2 ? 8 : 0}
                            << (i % rows_per_half * outputs);
      trusted[i / rows_per_half] |= bits & (scales <= limits.most_ratio * windows) &
                                    (scales <= limits.most_scale) &
                                    (windows >= limits.least_window);
      zero[i / rows_per_half] |= bits & (largest == 0);
    }
    tile.verdict.trusted |= as_set(trusted) << column;
    tile.verdict.zero |= as_set(zero) << column;
  }

  ETCH_INLINE static OutputSet as_set(const Sizes<4> (&halves)[2]) {
    const auto join = [](const Sizes<4>& v) ETCH_LAMBDA {
      return OutputSet{static_cast<std::uint32_t>(v[0] | v[1] | v[2] | v[3])};
    };
    return join(halves[0]) | join(halves[1]) << 32;
  }
};

struct FilterSums : FilterColumns {
  FilterSize* sizes;

  /// The panels are padded to whole vectors.
  template <int Bytes>
  ETCH_INLINE static void run(const FilterSums& job) {
    for (Index column = 0; column < job.count; column += Bytes / 4)
      job.measure<math::Lanes<Bytes / 4, Bytes>>(column);
  }

  /// A repeat equals the weight of the channel before, or the largest so far, and is not 0.
  template <class L>
  ETCH_INLINE void measure(Index column) const {
    using Bits = math::Pack<std::int32_t, L>;
    constexpr int at_once = 3;
    const auto ahead = static_cast<std::uintptr_t>(16 * width) * sizeof(float);
    Vector<float, L::count> total{};
    Sizes<L::count> most_repeats{};
    for (Index tap = 0; tap < tap_count; tap += at_once) {
      Vector<float, L::count> sums[at_once] = {};
      Sizes<L::count> repeats[at_once] = {};
      Sizes<L::count> before[at_once] = {};
      Sizes<L::count> largest[at_once] = {};
      for (Index c = 0; c < channels; ++c) {
        ETCH_UNROLL
        for (int k = 0; k < at_once; ++k) {
          Bits size;
          const float* weights =
              taps[std::min(tap + k, tap_count - 1)] + c * width + first + column;
          fetch_ahead(reinterpret_cast<std::uintptr_t>(weights) + ahead);
          load_sizes(size.raw, weights);
          sums[k] += math::bits_as<float>(size).raw;
          const auto is_known = (size == Bits::of(before[k])) | (size == Bits::of(largest[k]));
          repeats[k] -= (is_known & (0 < size)).raw;
          before[k] = size.raw;
          raise_to(largest[k], size.raw);
        }
      }
      ETCH_UNROLL
      for (int k = 0; k < at_once; ++k) {
        if (tap + k < tap_count) total += sums[k];
        raise_to(most_repeats, repeats[k]);
      }
    }
    for (Index k = 0; k < std::min<Index>(L::count, count - column); ++k)
      sizes[column + k] = {total[k],
                           static_cast<float>(most_repeats[k]) / static_cast<float>(channels)};
  }
};

}  // namespace

void measure_filters(const FilterColumns& filters, FilterSize* sizes) {
  clones<FilterSums, FilterSums>.active()({filters, sizes});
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

Judge::Judge(int scheme)
    : kernel_(with_scheme(scheme, []<int N>() { return clones<Judgement<N>, Tile>.active(); })) {}

Verdict Judge::operator()(const float* const* cells, Index channels, OutputSet wanted,
                          const Limits& limits) const {
  if (!limits.finite_weights) return {0, 0, wanted};
  Verdict all{};
  kernel_({cells, channels, limits, all});
  return {wanted & all.trusted, wanted & all.zero, wanted & ~(all.trusted | all.zero)};
}

}  // namespace etch::detail::host::winograd
