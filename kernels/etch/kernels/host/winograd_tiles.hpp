// How Winograd's kernels cut a batch of images into tiles, and lay out their buffers.
#pragma once

#include <array>
#include <etch/kernels/host/product.hpp>
#include <etch/kernels/host/winograd_transforms.hpp>
#include <etch/kernels/window.hpp>

namespace etch::detail::host::winograd {

/// The filters that are made at once, so that a thread's blocks stay in the second-level cache.
inline constexpr Index chunk = widest_panel;

/// An odd number of cache lines, so that the planes or rows do not fall into the same sets.
constexpr Index spaced(Index elements) { return (ceil_div(elements, 16) | 1) * 16; }

/// Memory that will be needed next. Fetching a share between products hides the wait for it.
class Lookahead {
 public:
  Lookahead() = default;
  Lookahead(const float* begin, const float* end, Index turns)
      : next_(begin), end_(end), share_(ceil_div(end - begin, turns)) {}

  void fetch() {
    const Index count = std::min(share_, end_ - next_);
    for (Index k = 0; k < count; k += 16) __builtin_prefetch(next_ + k, 0, 2);
    next_ += count;
  }

 private:
  const float* next_ = nullptr;
  const float* end_ = nullptr;
  Index share_ = 0;
};

/// A tile's first cell of the output.
struct Corner {
  Index image;
  Index top;
  Index left;
};

/// The tiles of a batch. They are numbered by bands, each of which makes whole rows of the output.
class Tiles {
 public:
  explicit Tiles(const Window& window)
      : window_(window),
        h_(window.axes[1]),
        w_(window.axes[2]),
        bands_per_image_(ceil_div(h_.output, side * h_.dilation)),
        per_row_(ceil_div(w_.output, side * w_.dilation) * w_.dilation) {}

  [[nodiscard]] Index bands() const { return window_.batch * bands_per_image_; }
  [[nodiscard]] Index per_band() const { return per_row_ * h_.dilation; }

  [[nodiscard]] Index first_position(Index band) const {
    return (band / bands_per_image_ * h_.output + band % bands_per_image_ * side * h_.dilation) *
           w_.output;
  }

  /// The rows of an image that some tiles lie on; nothing if they are only a part of a band.
  Lookahead rows_ahead(const float* image, bool inputs, Index first, Index count,
                       Index turns) const {
    if (count < per_band()) return {};
    const Index height = inputs ? h_.input : h_.output;
    const Index row_size = inputs ? w_.input * window_.channels : w_.output * window_.filters;
    const auto row = [&](Index tile) {
      const Index band = std::min(bands(), ceil_div(tile, per_band()));
      return image + (band / bands_per_image_ * height +
                      std::min(height, band % bands_per_image_ * side * h_.dilation)) *
                         row_size;
    };
    return {row(first), row(first + count), turns};
  }

  [[nodiscard]] Corner corner(Index tile) const {
    const Index band = tile / per_band();
    const Index column = tile % per_band() % per_row_;
    return {band / bands_per_image_,
            band % bands_per_image_ * side * h_.dilation + tile % per_band() / per_row_,
            column / w_.dilation * side * w_.dilation + column % w_.dilation};
  }

  /// A tile's cells of the input, with `zeros` for the padding.
  std::array<const float*, points> inputs(Corner corner, const float* images,
                                          const float* zeros) const {
    corner.top -= h_.padding;
    corner.left -= w_.padding;
    return square<input_side>(corner, images, zeros, &WindowAxis::input, window_.channels);
  }

  /// A tile's cells of the output, with `outside` for those past its edge.
  template <class T>
  std::array<T*, side * side> outputs(const Corner& corner, T* images, T* outside) const {
    return square<side>(corner, images, outside, &WindowAxis::output, window_.filters);
  }

  /// Those of a tile's outputs that are not past the edge.
  [[nodiscard]] OutputSet on_image(const Corner& corner) const {
    OutputSet row = 0;
    OutputSet all = 0;
    for (Index j = 0; j < side && corner.left + j * w_.dilation < w_.output; ++j) row |= 1U << j;
    for (Index i = 0; i < side && corner.top + i * h_.dilation < h_.output; ++i)
      all |= row << (i * side);
    return all;
  }

 private:
  template <Index Side, class T>
  std::array<T*, Side * Side> square(const Corner& corner, T* image, T* outside,
                                     Index WindowAxis::* size, Index channels) const {
    const Index height = h_.*size;
    const Index width = w_.*size;
    image += corner.image * height * width * channels;
    std::array<T*, Side * Side> cells;
    ETCH_UNROLL
    for (Index i = 0; i < Side; ++i) {
      const Index y = corner.top + i * h_.dilation;
      const auto reach = static_cast<std::size_t>(y >= 0 && y < height ? width : 0);
      ETCH_UNROLL
      for (Index j = 0; j < Side; ++j) {
        const Index x = corner.left + j * w_.dilation;
        const bool inside = static_cast<std::size_t>(x) < reach;  // a negative one becomes huge
        cells[i * Side + j] = inside ? image + (y * width + x) * channels : outside;
      }
    }
    return cells;
  }

  const Window& window_;
  const WindowAxis& h_;
  const WindowAxis& w_;
  Index bands_per_image_;
  Index per_row_;
};

}  // namespace etch::detail::host::winograd
