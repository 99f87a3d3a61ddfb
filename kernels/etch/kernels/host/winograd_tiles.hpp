// How Winograd's kernels cut a batch of images into tiles.
#pragma once

#include <etch/kernels/host/convolution.hpp>
#include <etch/kernels/host/lookahead.hpp>
#include <etch/kernels/host/winograd_scheme.hpp>
#include <optional>

namespace etch::detail::host::winograd {

/// Some of a tile's outputs, with a bit for each in row-major order.
using OutputSet = std::uint64_t;

/// The number of the scheme for a window, if there is one.
std::optional<int> scheme_for(const Window& window, Direction direction);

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

  /// Lists its cells of the output, with `outside` for those past the edge, and gives the others.
  OutputSet list_outputs(const Corner& corner, const float* images, float* outside,
                         float** cells) const;

  /// Adds the rows that some tiles lie on; nothing if they are only a part of a band.
  void look_at_inputs(Lookahead& ahead, const float* images, Index first, Index count) const;
  void look_at_outputs(Lookahead& ahead, const float* images, Index first, Index count) const;

 private:
  /// Along one axis, for the inputs or for the outputs.
  struct Side {
    Index size;
    Index origin;  // the first tile's first cell
    Index step;    // between tiles
  };

  struct Axis {
    Side input;
    Side output;
    Index dilation;
    Index tiles;  // on each lattice
  };

  [[nodiscard]] Axis axis_of(const WindowAxis& axis, Direction direction) const;
  OutputSet list(const Corner& corner, Side Axis::* side, Index count, Index width,
                 const float* images, float* outside, float** cells) const;
  void look_at(Lookahead& ahead, Side Axis::* side, Index width, const float* images, Index first,
               Index count) const;

  Index batch_;
  Axis y_;
  Axis x_;
};

}  // namespace etch::detail::host::winograd
