#include <algorithm>
#include <etch/kernels/host/clones.hpp>
#include <etch/kernels/host/copy.hpp>
#include <etch/kernels/host/reduce.hpp>
#include <etch/kernels/math.hpp>

namespace etch::detail::host {
namespace {

template <Reducer R, class T>
struct Folder {
  static constexpr bool real = std::is_floating_point_v<T>;
  using Wide = Widened<T>;

  static constexpr T identity() { return identity_of<R, T>(); }

  template <class A>
  ETCH_INLINE static auto& value_of(A& accumulator) {
    if constexpr (real) {
      return accumulator.real;
    } else {
      return accumulator.integer;
    }
  }

  ETCH_INLINE static void add(Accumulator& accumulator, Wide value) {
    value_of(accumulator) = combine<R>(value_of(accumulator), value);
  }

  template <int Bytes, int Count, class From>
  ETCH_INLINE static void add_each(Accumulator* accumulators, const From* values) {
    using L = math::Lanes<Bytes / sizeof(Wide), Bytes>;
    for (int lane = 0; lane < Count; lane += L::count) {
      Wide* totals = &value_of(accumulators[lane]);
      const auto more = math::convert<Wide>(math::load<L>(values + lane));
      math::store(totals, combine<R>(math::load<L>(totals), more));
    }
  }

  template <class L>
  ETCH_INLINE static T across_lanes(const math::Pack<T, L>& pack) {
    T lanes[L::count];
    math::store(lanes, pack);
    if constexpr (L::count > 2) {
      using Half = math::Lanes<L::count / 2, L::bytes / 2>;
      return across_lanes(
          combine<R>(math::load<Half>(lanes), math::load<Half>(lanes + Half::count)));
    } else {
      return combine<R>(lanes[0], lanes[1]);
    }
  }

  /// Combines `count` packs that lie `stride` elements apart, in four chains to hide latency.
  template <class L>
  ETCH_INLINE static math::Pack<T, L> fold_packs(const T* from, Index count, Index stride) {
    math::Pack<T, L> chains[4] = {identity(), identity(), identity(), identity()};
    Index i = 0;
    for (; i + 4 <= count; i += 4) {
      ETCH_UNROLL
      for (int k = 0; k < 4; ++k) {
        chains[k] = combine<R>(chains[k], math::load<L>(from + (i + k) * stride));
      }
    }
    for (; i < count; ++i) chains[0] = combine<R>(chains[0], math::load<L>(from + i * stride));
    return combine<R>(combine<R>(chains[0], chains[1]), combine<R>(chains[2], chains[3]));
  }

  ETCH_INLINE static Wide fold_elements(const T* from, Index count, Index stride) {
    Wide total{identity()};
    for (Index i = 0; i < count; ++i) total = combine<R>(total, Wide{from[i * stride]});
    return total;
  }

  template <int Bytes>
  ETCH_INLINE static void run(const Fold& tile) {
    using L = math::Lanes<Bytes / (sizeof(T) == 8 ? 8 : 4), Bytes>;
    const auto* values = static_cast<const T*>(tile.values);
    const Index packed = tile.columns / L::count * L::count;
    // The columns past the last whole pack go as one that reaches back, where it can.
    const Index rest = tile.columns - packed;
    const bool reaches_back = rest > 1 && tile.columns + tile.margin >= L::count;
    const Index last = tile.columns - L::count;
    T lanes[L::count];
    if (tile.kept == Kept::columns) {
      for (Index c = 0; c < packed; c += L::count) {
        math::store(lanes, fold_packs<L>(values + c, tile.rows, tile.row_stride));
        add_each<Bytes, L::count>(tile.accumulators + c, lanes);
      }
      if (reaches_back)
        math::store(lanes, fold_packs<L>(values + last, tile.rows, tile.row_stride));
      for (Index c = packed; c < tile.columns; ++c) {
        add(tile.accumulators[c],
            reaches_back ? lanes[c - last] : fold_elements(values + c, tile.rows, tile.row_stride));
      }
      return;
    }
    for (int lane = 0; lane < L::count; ++lane) lanes[lane] = lane < L::count - rest ? 1 : 0;
    const auto repeated = math::load<L>(lanes) == T{1};
    for (Index r = 0; r < tile.rows; ++r) {
      const T* row = values + r * tile.row_stride;
      Accumulator& total = tile.accumulators[tile.kept == Kept::rows ? r : 0];
      math::Pack<T, L> pack = identity();
      if (packed > 0) pack = fold_packs<L>(row, packed / L::count, L::count);
      if (reaches_back)
        pack = math::select(repeated, pack, combine<R>(pack, math::load<L>(row + last)));
      if (packed > 0 || reaches_back) add(total, across_lanes(pack));
      if (!reaches_back && rest > 0) add(total, fold_elements(row + packed, rest, 1));
    }
  }

