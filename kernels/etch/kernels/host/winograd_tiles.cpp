#include <etch/kernels/host/vectors.hpp>
#include <etch/kernels/host/winograd_tiles.hpp>

namespace etch::detail::host::winograd {

struct Tiles::Square {
  struct Axis {
    Index first;
    Index step;
    Index size;  // of the image
  };

  Axis y;
  Axis x;
  Index side;
  Index cell_bytes;
  const float* image;
  const float* outside;
  float** cells;

  /// A vector is a row of addresses. What it writes past the row's end, a later store overwrites.
  template <int Bytes>
  ETCH_INLINE static void run(const Square& given) {
    constexpr Index lanes = Bytes / sizeof(Index);
    constexpr Index counts[] = {0, 1, 2, 3, 4, 5, 6, 7};
    using V = Vector<Index, lanes>;
    const auto all = [](V& vector, Index number)
                         ETCH_LAMBDA { math::broadcast<Bytes>(vector, number); };
    const auto [y, x, side, cell_bytes, image, outside, cells] = given;
    V ramp;
    V base;
    V other;
    load_vector(ramp, counts);
    all(base, reinterpret_cast<Index>(outside));
    for (Index first = (side - 1) / lanes * lanes; first >= 0; first -= lanes) {
      V columns;
      all(columns, x.first + first * x.step);
      all(other, x.step);
      columns += ramp * other;
      all(other, x.size - 1);
      const V inside = ~((columns | (other - columns)) >> 63);
      all(other, cell_bytes);
      const V offsets = columns * other - base;
      for (Index i = 0, row = y.first; i < side; ++i, row += y.step) {
        V addresses = base;
        if (row >= 0 && row < y.size) {
          all(other, reinterpret_cast<Index>(image) + row * x.size * cell_bytes);
          addresses += (other + offsets) & inside;
        }
        store_vector(reinterpret_cast<Index*>(cells + i * side + first), addresses);
      }
    }
  }
};

std::optional<int> scheme_for(const Window& window, Direction direction) {
  const auto& [d, h, w] = window.axes;
  if (window.groups != 1 || d.input != 1 || d.output != 1 || d.kernel != 1 || d.padding != 0 ||
      d.stride != 1 || h.kernel != w.kernel || h.stride != w.stride)
    return std::nullopt;
  // Backward, a window of stride 1 is a forward one with its taps reversed.
  if (h.stride == 1 && (h.kernel == 3 || h.kernel == 5)) return h.kernel == 3 ? 0 : 1;
  if (h.stride != 2 || (h.kernel != 3 && h.kernel != 4) || h.dilation * w.dilation != 1 ||
      h.padding % 2 != 1 || w.padding % 2 != 1)
    return std::nullopt;
  return (direction == Direction::forward ? 2 : forward_schemes) + (h.kernel == 3 ? 0 : 1);
}

Tiles::Tiles(const Window& window, Direction direction)
    : number(scheme_for(window, direction).value_or(0)),
      scheme(schemes[number]),
      channels(direction == Direction::forward ? window.channels : window.filters),
      filters(direction == Direction::forward ? window.filters : window.channels),
      batch_(window.batch),
      y_(axis_of(window.axes[1], direction)),
      x_(axis_of(window.axes[2], direction)),
      lister_(clones<Square, Square>.active()) {}

Tiles::Axis Tiles::axis_of(const WindowAxis& axis, Direction direction) const {
  const bool forward = direction == Direction::forward;
  const Index origin =
      forward ? -axis.padding : -floor_div(axis.span(1) - 1 - axis.padding, axis.stride);
  const Side output{forward ? axis.output : axis.input, 0, scheme.outputs() * axis.dilation};
  return {{forward ? axis.input : axis.output, origin, scheme.step * axis.dilation},
          output,
          axis.dilation,
          ceil_div(output.size, output.step)};
}

double Tiles::fill() const {
  const auto along = [](const Axis& axis) {
    return static_cast<double>(axis.output.size) /
           static_cast<double>(std::max<Index>(axis.tiles, 1) * axis.output.step);
  };
  return along(y_) * along(x_);
}

Index Tiles::first_position(Index band) const {
  return (band / y_.tiles * y_.output.size + band % y_.tiles * y_.output.step) * x_.output.size;
}

Corner Tiles::corner(Index tile) const {
  const Index band = tile / per_band();
  const Index per_row = x_.tiles * x_.dilation;
  const Index column = tile % per_row;
  return {band / y_.tiles,
          {band % y_.tiles, tile % per_band() / per_row},
          {column / x_.dilation, column % x_.dilation}};
}

void Tiles::advance(Corner& corner) const {
  const auto wraps = [](Index& position, Index count) {
    if (++position == count) position = 0;
    return position == 0;
  };
  if (wraps(corner.x.lattice, x_.dilation) && wraps(corner.x.tile, x_.tiles) &&
      wraps(corner.y.lattice, y_.dilation) && wraps(corner.y.tile, y_.tiles))
    ++corner.image;
}

void Tiles::list(const Corner& corner, Side Axis::* side, Index count, Index width,
                 const float* images, float* outside, float** cells) const {
  const Side& rows = y_.*side;
  const Side& columns = x_.*side;
  lister_({{rows.first_cell(corner.y), y_.dilation, rows.size},
           {columns.first_cell(corner.x), x_.dilation, columns.size},
           count,
           width * Index{sizeof(float)},
           images + corner.image * rows.size * columns.size * width,
           outside,
           cells});
}

void Tiles::list_inputs(const Corner& corner, const float* images, float* zeros,
                        float** cells) const {
  list(corner, &Axis::input, scheme.cells(), channels, images, zeros, cells);
}

void Tiles::list_outputs(const Corner& corner, const float* images, float* outside,
                         float** cells) const {
  list(corner, &Axis::output, scheme.outputs(), filters, images, outside, cells);
}

OutputSet Tiles::on_image(const Corner& corner) const {
  const Index side = scheme.outputs();
  const auto count = [&](const Axis& axis, const Corner::Axis& place) {
    const Index left = axis.output.size - axis.output.first_cell(place);
    return left >= axis.output.step ? side : ceil_div(std::max<Index>(left, 0), axis.dilation);
  };
  const OutputSet row = (OutputSet{1} << count(x_, corner.x)) - 1;
  OutputSet all = 0;
  for (Index i = count(y_, corner.y); i > 0; --i) all = all << side | row;
  return all;
}

Tiles::Pixels Tiles::pixels(Side Axis::* side, Index first, Index count) const {
  if (count < per_band()) return {};
  const Side& rows = y_.*side;
  // The rows that a band shares with the next one count as its own.
  const Index shared = side == &Axis::input ? (scheme.cells() - scheme.step) * y_.dilation : 0;
  const auto start = [&](Index tile) {
    const Index band = std::min(bands(), ceil_div(tile, per_band()));
    const Index row = band % y_.tiles == 0 ? 0 : band % y_.tiles * rows.step + rows.origin + shared;
    return (band / y_.tiles * rows.size + std::clamp<Index>(row, 0, rows.size)) * (x_.*side).size;
  };
  return {start(first), start(first + count) - start(first)};
}

}  // namespace etch::detail::host::winograd
