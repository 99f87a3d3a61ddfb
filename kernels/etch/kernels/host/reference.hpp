// Plain kernels that say what the fast ones compute. They take the same layouts, and sum in double.
#pragma once

#include <algorithm>
#include <cmath>
#include <etch/kernels/axis_map.hpp>
#include <etch/kernels/matmul_shape.hpp>
#include <etch/kernels/window.hpp>
#include <limits>
#include <vector>

namespace etch::detail::reference {

template <class T>
void matmul(const MatmulShape& shape, const T* a, const T* b, T* c) {
  for (Index matrix = 0; matrix < shape.matrices(); ++matrix) {
    const T* left = a + shape.offset(shape.a, matrix);
    const T* right = b + shape.offset(shape.b, matrix);
    for (Index i = 0; i < shape.rows; ++i) {
      for (Index j = 0; j < shape.columns; ++j) {
        double sum = 0;
        for (Index k = 0; k < shape.depth; ++k) {
          sum += double{left[i * shape.a.row + k * shape.a.column]} *
                 right[k * shape.b.row + j * shape.b.column];
        }
        *c++ = static_cast<T>(sum);
      }
    }
  }
}

/// Calls `f(position, tap, cell)` for each tap that lies on the image. Positions and cells are
/// numbered across the whole batch.
template <class F>
void for_each_tap(const Window& window, const F& f) {
  const auto& [d, h, w] = window.axes;
  const auto cell = [](const WindowAxis& axis, Index position, Index tap) {
    return tap < axis.taps_at(position) ? axis.source(position, tap) : -1;
  };
  for (Index position = 0; position < window.batch * window.output_cells(); ++position) {
    for (Index tap = 0; tap < window.taps(); ++tap) {
      const Index x = cell(w, position % w.output, tap % w.kernel);
      const Index y = cell(h, position / w.output % h.output, tap / w.kernel % h.kernel);
      const Index z = cell(d, position / w.output / h.output % d.output, tap / w.kernel / h.kernel);
      const Index n = position / window.output_cells();
      if (!w.holds(x) || !h.holds(y) || !d.holds(z)) continue;
      f(position, tap, ((n * d.input + z) * h.input + y) * w.input + x);
    }
  }
}

/// Convolution is the sum of input[i] * weight[w] * output[o] over these triples (i, w, o). Each of
/// the three kernels is its derivative in one of the factors.
template <class F>
void for_each_term(const Window& window, const F& f) {
  const Index channels = window.channels / window.groups;
  const Index filters = window.filters / window.groups;
  for_each_tap(window, [&](Index position, Index tap, Index cell) {
    for (Index filter = 0; filter < window.filters; ++filter) {
      for (Index c = 0; c < channels; ++c) {
        f(cell * window.channels + filter / filters * channels + c,
          (filter * channels + c) * window.taps() + tap, position * window.filters + filter);
      }
    }
  });
}

template <class T>
void convolution(const Window& window, const T* input, const T* weights, T* output) {
  std::vector<double> sums(window.batch * window.output_cells() * window.filters);
  for_each_term(window,
                [&](Index i, Index w, Index o) { sums[o] += double{input[i]} * weights[w]; });
  std::ranges::copy(sums, output);
}

template <class T>
void input_gradient(const Window& window, const T* output, const T* weights, T* input) {
  std::vector<double> sums(window.batch * window.input_cells() * window.channels);
  for_each_term(window,
                [&](Index i, Index w, Index o) { sums[i] += double{output[o]} * weights[w]; });
  std::ranges::copy(sums, input);
}

template <class T>
void weight_gradient(const Window& window, const T* input, const T* output, T* weights) {
  std::vector<double> sums(window.weights());
  for_each_term(window,
                [&](Index i, Index w, Index o) { sums[w] += double{input[i]} * output[o]; });
  std::ranges::copy(sums, weights);
}

/// Calls `f(element of the output, tap, element of the image)` for each channel of each tap.
template <class F>
void for_each_candidate(const Window& window, const F& f) {
  for_each_tap(window, [&](Index position, Index tap, Index cell) {
    for (Index c = 0; c < window.channels; ++c) {
      f(position * window.channels + c, tap, cell * window.channels + c);
    }
  });
}

template <class T>
void pool_choose(const Window& window, const T* input, Choice* choices, T* maxima) {
  const Index count = window.batch * window.output_cells() * window.channels;
  std::fill_n(choices, count, -1);
  std::fill_n(maxima, count, -std::numeric_limits<T>::infinity());
  for_each_candidate(window, [&](Index o, Index tap, Index i) {
    if (window.ignores_nan && std::isnan(input[i])) return;
    if (choices[o] >= 0 && !(input[i] > maxima[o]) && !std::isnan(input[i])) return;
    choices[o] = static_cast<Choice>(tap);
    maxima[o] = input[i];
  });
}

template <class T>
void pool_pick(const Window& window, const T* input, const Choice* choices, T* output) {
  std::fill_n(output, window.batch * window.output_cells() * window.channels, T{});
  for_each_candidate(window, [&](Index o, Index tap, Index i) {
    if (choices[o] == tap) output[o] = input[i];
  });
}

template <class T>
void pool_place(const Window& window, const T* values, const Choice* choices, T* image) {
  std::fill_n(image, window.batch * window.input_cells() * window.channels, T{});
  for_each_candidate(window, [&](Index o, Index tap, Index i) {
    if (choices[o] == tap) image[i] += values[o];
  });
}

/// Calls `f(element of the columns, element of the image)`, both row-major.
template <class F>
void for_each_column_element(const Window& window, const F& f) {
  const Index positions = window.output_cells();
  const Index cells = window.input_cells();
  for_each_tap(window, [&](Index position, Index tap, Index cell) {
    for (Index c = 0; c < window.channels; ++c) {
      const Index plane = position / positions * window.channels + c;
      f((plane * window.taps() + tap) * positions + position % positions,
        plane * cells + cell % cells);
    }
  });
}

template <class T>
void unfold(const Window& window, const T* image, T* columns) {
  std::fill_n(columns, window.batch * window.channels * window.taps() * window.output_cells(), T{});
  for_each_column_element(window, [&](Index o, Index i) { columns[o] = image[i]; });
}

template <class T>
void fold(const Window& window, const T* columns, T* image) {
  std::fill_n(image, window.batch * window.channels * window.input_cells(), T{});
  for_each_column_element(window, [&](Index o, Index i) { image[i] += columns[o]; });
}

template <class T>
void map_axis(const AxisMap& map, bool transposed, Index outer, Index inner, const T* from, T* to) {
  std::vector<double> sums(outer * (transposed ? map.axis.input : map.axis.output) * inner);
  for (Index o = 0; o < outer * map.axis.output * inner; ++o) {
    const Taps taps = map.taps(o / inner % map.axis.output);
    for (Index t = 0; t < taps.count; ++t) {
      const Index i =
          (o / inner / map.axis.output * map.axis.input + taps.first + t) * inner + o % inner;
      const double weight = t == 0 ? taps.first_weight : taps.other_weight;
      sums[transposed ? i : o] += weight * from[transposed ? o : i];
    }
  }
  std::ranges::copy(sums, to);
}

}  // namespace etch::detail::reference
