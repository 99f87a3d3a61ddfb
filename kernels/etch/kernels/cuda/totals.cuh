// What a reduction has gathered so far. A total starts from no elements. It can `add` one, `merge`
// with another total, and give its `result`.
#pragma once

#include <etch/kernels/cuda/chunk.cuh>
#include <etch/kernels/reducer.hpp>

namespace etch::detail::cuda {

/// Floats add up as floats, since most devices take 32 or 64 times as long over a double. A thread
/// has few of them, and the threads' totals are merged in a tree.
template <Reducer R, class T>
struct Total {
  using Value = std::conditional_t<math::Real<T>, T, Widened<T>>;

  Value value = identity_of<R, Value>();

  ETCH_DEVICE void add(T x) { value = combine<R>(value, static_cast<Value>(x)); }
  ETCH_DEVICE void merge(const Total& other) { value = combine<R>(value, other.value); }
  [[nodiscard]] ETCH_DEVICE T result() const { return static_cast<T>(value); }
};

/// A sum of floats with nearly the digits of a double and enough of its range, made of floats
/// alone.
struct PreciseSum {
  float high = 0;
  float low = 0;     // what rounding has taken from `high`
  float scaled = 0;  // a plain sum of smaller copies, for when `high` overflows

  static constexpr float scale = 0x1p-64F;

  ETCH_DEVICE void add(float x) {
    add_to_high(x);
    scaled += x * scale;
  }

  ETCH_DEVICE void merge(const PreciseSum& other) {
    add_to_high(other.high);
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

  /// Knuth's two-sum, which finds the error of an addition exactly.
  ETCH_DEVICE void add_to_high(float x) {
    const float sum = math::add(high, x);
    const float taken = sum - high;
    low += (high - (sum - taken)) + (x - taken);
    high = sum;
  }
};

}  // namespace etch::detail::cuda
