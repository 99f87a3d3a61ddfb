#include <etch/kernels/host/winograd_matrices.hpp>
#include <etch/kernels/host/winograd_transforms.hpp>

namespace etch::detail::host::winograd {
namespace {

using namespace matrices;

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
