// The matrices of Winograd's transforms along one axis (Lavin and Gray, 2016), which the compiler
// derives from a window's taps and stride.
//
// A tile's outputs are A' [(G g) * (B' d)], for taps g and input cells d. A row of B' d evaluates a
// polynomial at one point, as a row of G g does, and A' interpolates their products. So m outputs
// of r taps take m + r - 1 products, and not m r. A strided window is several such problems: its
// even taps meet only even cells.
#pragma once

#include <algorithm>
#include <etch/kernels/config.hpp>
#include <iterator>
#include <numbers>

namespace etch::detail::host::winograd {

/// The most rows or columns of any matrix.
inline constexpr int most_side = 10;

struct Matrix {
  struct Row {
    double at[most_side] = {};

    constexpr bool operator==(const Row&) const = default;
  };

  int rows = 0;
  int columns = 0;
  Row row[most_side] = {};

  /// Gives the row's number. One that it has already is not added again.
  constexpr int add(const Row& wanted) {
    const auto number = static_cast<int>(std::find(row, row + rows, wanted) - row);
    if (number == rows) row[rows++] = wanted;
    return number;
  }

  [[nodiscard]] constexpr Matrix transposed() const {
    Matrix result{columns, rows};
    for (int r = 0; r < rows; ++r) {
      for (int c = 0; c < columns; ++c) result.row[c].at[r] = row[r].at[c];
    }
    return result;
  }
};

/// One product, by its rows in B', G and A.
struct Term {
  int input;
  int weight;
  int sum;
};

struct Scheme {
  Matrix inputs;   // B', with a column for each cell
  Matrix weights;  // G, with one for each tap
  Matrix sums;     // A, with one for each output
  int term_count = 0;
  Term terms[most_side] = {};
  int step = 0;  // from one tile's first cell to the next one's
  /// Each output's window is a run of cells.
  int window_begin[most_side] = {};
  int window_end[most_side] = {};

  [[nodiscard]] constexpr int cells() const { return inputs.columns; }
  [[nodiscard]] constexpr int taps() const { return weights.columns; }
  [[nodiscard]] constexpr int outputs() const { return sums.columns; }

  /// `count` numbers from `first` on, which lie `step` apart.
  struct Run {
    int first;
    int step;
    int count;

    constexpr int operator[](int k) const { return first + k * step; }
  };

  /// Adds the terms by which output i gets the products of cell i + t and tap t, in these runs.
  constexpr void add_correlation(Run outputs, Run cells, Run taps) {
    // Six points give a fifth of the rounding error of the usual 0, 1, -1, 2 and -2. The last
    // point is infinity.
    constexpr double root = std::numbers::sqrt2;
    constexpr double six[] = {0, root / 2, -root / 2, root, -root};
    constexpr double five[] = {0, 0.5, -1, 2};
    const double* points = cells.count == 6 ? six : five;
    for (int p = 0; p < cells.count; ++p) {
      Matrix::Row input;
      Matrix::Row weight;
      Matrix::Row sum;
      if (taps.count == 1) {
        input.at[cells[p]] = weight.at[taps[0]] = sum.at[outputs[p]] = 1;
      } else {
        const double value = write_vanishing(input, cells, points, p);
        const bool infinite = p + 1 == cells.count;
        write_powers(weight, taps, infinite ? nullptr : points + p, value);
        write_powers(sum, outputs, infinite ? nullptr : points + p, 1);
      }
      terms[term_count++] = {inputs.add(input), weights.add(weight), sums.add(sum)};
    }
  }

 private:
  /// Writes the polynomial that vanishes at the finite points but `p`, and gives its value there.
  static constexpr double write_vanishing(Matrix::Row& row, Run run, const double* points, int p) {
    double polynomial[most_side] = {1};
    double value = 1;
    for (int q = 0; q + 1 < run.count; ++q) {
      if (q == p) continue;
      for (int k = run.count - 1; k >= 0; --k)
        polynomial[k] = (k > 0 ? polynomial[k - 1] : 0) - points[q] * polynomial[k];
      if (p + 1 < run.count) value *= points[p] - points[q];
    }
    for (int k = 0; k < run.count; ++k) row.at[run[k]] = polynomial[k];
    return value;
  }

  /// At infinity, where there is no `point`, only the highest power counts.
  static constexpr void write_powers(Matrix::Row& row, Run run, const double* point,
                                     double divisor) {
    row.at[run[run.count - 1]] = 1;
    double power = 1;
    for (int k = 0; point != nullptr && k < run.count; ++k, power *= *point)
      row.at[run[k]] = power / divisor;
  }
};

/// Output i reads the cells from i * stride on.
constexpr Scheme forward_scheme(int taps, int stride) {
  const int outputs = stride == 1 ? 7 - taps : 4;
  Scheme scheme{{0, (outputs - 1) * stride + taps}, {0, taps}, {0, outputs}};
  scheme.step = outputs * stride;
  for (int phase = 0; phase < stride; ++phase) {
    const auto own = static_cast<int>(ceil_div(taps - phase, stride));
    scheme.add_correlation({0, 1, outputs}, {phase, stride, outputs + own - 1},
                           {phase, stride, own});
  }
  for (int i = 0; i < outputs; ++i) {
    scheme.window_begin[i] = i * stride;
    scheme.window_end[i] = i * stride + taps;
  }
  return scheme;
}

/// The input gradient of a window of stride 2 whose padding is odd. Even outputs take the odd taps
/// and odd outputs the even ones, both in reverse.
constexpr Scheme backward_scheme(int taps) {
  Scheme scheme{{0, taps + 2}, {0, taps}, {0, 8}};
  scheme.step = 4;
  for (int phase = 0; phase < 2; ++phase) {
    const int own = (taps + phase) / 2;
    const int first = phase * (taps - 3);
    scheme.add_correlation({phase, 2, 4}, {first, 1, 3 + own}, {2 * own - 1 - phase, -2, own});
    for (int i = 0; i < 4; ++i) {
      scheme.window_begin[phase + 2 * i] = first + i;
      scheme.window_end[phase + 2 * i] = first + i + own;
    }
  }
  return scheme;
}

/// The schemes that have kernels: forward for each stride, and then backward.
inline constexpr Scheme schemes[] = {forward_scheme(3, 1), forward_scheme(5, 1),
                                     forward_scheme(3, 2), forward_scheme(4, 2),
                                     backward_scheme(3),   backward_scheme(4)};
inline constexpr int forward_schemes = 4;

/// Calls `f.operator()<number>()`, for one of the first `Count` schemes.
template <int Count = std::size(schemes), class F>
auto with_scheme(int number, const F& f) {
  if constexpr (Count > 1) {
    if (number < Count - 1) return with_scheme<Count - 1>(number, f);
  }
  return f.template operator()<Count - 1>();
}

}  // namespace etch::detail::host::winograd
