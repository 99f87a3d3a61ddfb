// Linear maps along one axis in which each output cell reads a run of neighbouring input cells:
// average pools, resampling and the padding modes.
#pragma once

#include <etch/kernels/window.hpp>

namespace etch::detail {

/// An array seen as [outer, size, inner].
struct AxisShape {
  Index outer = 1;
  Index size = 1;
  Index inner = 1;
};

/// Indices [outer, picks, inner] into the middle axis of a table. Each moves `width` elements.
struct Lookup {
  AxisShape table;
  Index picks = 0;
  Index width = 1;
};

/// Indices [images, taps, points] of the rows of a table.
struct TappedRows {
  Index images = 0;
  Index taps = 0;
  Index points = 0;
  Index rows = 0;  // these two are the table's
  Index width = 0;

  /// Where the index of a tap of a point is.
  [[nodiscard]] constexpr Index place(Index image, Index tap, Index point) const {
    return (image * taps + tap) * points + point;
  }
};

/// The `count` cells from `first`. The first has one weight, and all the others a second.
struct Taps {
  Index first;
  Index count = 1;  // never 0
  double first_weight = 1;
  double other_weight = 0;
};

struct AxisMap {
  // NOLINTBEGIN(performance-enum-size): a graph keeps the struct as words.
  enum class Rule : Index {
    average,         // over the cells of a window that lie on the input
    padded_average,  // which also counts those in the padding
    nearest,
    nearest_exact,
    linear,
    linear_aligned,
    reflect,
    replicate,
    circular,
  };

  /// How PyTorch rounds the position of a nearest cell. Each of its kernels has its own way.
  enum class Rounding : Index { floats, doubles, small_image };
  // NOLINTEND(performance-enum-size)

  Rule rule = Rule::average;
  WindowAxis axis = {};  // the padding modes use only its sizes and its padding
  // The exact scale of a resampling. If 0, it is the ratio of the sizes.
  Index numerator = 0;
  Index denominator = 0;
  Rounding rounding = Rounding::floats;

  /// The least input with which every cell has a source.
  [[nodiscard]] constexpr Index shortest_input() const {
    const Index after = axis.output - axis.input - axis.padding;
    const Index margin = axis.padding > after ? axis.padding : after;
    if (rule == Rule::reflect) return margin + 1;
    if (rule == Rule::circular) return margin;
    return axis.output > 0 ? 1 : 0;
  }

  [[nodiscard]] constexpr Taps taps(Index position) const {
    const Index last = axis.input - 1;
    const Index cell = position - axis.padding;
    const Index up = numerator > 0 ? numerator : axis.output;
    const Index down = numerator > 0 ? denominator : axis.input;
    switch (rule) {
      case Rule::nearest:
      case Rule::nearest_exact: return {clamped(nearest(static_cast<double>(position)))};
      case Rule::linear: return between((2 * position + 1) * down - up, 2 * up);
      case Rule::linear_aligned:
        return between(position * last, axis.output > 1 ? axis.output - 1 : 1);
      case Rule::reflect: return {cell < 0 ? -cell : cell > last ? 2 * last - cell : cell};
      case Rule::replicate: return {clamped(cell)};
      case Rule::circular: return {(cell + axis.input) % axis.input};
      default: return window(position);
    }
  }

  /// Calls `f(position, weight)` for each output cell that reads `cell`, in a fixed order.
  template <class F>
  constexpr void for_each_reader(Index cell, const F& f) const {
    if (rule == Rule::reflect || rule == Rule::circular) {
      const Index last = axis.input - 1;
      const bool mirrors = rule == Rule::reflect;
      const Index images[] = {cell, mirrors ? -cell : cell - axis.input,
                              mirrors ? 2 * last - cell : cell + axis.input};
      for (int k = 0; k < 3; ++k) {
        const Index position = images[k] + axis.padding;
        if ((k == 0 || images[k] != cell) && position >= 0 && position < axis.output)
          f(position, 1.0);
      }
      return;
    }
    // In the other rules, both ends of a position's taps rise with it.
    Index position = 0;
    for (Index end = axis.output; position < end;) {
      const Index middle = position + (end - position) / 2;
      const Taps run = taps(middle);
      if (run.first + run.count > cell) {
        end = middle;
      } else {
        position = middle + 1;
      }
    }
    for (; position < axis.output; ++position) {
      const Taps run = taps(position);
      if (run.first > cell) break;
      f(position, run.first == cell ? run.first_weight : run.other_weight);
    }
  }

 private:
  [[nodiscard]] constexpr Index clamped(Index cell) const {
    return cell < 0 ? 0 : cell < axis.input ? cell : axis.input - 1;
  }

  [[nodiscard]] constexpr Index nearest(double position) const {
    const auto real = [](Index whole) { return static_cast<double>(whole); };
    const auto rounded = [](double exact) { return double{static_cast<float>(exact)}; };
    double step = numerator > 0 ? 1 / (real(numerator) / real(denominator))
                                : real(axis.input) / real(axis.output);
    if (rounding != Rounding::doubles) {
      step = rounded(numerator > 0 ? step : rounded(real(axis.input)) / rounded(real(axis.output)));
      if (rule == Rule::nearest) position = rounded(position);
    }
    double source = (rule == Rule::nearest ? position : position + 0.5) * step;
    if (rule == Rule::nearest_exact && rounding == Rounding::floats)
      source = rounded(source - 0.5) + 0.5;
    return static_cast<Index>(rounded(source));
  }

  /// The neighbours of the position `point / unit`.
  [[nodiscard]] constexpr Taps between(Index point, Index unit) const {
    const Index cell = clamped(point / unit);
    if (point <= 0 || point % unit == 0 || cell == axis.input - 1) return {cell};
    const double share = static_cast<double>(point % unit) / static_cast<double>(unit);
    return {cell, 2, 1 - share, share};
  }

  [[nodiscard]] constexpr Taps window(Index position) const {
    const Index start = axis.source(position, 0);
    const Index stop = start + axis.taps_at(position);
    const Index first = start < 0 ? 0 : start;
    const Index count = (stop < axis.input ? stop : axis.input) - first;
    const Index padded_end = axis.input + axis.padding;
    const Index divisor =
        rule == Rule::average ? count : (stop < padded_end ? stop : padded_end) - start;
    const double weight = 1 / static_cast<double>(divisor);
    return {first, count, weight, weight};
  }
};

/// A map, or its transpose, along the middle axis of [outer, size, inner].
struct MappedLines {
  AxisMap map;
  bool transposed = false;
  Index outer = 1;
  Index inner = 1;
};

}  // namespace etch::detail