  /// Many rows that are shorter than a vector are transposed first.
  static void fold(const Fold& tile) {
    constexpr Index lanes = 16;
    constexpr Index block = 64;
    const auto kernel = clones<Folder, Fold>.active();
    if (tile.kept != Kept::rows || tile.columns + tile.margin >= lanes || tile.rows < lanes)
      return kernel(tile);
    alignas(64) T turned[lanes * block];
    for (Index first = 0; first < tile.rows; first += block) {
      const Index count = std::min(block, tile.rows - first);
      copy_matrix(turned, {block, 1}, static_cast<const T*>(tile.values) + first * tile.row_stride,
                  {1, tile.row_stride}, tile.columns, count, sizeof(T));
      // Floats go into the accumulators one by one, so that terms which cancel keep their digits.
      const bool singly = R == Reducer::sum && std::is_same_v<T, float>;
      const Index terms = singly ? 1 : tile.columns;
      for (Index c = 0; c < tile.columns; c += terms)
        kernel({turned + c * block, terms, count, block, Kept::columns, tile.accumulators + first});
    }
  }

  static void clear(void* values, Index count) {
    const T value = identity();
    copy_matrix(values, {}, &value, {0, 0}, 1, count, sizeof(T));
  }
  static void start(Accumulator* accumulators, Index count) {
#pragma omp simd
    for (Index i = 0; i < count; ++i) value_of(accumulators[i]) = Wide{identity()};
  }
  struct Merge {
    Accumulator* accumulators;
    const Accumulator* others;
    Index count;

    template <int Bytes>
    ETCH_INLINE static void run(const Merge& given) {
      constexpr Index lanes = Bytes / sizeof(Wide);
      const auto [accumulators, others, count] = given;
      Index i = 0;
      for (; i + lanes <= count; i += lanes)
        add_each<Bytes, lanes>(accumulators + i, &value_of(others[i]));
      for (; i < count; ++i) add(accumulators[i], value_of(others[i]));
    }
  };

  static void merge(Accumulator* accumulators, const Accumulator* others, Index count) {
    clones<Merge, Merge>.active()({accumulators, others, count});
  }
  static void finish(void* to, Index stride, const Accumulator* accumulators, Index count) {
    for (Index i = 0; i < count; ++i) {
      static_cast<T*>(to)[i * stride] = static_cast<T>(value_of(accumulators[i]));
    }
  }
};

template <Reducer R>
Reduction reduction_of(DType type) {
  return ComputedTypes::visit(type, []<class Given>(Given) {
    using F = Folder<R, std::conditional_t<std::is_same_v<Given, bool>, std::uint8_t, Given>>;
    return Reduction{F::clear, F::start, F::fold, F::merge, F::finish};
  });
}

}  // namespace

Reduction reduction(Reducer reducer, DType type) {
  if (reducer == Reducer::product) return reduction_of<Reducer::product>(type);
  if (reducer == Reducer::max) return reduction_of<Reducer::max>(type);
  if (reducer == Reducer::min) return reduction_of<Reducer::min>(type);
  return reduction_of<Reducer::sum>(type);
}

}  // namespace etch::detail::host
