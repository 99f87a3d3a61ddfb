#include <etch/kernels/host/winograd_tiles.hpp>

namespace etch::detail::host::winograd {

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
      x_(axis_of(window.axes[2], direction)) {}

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

OutputSet Tiles::list(const Corner& corner, Side Axis::* side, Index count, Index width,
                      const float* images, float* outside, float** cells) const {
  const Side& rows = y_.*side;
  const Side& columns = x_.*side;
  const Index left = columns.origin + corner.x.tile * columns.step + corner.x.lattice;
  Index begin = 0;
  Index end = count;
  while (begin < end && left + begin * x_.dilation < 0) ++begin;
  while (begin < end && left + (end - 1) * x_.dilation >= columns.size) --end;
  const Index step = x_.dilation * width;
  OutputSet inside = 0;
  Index y = rows.origin + corner.y.tile * rows.step + corner.y.lattice;
  for (Index i = 0; i < count; ++i, y += y_.dilation, cells += count) {
    const bool has_cells = y >= 0 && y < rows.size;
    if (!has_cells || end - begin < count) std::fill_n(cells, count, outside);
    if (!has_cells) continue;
    Index at = ((corner.image * rows.size + y) * columns.size + left) * width + begin * step;
    for (Index j = begin; j < end; ++j, at += step) cells[j] = const_cast<float*>(images + at);
    if (side == &Axis::output) inside |= ((OutputSet{1} << end) - 1) << (i * count);
  }
  return inside;
}

void Tiles::list_inputs(const Corner& corner, const float* images, float* zeros,
                        float** cells) const {
  list(corner, &Axis::input, scheme.cells(), channels, images, zeros, cells);
}

OutputSet Tiles::list_outputs(const Corner& corner, const float* images, float* outside,
                              float** cells) const {
  return list(corner, &Axis::output, scheme.outputs(), filters, images, outside, cells);
}

void Tiles::look_at(Lookahead& ahead, Side Axis::* side, Index width, const float* images,
                    Index first, Index count) const {
  if (count < per_band()) return;
  const Side& rows = y_.*side;
  // The rows that a band shares with the next one count as its own.
  const Index shared = side == &Axis::input ? (scheme.cells() - scheme.step) * y_.dilation : 0;
  const auto start = [&](Index tile) {
    const Index band = std::min(bands(), ceil_div(tile, per_band()));
    const Index row = band % y_.tiles == 0 ? 0 : band % y_.tiles * rows.step + rows.origin + shared;
    return (band / y_.tiles * rows.size + std::clamp<Index>(row, 0, rows.size)) * (x_.*side).size *
           width;
  };
  ahead.add(images + start(first), start(first + count) - start(first));
}

void Tiles::look_at_inputs(Lookahead& ahead, const float* images, Index first, Index count) const {
  look_at(ahead, &Axis::input, channels, images, first, count);
}

void Tiles::look_at_outputs(Lookahead& ahead, const float* images, Index first, Index count) const {
  look_at(ahead, &Axis::output, filters, images, first, count);
}

}  // namespace etch::detail::host::winograd
