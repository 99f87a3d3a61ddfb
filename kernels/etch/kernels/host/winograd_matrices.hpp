// The matrices of Winograd's transforms, each as its product with a column of vectors.
//
// The points of the interpolation are 0, a, -a, b, -b and infinity, with a^2 = 1/2 and b^2 = 2.
// These give a fifth of the rounding error of the usual 0, 1, -1, 2 and -2.
#pragma once

#include <etch/kernels/host/vectors.hpp>
#include <numbers>

namespace etch::detail::host::winograd::matrices {

inline constexpr float b = std::numbers::sqrt2_v<float>;
inline constexpr float a = b / 2;
// One over the values at a and at b of the polynomials that vanish at the other points.
inline constexpr float at_a = -2.0F / 3;
inline constexpr float at_b = 1.0F / 6;

struct Inputs {  // B'
  static constexpr int in = 6;
  static constexpr int out = 6;

  template <class V>
  ETCH_INLINE static void apply(const V (&d)[in], V (&r)[out]) {
    const V even_a = d[4] - 2 * d[2];
    const V odd_a = d[3] - 2 * d[1];
    const V even_b = d[4] - 0.5F * d[2];
    const V odd_b = d[3] - 0.5F * d[1];
    r[0] = d[0] + d[4] - 2.5F * d[2];
    r[1] = even_a + a * odd_a;
    r[2] = even_a - a * odd_a;
    r[3] = even_b + b * odd_b;
    r[4] = even_b - b * odd_b;
    r[5] = d[1] + d[5] - 2.5F * d[3];
  }
};

struct Gradients {  // A
  static constexpr int in = 4;
  static constexpr int out = 6;

  template <class V>
  ETCH_INLINE static void apply(const V (&y)[in], V (&r)[out]) {
    const V even_a = y[0] + 0.5F * y[2];
    const V odd_a = y[1] + 0.5F * y[3];
    const V even_b = y[0] + 2 * y[2];
    const V odd_b = y[1] + 2 * y[3];
    r[0] = y[0];
    r[1] = even_a + a * odd_a;
    r[2] = even_a - a * odd_a;
    r[3] = even_b + b * odd_b;
    r[4] = even_b - b * odd_b;
    r[5] = y[3];
  }
};

struct Outputs {  // A'
  static constexpr int in = 6;
  static constexpr int out = 4;

  template <class V>
  ETCH_INLINE static void apply(const V (&m)[in], V (&y)[out]) {
    const V even_a = m[1] + m[2];
    const V odd_a = m[1] - m[2];
    const V even_b = m[3] + m[4];
    const V odd_b = m[3] - m[4];
    y[0] = m[0] + even_a + even_b;
    y[1] = a * odd_a + b * odd_b;
    y[2] = 0.5F * even_a + 2 * even_b;
    y[3] = m[5] + a / 2 * odd_a + 2 * b * odd_b;
  }
};

struct Weights {  // G
  static constexpr int in = 3;
  static constexpr int out = 6;

  template <class V>
  ETCH_INLINE static void apply(const V (&g)[in], V (&r)[out]) {
    const V even_a = at_a * g[0] + at_a / 2 * g[2];
    const V even_b = at_b * g[0] + at_b * 2 * g[2];
    r[0] = g[0];
    r[1] = even_a + at_a * a * g[1];
    r[2] = even_a - at_a * a * g[1];
    r[3] = even_b + at_b * b * g[1];
    r[4] = even_b - at_b * b * g[1];
    r[5] = g[2];
  }
};

struct Taps {  // G'
  static constexpr int in = 6;
  static constexpr int out = 3;

  template <class V>
  ETCH_INLINE static void apply(const V (&s)[in], V (&g)[out]) {
    const V even_a = s[1] + s[2];
    const V even_b = s[3] + s[4];
    g[0] = s[0] + at_a * even_a + at_b * even_b;
    g[1] = at_a * a * (s[1] - s[2]) + at_b * b * (s[3] - s[4]);
    g[2] = s[5] + at_a / 2 * even_a + at_b * 2 * even_b;
  }
};

}  // namespace etch::detail::host::winograd::matrices
