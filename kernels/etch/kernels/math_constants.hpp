// The layouts, series and fits behind pack_math.hpp, for float and for double.
#pragma once

#include <cstdint>

namespace etch::detail::math {

/// A polynomial, lowest power first.
template <class T, int Terms>
struct Series {
  T terms[Terms];
};

/// Taylor terms `sign^k / (first + k * step)!`.
template <class T, int Terms>
constexpr Series<T, Terms> factorial_series(int first, int step, double sign) {
  Series<T, Terms> series{};
  double term = 1;
  int factor = 1;
  for (int k = 0; k < Terms; ++k, term *= sign) {
    while (factor < first + k * step) term /= ++factor;
    series.terms[k] = static_cast<T>(term);
  }
  return series;
}

/// Terms `2 / (2k + 3)`: log((1 + s) / (1 - s)) is 2s + s^3 times this series in s^2.
template <class T, int Terms>
constexpr Series<T, Terms> atanh_series() {
  Series<T, Terms> series{};
  for (int k = 0; k < Terms; ++k) series.terms[k] = static_cast<T>(2.0 / (2 * k + 3));
  return series;
}

/// atan(t) is t + t^3 times this series in t^2.
template <class T, int Terms>
constexpr Series<T, Terms> atan_series() {
  Series<T, Terms> series{};
  for (int k = 0; k < Terms; ++k)
    series.terms[k] = static_cast<T>((k % 2 == 0 ? -1.0 : 1.0) / (2 * k + 3));
  return series;
}

// Each series has the terms that bring its truncation below half a unit in the last place.
// `ln2` and `half_pi` are split into parts with trailing zeros, whose products with a quotient
// below `sine_limit` are exact. `erf_near` is a Chebyshev fit of erf(x) / x in x^2 on [0, 1], and
// `erf_far` one on [1, erf_limit]: for doubles of erfc(x) exp(x^2) in (x - 2) / (x + 2), and for
// floats of the eighth root of erfc(x) in x - 1, weighted for the error of its eighth power.
// `tanh` is a fit of what `exp` sums, for all x above 0, weighted for the error of tanh(x).
template <class T>
struct Constants;

template <>
struct Constants<float> {
  using Bits = std::int32_t;
  static constexpr int fraction_bits = 23;
  static constexpr Bits bias = 127;
  static constexpr float exp_limit = 105;
  static constexpr float sine_limit = 8192;
  static constexpr float erf_limit = 4;
  static constexpr float ln2[] = {0x1.62ep-1F, 0x1.0bfbe8p-15F};
  static constexpr float half_pi[] = {0x1.92p+0F, 0x1.fb4p-12F, 0x1.444p-24F, 0x1.68c234p-39F};
  static constexpr auto exp = factorial_series<float, 6>(2, 1, 1);
  static constexpr auto log = atanh_series<float, 4>();
  static constexpr auto atan = atan_series<float, 10>();
  static constexpr auto sine = factorial_series<float, 4>(3, 2, -1);
  static constexpr auto cosine = factorial_series<float, 5>(2, 2, -1);
  static constexpr Series<float, 10> tanh = {
      {0.499999732F, 0.166671425F, 0.0416397341F, 0.00840495527F, 0.0012852673F, 0.000285959628F,
       -1.96079527e-05F, 1.61576463e-05F, -1.98837301e-06F, 2.02490128e-07F}};
  static constexpr Series<float, 7> erf_near = {{1.12837917F, -0.376126267F, 0.112835947F,
                                                 -0.0268542120F, 0.00518908742F, -0.000801686429F,
                                                 7.87587506e-05F}};
  static constexpr Series<float, 7> erf_far = {{0.793580174F, -0.261780083F, -0.0404414199F,
                                                0.0186295789F, 0.00282492954F, -0.00157062372F,
                                                0.000149846528F}};
};

template <>
struct Constants<double> {
  using Bits = std::int64_t;
  static constexpr int fraction_bits = 52;
  static constexpr Bits bias = 1023;
  static constexpr double exp_limit = 746;
  static constexpr double sine_limit = 1048576;
  static constexpr double erf_limit = 6;
  static constexpr double ln2[] = {0x1.62e42feep-1, 0x1.a39ef35793c76p-33};
  static constexpr double half_pi[] = {0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69,
                                       0x1.b839a252049c1p-104};
  static constexpr auto exp = factorial_series<double, 12>(2, 1, 1);
  static constexpr auto log = atanh_series<double, 10>();
  static constexpr auto atan = atan_series<double, 24>();
  static constexpr auto sine = factorial_series<double, 8>(3, 2, -1);
  static constexpr auto cosine = factorial_series<double, 8>(2, 2, -1);
  static constexpr Series<double, 12> erf_near = {
      {1.1283791670955126, -0.37612638903183543, 0.11283791670945006, -0.02686617064323777,
       0.0052239776071164225, -0.0008548325975389692, 0.00012055294904839707,
       -1.492473690741966e-05, 1.6447424703317362e-06, -1.6208483801871705e-07,
       1.3720064546777686e-08, -7.795898827002142e-10}};
  static constexpr Series<double, 16> erf_far = {
      {0.2553956763105057, -0.4271858474139585, 0.24165819424248763, -0.07897858101571269,
       0.0037328924016564484, 0.006997461739200575, -0.0008471431229415333, -0.0009819771114740715,
       4.355265359817883e-05, 0.00017436477257256738, 2.7560352756678313e-05,
       -2.7640727821912852e-05, -1.4166339069117108e-05, 1.859427387429402e-06,
       4.146302183268488e-06, -2.22812957637235e-07}};
};

}  // namespace etch::detail::math
