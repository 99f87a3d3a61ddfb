// The product of a constant matrix and a column of vectors, without the zeros and ones.
//
// Opposite points give two rows, or two columns, that differ only in the signs of some entries.
// Such twins share their products.
#pragma once

#include <etch/kernels/host/vectors.hpp>
#include <etch/kernels/host/winograd_scheme.hpp>

namespace etch::detail::host::winograd {

/// A matrix as three steps: the sums and differences of twin columns' operands, a sparser `core`,
/// and the sums and differences that make twin rows. A twin is marked at the second of the two.
struct Factors {
  Matrix core;
  bool twin_row[most_side] = {};
  bool twin_column[most_side] = {};

  constexpr explicit Factors(Matrix matrix) {
    for (Matrix::Row& row : matrix.row) {
      for (double& entry : row.at) entry = entry * entry < 1e-20 ? 0 : static_cast<float>(entry);
    }
    core = split_twins(split_twins(matrix, twin_row).transposed(), twin_column).transposed();
  }

 private:
  /// Leaves what two rows have in common in the first, and the rest of that in the second.
  static constexpr Matrix split_twins(Matrix matrix, bool* twins) {
    for (int r = 1; r < matrix.rows; ++r) {
      Matrix::Row& first = matrix.row[r - 1];
      Matrix::Row& second = matrix.row[r];
      twins[r] = !twins[r - 1] && std::ranges::equal(first.at, second.at, [](double a, double b) {
        return a == b || a == -b;
      });
      for (int c = 0; twins[r] && c < matrix.columns; ++c) {
        second.at[c] = (first.at[c] - second.at[c]) / 2;
        first.at[c] -= second.at[c];
      }
    }
    return matrix;
  }
};

/// Into a register, so that it is not loaded again for each use.
template <class V>
ETCH_INLINE void load_once(V& to, const float* from) {
  V value;
  load_vector(value, from);
  math::keep_rounded<sizeof(V)>(value);
  to = value;
}

template <int Count, class F>
ETCH_INLINE void for_each_number(const F& f) {
  [&]<int... I>(std::integer_sequence<int, I...>)
      ETCH_LAMBDA { (f.template operator()<I>(), ...); }(std::make_integer_sequence<int, Count>{});
}

/// One of a scheme's matrices, or its transpose.
template <int Number, Matrix Scheme::* Member, bool Transposed = false>
class Apply {
  static constexpr Factors factors{Transposed ? (schemes[Number].*Member).transposed()
                                              : schemes[Number].*Member};

 public:
  static constexpr int in = factors.core.columns;
  static constexpr int out = factors.core.rows;

  /// It overwrites `x`.
  template <class V>
  ETCH_INLINE static void to(V (&x)[in], V (&y)[out]) {
    for_each_number<in>([&]<int C>() ETCH_LAMBDA {
      if constexpr (factors.twin_column[C]) sum_and_difference(x[C - 1], x[C]);
    });
    for_each_number<out>([&]<int R>() ETCH_LAMBDA {
      constexpr int start = first_term(R);
      y[R] = static_cast<float>(factors.core.row[R].at[start]) * x[start];
      for_each_number<in>([&]<int C>() ETCH_LAMBDA {
        constexpr auto entry = static_cast<float>(factors.core.row[R].at[C]);
        if constexpr (C != start && entry != 0) y[R] += entry * x[C];
      });
      if constexpr (factors.twin_row[R]) sum_and_difference(y[R - 1], y[R]);
    });
  }

 private:
  /// A sum that begins with an entry of 1 saves a multiplication.
  static constexpr int first_term(int r) {
    int best = 0;
    for (int c = 0; c < in; ++c) {
      if (factors.core.row[r].at[best] == 0 || factors.core.row[r].at[c] == 1) best = c;
    }
    return best;
  }

  template <class V>
  ETCH_INLINE static void sum_and_difference(V& a, V& b) {
    const V sum = a + b;
    b = a - b;
    a = sum;
  }
};

}  // namespace etch::detail::host::winograd
