// The points of the interpolation are 0, a, -a, b, -b and infinity, with a^2 = 1/2 and b^2 = 2.
// These give a fifth of the rounding error of the usual 0, 1, -1, 2 and -2.
#include <etch/kernels/host/vectors.hpp>
#include <etch/kernels/host/winograd_transforms.hpp>
#include <numbers>

namespace etch::detail::host::winograd {
namespace {

constexpr float b = std::numbers::sqrt2_v<float>;
constexpr float a = b / 2;
// One over the values at a and at b of the polynomials that vanish at the other points.
constexpr float at_a = -2.0F / 3;
constexpr float at_b = 1.0F / 6;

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

/// A square of arrays, by a table or by a stride.
struct Table {
  const float* const* cells;

  ETCH_INLINE float* operator[](int k) const { return const_cast<float*>(cells[k]); }
};

struct Strided : Planes {
  ETCH_INLINE float* operator[](int k) const { return data + k * stride; }
};

/// What a transform does beyond storing its results.
enum class Extra : std::uint8_t { none, add_old_values, sum_squares };

/// Applies a matrix to the columns and then to the rows.
template <class Matrix, class From, class To, Extra Also>
struct Transform {
  From from;
  To to;
  Index count;
  float* squares;

  template <int Bytes>
  ETCH_INLINE static void run(const Transform& given) {
    const Transform own = given;  // which no store can change
    for_each_vector<Bytes / sizeof(float)>(
        own.count, [&]<int Lanes>(Index at) ETCH_LAMBDA { own.apply<Vector<float, Lanes>>(at); });
  }

  template <class V>
  ETCH_INLINE void apply(Index at) const {
    V half[Matrix::out][Matrix::in];
    V total{};
    ETCH_UNROLL
    for (int j = 0; j < Matrix::in; ++j) {
      V column[Matrix::in];
      V result[Matrix::out];
      ETCH_UNROLL
      for (int i = 0; i < Matrix::in; ++i) load_vector(column[i], from[i * Matrix::in + j] + at);
      if constexpr (Also == Extra::sum_squares) {
        V own = column[0] * column[0];
        ETCH_UNROLL
        for (int i = 1; i < Matrix::in; ++i) own += column[i] * column[i];
        total += own;
      }
      Matrix::apply(column, result);
      ETCH_UNROLL
      for (int i = 0; i < Matrix::out; ++i) half[i][j] = result[i];
    }
    if constexpr (Also == Extra::sum_squares) store_vector(squares + at, total);
    ETCH_UNROLL
    for (int i = 0; i < Matrix::out; ++i) {
      V result[Matrix::out];
      Matrix::apply(half[i], result);
      ETCH_UNROLL
      for (int j = 0; j < Matrix::out; ++j) {
        float* place = to[i * Matrix::out + j] + at;
        if constexpr (Also == Extra::add_old_values) {
          V old;
          load_vector(old, place);
          result[j] += old;
        }
        store_vector(place, result[j]);
      }
    }
  }
};

template <class Matrix, Extra Also = Extra::none, class From, class To>
void transform(From from, To to, Index count, float* squares = nullptr) {
  using Job = Transform<Matrix, From, To, Also>;
  clones<Job, Job>.active()({from, to, count, squares});
}

}  // namespace

void from_inputs(const float* const* cells, Index channels, Planes to) {
  transform<Inputs>(Table{cells}, Strided{to}, channels);
}

void from_inputs(const float* const* cells, Index channels, Planes to, float* squares) {
  transform<Inputs, Extra::sum_squares>(Table{cells}, Strided{to}, channels, squares);
}

void from_outputs(const float* const* cells, Index channels, Planes to, float* squares) {
  transform<Gradients, Extra::sum_squares>(Table{cells}, Strided{to}, channels, squares);
}

void to_outputs(Planes from, Index channels, float* const* cells) {
  transform<Outputs>(Strided{from}, Table{cells}, channels);
}

void from_weights(const float* taps, Index tap_stride, Index count, Planes to) {
  transform<Weights>(Strided{{const_cast<float*>(taps), tap_stride}}, Strided{to}, count);
}

void add_to_weights(Planes from, Index count, float* taps, Index tap_stride) {
  transform<Taps, Extra::add_old_values>(Strided{from}, Strided{{taps, tap_stride}}, count);
}

}  // namespace etch::detail::host::winograd
