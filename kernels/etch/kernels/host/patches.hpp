// Presents the windows of a channels-last image to `Product` as a matrix, without unfolding them.
#pragma once

#include <etch/kernels/host/scratch.hpp>
#include <etch/kernels/window.hpp>

namespace etch::detail::host {

inline constexpr int box_axes = window_axes + 1;  // the batch comes first

struct ChannelRange {
  Index first;
  Index count;
};

/// A block of window positions that are neighbours in row-major order.
struct Box {
  Index begin[box_axes];
  Index size[box_axes];
  Index first;  // the row-major number of its first position
  Index count;
};

/// Writes, in row-major order, each position's distance from the first.
void fill_offsets(Index* table, const Index (&sizes)[box_axes], const Index (&strides)[box_axes]);

/// Cuts a window's positions into boxes whose input fits the second-level cache.
class Boxes {
 public:
  static constexpr Index max_positions = 1024;

  /// The most input elements under one box. It does not depend on the batch or the input's size.
  static Index input_budget(const Window& window);

  /// Makes at least `wanted` boxes, where that leaves them large enough to be efficient. Each
  /// position stands for this many cells of the result.
  Boxes(const Window& window, Index wanted, Index cells_per_position = 1);

  [[nodiscard]] Index count() const { return count_; }
  Box operator[](Index box) const;

 private:
  Index sizes_[box_axes];  // NOLINT(modernize-use-default-member-init)
  int axis_ = 0;  // that is cut; those before it have one position per box, the later ones all
  Index step_ = 1;
  Index count_ = 1;
};

/// Some channels of one group under one box: position `p`, tap `t` and channel `c` is at
/// `data()[positions()[p] + taps()[t * channels + c]]`. A box that meets padding is copied.
template <class T>
class Patches {
 public:
  enum class Table : std::uint8_t { taps_and_channels, taps_only };

  Patches(Scratch& scratch, const Window& window);

  /// With `taps_only`, the table is indexed as `t`. A `planar` input is row-major, and is
  /// transposed as it is copied.
  void select(const Window& window, const T* input, const Box& box, ChannelRange range,
              Table table = Table::taps_and_channels, bool planar = false);

  /// Before a `select` with another window, which is no larger than the constructor's.
  void forget_tables() { table_channels_ = -1; }

  [[nodiscard]] const T* data() const { return data_; }
  [[nodiscard]] const Index* positions() const { return positions_; }
  [[nodiscard]] const Index* taps() const { return taps_; }

 private:
  void fill_tables(const Window& window, const Box& box, const Index (&strides)[box_axes],
                   Index channels);

  T* padded_;
  Index* positions_;
  Index* taps_;
  const T* data_ = nullptr;
  Index table_sizes_[box_axes] = {};  // of the box that the tables were last filled for
  Index table_channels_ = 0;
  bool table_padded_ = false;
};

}  // namespace etch::detail::host
