// What a reduction has gathered so far. A total starts from no elements. It can `add` one, `merge`
// with another total, and give its `result`.
#pragma once

#include <etch/kernels/cuda/chunk.cuh>
#include <etch/kernels/reducer.hpp>

namespace etch::detail::cuda {

/// Floats stay floats, since most devices take 32 or 64 times as long over a double.
template <Reducer R, class T>
struct Total {
  using Value = std::conditional_t<math::Real<T>, T, Widened<T>>;

  Value value = identity_of<R, Value>();

  ETCH_DEVICE void add(T x) { value = combine<R>(value, static_cast<Value>(x)); }
  ETCH_DEVICE void merge(const Total& other) { value = combine<R>(value, other.value); }
  [[nodiscard]] ETCH_DEVICE T result() const { return static_cast<T>(value); }
};

/// A thread's own sum of floats, which stays accurate however many it has. The threads' sums are
/// then merged in a tree, which is accurate as it is.
struct ThreadSum {
  float high = 0;
  float low = 0;  // what rounding has taken from `high`, once that is larger than the elements

  ETCH_DEVICE void add(float x) {
    const float sum = math::add(high, x);
    low += x - (sum - high);
    high = sum;
  }

  [[nodiscard]] ETCH_DEVICE float rounded() const { return isfinite(low) ? high + low : high; }
};

/// What a thread gathers its elements in.
template <Reducer R, class T>
using ThreadTotal =
    std::conditional_t<R == Reducer::sum && std::is_same_v<T, float>, ThreadSum, Total<R, T>>;

/// A thread's totals, as they are merged with the others'.
template <class Gathered, int Width>
ETCH_DEVICE Chunk<Gathered, Width> to_merge(const Chunk<Gathered, Width>& totals) {
  return totals;
}

template <int Width>
ETCH_DEVICE Chunk<Total<Reducer::sum, float>, Width> to_merge(const Chunk<ThreadSum, Width>& sums) {
  Chunk<Total<Reducer::sum, float>, Width> totals;
#pragma unroll
  for (int j = 0; j < Width; ++j) totals.at[j].value = sums.at[j].rounded();
  return totals;
}

/// Adds `x` to `high`, and the exact error of that to `low`. This is Knuth's two-sum.
ETCH_DEVICE void add_exactly(float& high, float& low, float x) {
  const float sum = math::add(high, x);
  const float taken = sum - high;
  low += (high - (sum - taken)) + (x - taken);
  high = sum;
}

/// A sum of floats with nearly the digits of a double and enough of its range, made of floats
/// alone.
struct PreciseSum {
  float high = 0;
  float low = 0;     // what rounding has taken from `high`
  float scaled = 0;  // a plain sum of smaller copies, for when `high` overflows

  static constexpr float scale = 0x1p-64F;

  ETCH_DEVICE void add(float x) {
    add_exactly(high, low, x);
    scaled += x * scale;
  }

  ETCH_DEVICE void merge(const PreciseSum& other) {
    add_exactly(high, low, other.high);
    low += other.low;
    scaled += other.scaled;
  }

  [[nodiscard]] ETCH_DEVICE double result() const {
    return is_finite() ? double{high} + double{low} : double{scaled} / scale;
  }
  [[nodiscard]] ETCH_DEVICE float rounded() const {
    return is_finite() ? high + low : scaled / scale;
  }

 private:
  [[nodiscard]] ETCH_DEVICE bool is_finite() const { return isfinite(high + low); }
};

/// A sum of the squares of floats, with nearly the digits of a double and its range. The elements
/// are first multiplied by a power of two, which shrinks as larger ones come.
struct SquareSum {
  float high = 0;
  float low = 0;  // what rounding has taken from `high`, and from the squares
  float scale = 0x1p100F;

  ETCH_DEVICE void add(float x) {
    if (fabsf(x) * scale > 0x1p20F) {
      const int exponent = __float_as_int(x) >> 23 & 0xff;
      shrink_to(__int_as_float(max(254 - exponent, 1) << 23));
    }
    const float scaled = x * scale;
    const float square = math::multiply(scaled, scaled);
    add_exactly(high, low, square);
    low += fmaf(scaled, scaled, -square);
  }

  ETCH_DEVICE void merge(SquareSum other) {
    shrink_to(fminf(scale, other.scale));
    other.shrink_to(scale);
    add_exactly(high, low, other.high);
    low += other.low;
  }

  [[nodiscard]] ETCH_DEVICE double result() const {
    const double back = 1 / scale;
    return (double{high} + double{isfinite(low) ? low : 0}) * back * back;
  }

 private:
  /// The factor is never 0, which would turn an infinite sum into NaN.
  ETCH_DEVICE void shrink_to(float smaller) {
    const float factor = fmaxf(smaller / scale, 0x1p-126F);
    high = high * factor * factor;
    low = low * factor * factor;
    scale = smaller;
  }
};

}  // namespace etch::detail::cuda
