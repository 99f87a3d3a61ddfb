#include <algorithm>
#include <etch/kernels/host/parallel.hpp>
#include <etch/kernels/host/vectors.hpp>
#include <etch/kernels/host/weighted_rows.hpp>

namespace etch::detail::host {
namespace {

/// Some points of one image, for either kernel. It takes the widest vectors that fit a row, and the
/// last one of a row reaches back.
template <class T, bool Weighs>
struct Points {
  using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

  WeightedRows<T> rows;
  const T* from;
  T* to;
  Index image;
  Index begin;
  Index end;

  template <int Bytes>
  ETCH_INLINE static void run(const Points& given) {
    const Points job = given;  // which no store can change
    with_filled_vector<Bytes / sizeof(T)>(job.rows.shape.width, [&]<int Lanes>() ETCH_LAMBDA {
      if constexpr (Weighs) job.weigh<Lanes>();
      if constexpr (!Weighs) job.dot<Lanes>();
    });
  }

  /// A row, which is read without a branch. That of a negative index has all its bits cleared.
  template <int Lanes>
  struct Row {
    const T* elements;
    Bits kept;

    ETCH_INLINE Row(const WeightedRows<T>& rows, Index index)
        : elements(rows.table + (index & ~(index >> 63)) * rows.shape.width),
          kept(static_cast<Bits>(~(index >> 63))) {}

    ETCH_INLINE void load(Vector<T, Lanes>& values, Index column) const {
      Vector<Bits, Lanes> bits;
      load_vector(bits, reinterpret_cast<const Bits*>(elements + column));
      values = reinterpret_cast<Vector<T, Lanes>>(bits & kept);
    }
  };

  template <int Lanes>
  ETCH_INLINE void weigh() const {
    const auto [images, taps, points, table_rows, width] = rows.shape;
    for (Index p = begin; p < end; ++p) {
      for (Index next = 0; next < width; next += Index{2} * Lanes) {
        const Index columns[] = {std::min(next, width - Lanes),
                                 std::min(next + Lanes, width - Lanes)};
        Vector<T, Lanes> sums[2] = {};
        for (Index tap = 0; tap < taps; ++tap) {
          const Index at = rows.shape.place(image, tap, p);
          const Row<Lanes> row(rows, rows.indices[at]);
          ETCH_UNROLL
          for (int k = 0; k < 2; ++k) {
            Vector<T, Lanes> values;
            row.load(values, columns[k]);
            sums[k] += values * from[at];
          }
        }
        ETCH_UNROLL
        for (int k = 0; k < 2; ++k)
          store_vector(to + (image * points + p) * width + columns[k], sums[k]);
      }
    }
  }

  template <int Lanes>
  ETCH_INLINE void dot() const {
    using V = Vector<T, Lanes>;
    const auto [images, taps, points, table_rows, width] = rows.shape;
    const Index last = width - Lanes;
    Vector<Bits, Lanes> is_new{};  // in the last vector
    for (Index lane = round_up(width, Lanes) - width; lane < Lanes; ++lane) is_new[lane] = -1;
    for (Index p = begin; p < end; ++p) {
      for (Index tap = 0; tap < taps; ++tap) {
        const Index at = rows.shape.place(image, tap, p);
        const Row<Lanes> row(rows, rows.indices[at]);
        V factors;
        V values;
        row.load(factors, last);
        load_vector(values, from + (image * points + p) * width + last);
        auto sum =
            reinterpret_cast<V>(reinterpret_cast<decltype(is_new)>(factors * values) & is_new);
        for (Index column = 0; column < last; column += Lanes) {
          row.load(factors, column);
          load_vector(values, from + (image * points + p) * width + column);
          sum += factors * values;
        }
        to[at] = total<Lanes>(sum);
      }
    }
  }

  template <int Lanes>
  ETCH_INLINE static T total(const Vector<T, Lanes>& lanes) {
    if constexpr (Lanes <= 2) {
      return Lanes == 1 ? lanes[0] : lanes[0] + lanes[Lanes - 1];
    } else {
      return [&]<int... I>(std::integer_sequence<int, I...>) ETCH_LAMBDA {
        return total<Lanes / 2>(__builtin_shufflevector(lanes, lanes, I...) +
                                __builtin_shufflevector(lanes, lanes, (I + Lanes / 2)...));
      }(std::make_integer_sequence<int, Lanes / 2>{});
    }
  }
};

template <bool Weighs, class T>
void launch(const WeightedRows<T>& rows, const T* from, T* to, int threads) {
  using K = Points<T, Weighs>;
  const TappedRows& shape = rows.shape;
  const Index count = shape.images * shape.points;
  parallel_for(threads_for_elements(threads, count * shape.taps * shape.width), count,
               [&](Index begin, Index end, int) {
                 for (Index image = begin / shape.points; image * shape.points < end; ++image) {
                   const Index first = image * shape.points;
                   clones<K, K>.active()({rows, from, to, image, std::max<Index>(begin - first, 0),
                                          std::min(end - first, shape.points)});
                 }
               });
}

}  // namespace

template <class T>
void WeightedRows<T>::weigh(const T* weights, T* sums, int threads) const {
  launch<true>(*this, weights, sums, threads);
}

template <class T>
void WeightedRows<T>::dot(const T* values, T* products, int threads) const {
  if (shape.width == 0) std::fill_n(products, shape.images * shape.taps * shape.points, T{});
  if (shape.width > 0) launch<false>(*this, values, products, threads);
}

template struct WeightedRows<float>;
template struct WeightedRows<double>;

}  // namespace etch::detail::host
