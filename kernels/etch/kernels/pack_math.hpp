// The maths functions on packs: within 4 units in the last place, with the C library's
// infinities and NaNs. A lane's result depends on that lane's arguments and on the instruction set
// alone, so every kernel that computes a value gives it the same bits.
#pragma once

#include <etch/kernels/math_constants.hpp>
#include <etch/kernels/pack.hpp>
#include <etch/kernels/scalar_math.hpp>
#include <etch/kernels/x86.hpp>
#include <limits>
#include <numbers>

namespace etch::detail::math {

template <class T>
inline constexpr T infinity = std::numeric_limits<T>::infinity();

template <class T, class Flag, class F>
[[gnu::noinline]] void replace_each(int count, const Flag* chosen, F function, const T* x,
                                    const T* y, T* results) {
  for (int i = 0; i < count; ++i) {
    if (chosen[i] != 0) results[i] = function(x[i], y[i]);
  }
}

/// `usual`, but with the scalar `function(x, y)` in the lanes of `rare`.
template <class T, class L, class F>
ETCH_INLINE Pack<T, L> except_where(const Pack<bool, L>& rare, const Pack<T, L>& usual, F function,
                                    const Pack<T, L>& x, const Pack<T, L>& y) {
  if (!any(rare)) return usual;
  typename L::Mask chosen[L::count];
  T lanes[3][L::count];
  store(chosen, bits_as<typename L::Mask>(rare));
  store(lanes[0], x);
  store(lanes[1], y);
  store(lanes[2], usual);
  replace_each(L::count, chosen, function, lanes[0], lanes[1], lanes[2]);
  return load<L>(lanes[2]);
}

/// x * factor + term, rounded once if the instruction set can.
template <class T, class L>
ETCH_INLINE Pack<T, L> fma(const Pack<T, L>& x, const std::type_identity_t<Pack<T, L>>& factor,
                           const std::type_identity_t<Pack<T, L>>& term) {
  Pack<T, L> result = x;
#if defined(__x86_64__)
  if constexpr (L::bytes == 64) x86::fma<T>(result.raw, factor.raw, term.raw);
  if constexpr (L::bytes == 32) x86::fma_avx2<T>(result.raw, factor.raw, term.raw);
  if constexpr (L::bytes < 32) result = x * factor + term;
#else
  ETCH_UNROLL
  for (int lane = 0; lane < L::count; ++lane)
    result.raw[lane] = std::fma(T(x.raw[lane]), T(factor.raw[lane]), T(term.raw[lane]));
#endif
  return result;
}

template <class T, class L, int Terms>
ETCH_INLINE Pack<T, L> polynomial(const Series<T, Terms>& series, const Pack<T, L>& x) {
  Pack<T, L> sum = series.terms[Terms - 1];
  ETCH_UNROLL
  for (int k = Terms - 2; k >= 0; --k) sum.raw = fma(sum, x, series.terms[k]).raw;
  return sum;
}

template <class T, class L>
ETCH_INLINE Pack<T, L> abs(const Pack<T, L>& x) {
  if constexpr (Real<T>) {
    using Bits = typename Constants<T>::Bits;
    return bits_as<T>(bits_as<Bits>(x) & std::numeric_limits<Bits>::max());
  } else {
    return select(x < T{}, -x, x);
  }
}

/// `x`, negated where `sign` is negative.
template <class T, class L>
ETCH_INLINE Pack<T, L> times_sign(const Pack<T, L>& x, const Pack<T, L>& sign) {
  using Bits = typename Constants<T>::Bits;
  return bits_as<T>(bits_as<Bits>(x) ^ (bits_as<Bits>(sign) & std::numeric_limits<Bits>::min()));
}

/// `x`, or `limit` where it is larger. NaN stays.
template <class T, class L>
ETCH_INLINE Pack<T, L> at_most(const Pack<T, L>& x, T limit) {
#if defined(__x86_64__)
  if constexpr (L::bytes >= 32 && Real<T>) {
    Pack<T, L> bounded = x;
    if constexpr (L::bytes == 64) x86::at_most<T>(bounded.raw, Pack<T, L>(limit).raw);
    if constexpr (L::bytes == 32) x86::at_most_avx2<T>(bounded.raw, Pack<T, L>(limit).raw);
    return bounded;
  }
#endif
  return select(limit < x, Pack<T, L>(limit), x);
}

/// `x`, or `limit` where it is smaller. NaN stays.
template <class T, class L>
ETCH_INLINE Pack<T, L> at_least(const Pack<T, L>& x, T limit) {
#if defined(__x86_64__)
  if constexpr (L::bytes >= 32 && Real<T>) {
    Pack<T, L> bounded = x;
    if constexpr (L::bytes == 64) x86::at_least<T>(bounded.raw, Pack<T, L>(limit).raw);
    if constexpr (L::bytes == 32) x86::at_least_avx2<T>(bounded.raw, Pack<T, L>(limit).raw);
    return bounded;
  }
#endif
  return select(x < limit, Pack<T, L>(limit), x);
}

template <class T, class L>
ETCH_INLINE Pack<T, L> sqrt(const Pack<T, L>& x) {
  typename Pack<T, L>::Raw raw = x.raw;
  if constexpr (sizeof(raw) < 16) {
    for (int lane = 0; lane < L::count; ++lane) raw[lane] = math::sqrt(T(raw[lane]));
  } else {
#if defined(__x86_64__)
    if constexpr (L::bytes == 64) x86::sqrt<T>(raw);
    if constexpr (L::bytes == 32) x86::sqrt_avx2<T>(raw);
    if constexpr (L::bytes == 16) x86::sqrt_sse<T>(raw);
#elif defined(__aarch64__)
    if constexpr (sizeof(T) == 4) asm("fsqrt %0.4s, %1.4s" : "=w"(raw) : "w"(raw));
    if constexpr (sizeof(T) == 8) asm("fsqrt %0.2d, %1.2d" : "=w"(raw) : "w"(raw));
#else
    for (int lane = 0; lane < L::count; ++lane) raw[lane] = math::sqrt(T(raw[lane]));
#endif
  }
  return Pack<T, L>::of(raw);
}

/// The whole number nearest to a product, as a real and as an integer.
template <class T, class L>
struct Rounded {
  using Bits = typename Constants<T>::Bits;
  // Adding this leaves no room for a fraction, and the integer in the low bits.
  static constexpr T shift = T(Bits{3} << (Constants<T>::fraction_bits - 1));

