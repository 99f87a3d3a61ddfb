// How Winograd's kernels cut a batch of images into tiles.
#pragma once

#include <etch/kernels/host/convolution.hpp>
#include <etch/kernels/host/winograd_scheme.hpp>
#include <optional>

namespace etch::detail::host::winograd {

/// Some of a tile's outputs, with a bit for each in row-major order.
using OutputSet = std::uint64_t;

/// The number of the scheme for a window, if there is one.
std::optional<int> scheme_for(const Window& window, Direction direction);

/// A list of cells needs room for this many more.
inline constexpr Index spare_cells = 8;
inline constexpr Index most_listed_cells = Index{most_side} * most_side + spare_cells;

/// A tile's place. Along each axis, `lattice` is its first cell's remainder by the dilation.
struct Corner {
  struct Axis {
    Index tile;
    Index lattice;
  };

  Index image;
  Axis y;
  Axis x;
};

/// The tiles of a batch. They are numbered by bands, each of which makes whole rows of the output.
/// Inputs and outputs are what a direction reads and writes.
class Tiles {
 public:
  /// The window has a scheme.
  Tiles(const Window& window, Direction direction);

  int number;  // of the scheme
  const Scheme& scheme;
  Index channels;
  Index filters;

  [[nodiscard]] Index bands() const { return batch_ * y_.tiles; }
  [[nodiscard]] Index per_band() const { return x_.tiles * x_.dilation * y_.dilation; }
  [[nodiscard]] Index count() const { return bands() * per_band(); }
  [[nodiscard]] Index cells() const { return Index{scheme.cells()} * scheme.cells(); }
  [[nodiscard]] Index outputs() const { return Index{scheme.outputs()} * scheme.outputs(); }

  /// The share of the tiles' outputs that are not past the edge.
  [[nodiscard]] double fill() const;

  [[nodiscard]] Index first_position(Index band) const;
  [[nodiscard]] Corner corner(Index tile) const;
  void advance(Corner& corner) const;

  /// Lists a tile's cells of the input, with `zeros` for the padding.
  void list_inputs(const Corner& corner, const float* images, float* zeros, float** cells) const;

  /// Lists its cells of the output, with `outside` for those past the edge.
  void list_outputs(const Corner& corner, const float* images, float* outside, float** cells) const;

  /// Those of a tile's outputs that are not past the edge.
  [[nodiscard]] OutputSet on_image(const Corner& corner) const;

  /// A run of a batch's cells, in row-major order.
  struct Pixels {
    Index first;
    Index count;
  };

  /// The rows that some tiles lie on; none if they are only a part of a band.
  [[nodiscard]] Pixels input_pixels(Index first, Index count) const {
    return pixels(&Axis::input, first, count);
  }
  [[nodiscard]] Pixels output_pixels(Index first, Index count) const {
    return pixels(&Axis::output, first, count);
  }

 private:
  struct Square;

  /// Along one axis, for the inputs or for the outputs.
  struct Side {
    Index size;
    Index origin;  // the first tile's first cell
    Index step;    // between tiles

    [[nodiscard]] Index first_cell(const Corner::Axis& place) const {
      return origin + place.tile * step + place.lattice;
    }
  };

  struct Axis {
    Side input;
    Side output;
    Index dilation;
    Index tiles;  // on each lattice
  };

  [[nodiscard]] Axis axis_of(const WindowAxis& axis, Direction direction) const;
  void list(const Corner& corner, Side Axis::* side, Index count, Index width, const float* images,
            float* outside, float** cells) const;
  [[nodiscard]] Pixels pixels(Side Axis::* side, Index first, Index count) const;

  Index batch_;
  Axis y_;
  Axis x_;
  void (*lister_)(const Square& square);
};

}  // namespace etch::detail::host::winograd