  Pack<T, L> real;
  Pack<Bits, L> integer;

  ETCH_INLINE Rounded(const Pack<T, L>& x, T factor) {
    const Pack<T, L> shifted = fma(x, factor, shift);
    real = shifted - shift;
    integer = bits_as<Bits>(shifted) - bits_as<Bits>(Pack<T, L>(shift));
  }
  ETCH_INLINE explicit Rounded(const Pack<Bits, L>& n)
      : real(bits_as<T>(n + bits_as<Bits>(Pack<T, L>(shift))) - shift), integer(n) {}
};

template <class T, class Bits, class L>
ETCH_INLINE Pack<T, L> power_of_two(const Pack<Bits, L>& n) {
  return bits_as<T>((n + Constants<T>::bias) << Constants<T>::fraction_bits);
}

/// exp(r) - 1, as r + r^2 times a series. That goes by pairs of terms, which halves the wait.
template <class T, class L, int Terms>
ETCH_INLINE Pack<T, L> expm1_by(const Series<T, Terms>& series, const Pack<T, L>& r) {
  const auto& terms = series.terms;
  const Pack<T, L> square = r * r;
  Pack<T, L> sum = fma(r, terms[Terms - 1], terms[Terms - 2]);
  ETCH_UNROLL
  for (int k = Terms - 4; k >= 0; k -= 2)
    sum.raw = fma(sum, square, fma(r, terms[k + 1], terms[k])).raw;
  return fma(sum, square, r);
}

/// exp(x - n ln 2) - 1, for the `n` nearest to x / ln 2.
template <class T, class L>
ETCH_INLINE Pack<T, L> reduced_expm1(const Pack<T, L>& x, const Pack<T, L>& n) {
  using C = Constants<T>;
  return expm1_by(C::exp, fma(n, -C::ln2[1], fma(n, -C::ln2[0], x)));
}

template <class T, class L>
ETCH_INLINE Pack<T, L> exp(const Pack<T, L>& x) {
  const Pack<T, L> bounded =
      at_least(at_most(x, Constants<T>::exp_limit), -Constants<T>::exp_limit);
#if defined(__x86_64__)
  if constexpr (L::bytes == 64) {
    Pack<T, L> n = bounded * std::numbers::log2e_v<T>;
    x86::round<T>(n.raw);
    Pack<T, L> result = reduced_expm1(bounded, n) + 1;
    x86::scale<T>(result.raw, n.raw);
    return result;
  }
#endif
  const Rounded<T, L> n(bounded, std::numbers::log2e_v<T>);
  const auto half = n.integer >> 1;  // two factors reach the subnormals and infinity
  return (reduced_expm1(bounded, n.real) + 1) * power_of_two<T>(half) *
         power_of_two<T>(n.integer - half);
}

/// Beside 1, a tiny exponential need not be right. So one power of two serves, which is half of the
/// usual one and reaches infinity at the limit.
template <class T, class L>
ETCH_INLINE Pack<T, L> sigmoid(const Pack<T, L>& x) {
  if constexpr (L::bytes == 64) return 1 / (1 + exp(-x));
  constexpr T limit = (Constants<T>::bias + 2) * std::numbers::ln2_v<T>;
  const Pack<T, L> bounded = at_least(at_most(-x, limit), -limit / 2);
  const Rounded<T, L> n(bounded, std::numbers::log2e_v<T>);
  return 1 / fma(fma(reduced_expm1(bounded, n.real), 2, 2), power_of_two<T>(n.integer - 1), 1);
}

template <class T, class L>
ETCH_INLINE Pack<T, L> tanh(const Pack<T, L>& x) {
  const Pack<T, L> a = at_most(abs(x), T(20));
  Pack<T, L> expm1;  // of 2a. It may be the coarser, the flatter tanh is.
  if constexpr (std::is_same_v<T, float>) {
    const Pack<T, L> half = expm1_by(Constants<T>::tanh, a);
    expm1 = fma(half, half, half + half);
  } else {
    const Rounded<T, L> n(a, 2 * std::numbers::log2e_v<T>);
    const Pack<T, L> scale = power_of_two<T>(n.integer);
    const Pack<T, L> rest = fma(n.real, -std::numbers::ln2_v<T>, a + a);
    expm1 = fma(expm1_by(Constants<T>::exp, rest), scale, scale - 1);
  }
  return times_sign(expm1 / (expm1 + 2), x);
}

template <class T, class L>
ETCH_INLINE Pack<T, L> log(const Pack<T, L>& x) {
  using C = Constants<T>;
  using Bits = typename C::Bits;
  using P = Pack<T, L>;
  const auto subnormal = x < std::numeric_limits<T>::min();
  const auto bits = bits_as<Bits>(select(subnormal, x * T(Bits{1} << C::fraction_bits), x));

  // x = 2^e m with m in [sqrt(1/2), sqrt(2)), and log m = 2 atanh(s) for s = (m - 1) / (m + 1).
  const auto e = (bits - bits_as<Bits>(P(std::numbers::sqrt2_v<T> / 2))) >> C::fraction_bits;
  const P f = bits_as<T>(bits - (e << C::fraction_bits)) - 1;
  const P s = f / (f + 2);
  const P log_m = fma(fma(polynomial(C::log, s * s), s * s, -f), s, f);
  const P exponent = Rounded<T, L>(e).real - select(subnormal, P(C::fraction_bits), P(0));
  const P result = fma(exponent, C::ln2[0], fma(exponent, C::ln2[1], log_m));

  const P below = select(x == 0, P(-infinity<T>), P(std::numeric_limits<T>::quiet_NaN()));
  return select(0 < x, select(x < infinity<T>, result, x), below);
}

template <class T, class L>
ETCH_INLINE Pack<T, L> log1p(const Pack<T, L>& x) {
  const Pack<T, L> sum = x + 1;
  const Pack<T, L> lost = (x - (sum - 1)) / sum;  // what rounding `sum` took from the logarithm
  return log(sum) + select(lost == lost, lost, Pack<T, L>(0));
}

/// sin(x + `Quarters` pi / 2).
template <int Quarters, class T, class L>
ETCH_INLINE Pack<T, L> shifted_sine(const Pack<T, L>& x) {
  using C = Constants<T>;
  const Rounded<T, L> n(x, 2 * std::numbers::inv_pi_v<T>);
  Pack<T, L> r = x;
  ETCH_UNROLL
  for (int part = 0; part < 4; ++part) r.raw = fma(n.real, -C::half_pi[part], r).raw;
  const Pack<T, L> square = r * r;
  const Pack<T, L> sine = r * fma(polynomial(C::sine, square), -square, 1);
  const Pack<T, L> cosine = fma(polynomial(C::cosine, square), -square, 1);
  const auto quadrant = n.integer + Quarters;
  const Pack<T, L> value = select((quadrant & 1) == 0, sine, cosine);
  const auto scalar = [](T v, T) { return Quarters == 0 ? math::sin(v) : math::cos(v); };
  return except_where(C::sine_limit < abs(x), select((quadrant & 2) == 0, value, -value), scalar, x,
                      x);
}

template <class T, class L>
ETCH_INLINE Pack<T, L> sin(const Pack<T, L>& x) {
  return shifted_sine<0>(x);
}

template <class T, class L>
ETCH_INLINE Pack<T, L> cos(const Pack<T, L>& x) {
  return shifted_sine<1>(x);
}

template <class T, class L>
ETCH_INLINE Pack<T, L> erf(const Pack<T, L>& x) {
  using C = Constants<T>;
  const Pack<T, L> a = at_most(abs(x), C::erf_limit);
  const Pack<T, L> near = a * polynomial(C::erf_near, a * a);
  Pack<T, L> rest;
  if constexpr (std::is_same_v<T, float>) {
    rest = polynomial(C::erf_far, a - 1);
    ETCH_UNROLL
    for (int k = 0; k < 3; ++k) rest = rest * rest;
  } else {
    rest = exp(-(a * a)) * polynomial(C::erf_far, (a - 2) / (a + 2));
  }
  return times_sign(select(a < 1, near, 1 - rest), x);
}

/// exp(y log x) magnifies the logarithm's rounding, so floats go through doubles. Doubles, and
/// bases that are not positive and finite, go to the C library.
template <class T, class L>
ETCH_INLINE Pack<T, L> pow(const Pack<T, L>& x, const Pack<T, L>& y) {
  const auto scalar = [](T a, T b) { return math::pow(a, b); };
  if constexpr (std::is_same_v<T, float>) {
    using Wide = Lanes<L::bytes / 8, L::bytes>;
    T bases[L::count];
    T exponents[L::count];
    store(bases, x);
    store(exponents, y);
    for (int lane = 0; lane < L::count; lane += Wide::count) {
      const auto logarithm = log(convert<double>(load<Wide>(bases + lane)));
      const auto power = exp(convert<double>(load<Wide>(exponents + lane)) * logarithm);
      store(bases + lane, convert<float>(power));
    }
    const auto ordinary = (0 < x) & (x < infinity<T>)&(abs(y) < infinity<T>);
    return except_where(!ordinary, load<L>(bases), scalar, x, y);
  } else {
    return except_where(Pack<bool, L>(true), x, scalar, x, y);
  }
}

}  // namespace etch::detail::math
