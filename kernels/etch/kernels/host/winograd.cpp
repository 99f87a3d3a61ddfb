#include <array>
#include <etch/kernels/host/winograd.hpp>
#include <etch/kernels/host/winograd_transforms.hpp>
#include <numeric>

namespace etch::detail::host::winograd {
namespace {

constexpr Index side = 4;  // of a tile's outputs

// These keep a thread's blocks in the second-level cache.
constexpr Index chunk = widest_panel;  // of filters
constexpr Index block_elements = Index{96} * 1024;
constexpr Index tiles_per_transform = 36;  // that share weights which are transformed for them
constexpr Index channels_per_transform = 32;
constexpr Index gradient_tiles = 32;
constexpr Index gradient_channels = 12;
constexpr Index most_kept_weights = Index{128} * 128;

/// An odd number of cache lines, so that the planes or rows do not fall into the same sets.
Index spaced(Index elements) { return (ceil_div(elements, 16) | 1) * 16; }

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

  /// Transforms the inputs of some tiles into rows of each plane.
  void transform_inputs(const float* image, const float* zeros, Index first, Index count,
                        Planes to) const {
    for (Index k = 0; k < count; ++k) {
      const auto cells =
          square<side + 2>(first + k, image, zeros, &WindowAxis::input, window_.channels);
      from_inputs(cells.data(), window_.channels,
                  {to.data + k * spaced(window_.channels), to.stride});
    }
  }

  /// A tile's cells of the output, with `outside` for those past its edge.
  template <class T>
  std::array<T*, side * side> outputs(Index tile, T* image, T* outside) const {
    return square<side>(tile, image, outside, &WindowAxis::output, window_.filters);
  }

 private:
  template <Index Side, class T>
  std::array<T*, Side * Side> square(Index tile, T* image, T* outside, Index WindowAxis::* size,
                                     Index channels) const {
    const Index band = tile / per_band();
    const Index column = tile % per_band() % per_row_;
    const Index top = band % bands_per_image_ * side * h_.dilation + tile % per_band() / per_row_ -
                      (Side > side ? h_.padding : 0);
    const Index left = column / w_.dilation * side * w_.dilation + column % w_.dilation -
                       (Side > side ? w_.padding : 0);
    const Index height = h_.*size;
    const Index width = w_.*size;
    image += band / bands_per_image_ * height * width * channels;
    std::array<T*, Side * Side> cells;
    ETCH_UNROLL
    for (Index i = 0; i < Side; ++i) {
      const Index y = top + i * h_.dilation;
      const Index reach = y >= 0 && y < height ? width : 0;
      ETCH_UNROLL
      for (Index j = 0; j < Side; ++j) {
        const Index x = left + j * w_.dilation;
        cells[i * Side + j] = x >= 0 && x < reach ? image + (y * width + x) * channels : outside;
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

bool keeps_weights(const Window& window) {
  return window.channels * window.filters <= most_kept_weights;
}

Index most_tiles(const Window& window) {
  if (!keeps_weights(window)) return tiles_per_transform;
  return std::clamp<Index>(
      block_elements / points / (window.channels + std::min(window.filters, chunk)), 16, 48);
}

Index weight_plane(Index channels, Index filters) {
  return spaced(channels * std::min(round_up(filters, 16), chunk));
}

/// Transforms some channels of some panels, and gives the panels of the first plane.
Panels<float> transform_block(const Panels<float>& packed, Index first, Index count, Planes to) {
  const Index channels = packed.depth / 9;
  for (Index c = 0; c < packed.columns; c += packed.width) {
    from_weights(packed.data + c * packed.depth + first * packed.width, channels * packed.width,
                 count * packed.width, {to.data + c * count, to.stride});
  }
  return {to.data, count, packed.columns, packed.width};
}

/// Where the kept weights of the chunk at `column` are.
Planes kept_weights(const Window& window, const Panels<float>& packed, Index column) {
  const Index stride = weight_plane(window.channels, window.filters);
  return {packed.data + packed.size() + column / chunk * points * stride, stride};
}

class Convolver {
 public:
  Convolver(Scratch& scratch, const Window& window)
      : window_(window),
        tiles_(window),
        most_(most_tiles(window)),
        keeps_(keeps_weights(window)),
        width_(std::min(round_up(window.filters, 16), chunk)),
        inputs_(planes(scratch, spaced(most_ * spaced(window.channels)))),
        weights_(planes(scratch, keeps_ ? 0 : spaced(channels_per_transform * chunk))),
        products_(planes(scratch, spaced(most_ * width_))),
        zeros_(scratch.take<float>(window.channels)),
        outside_(scratch.take<float>(chunk)),
        input_rows_(scratch.take<Index>(most_)),
        product_rows_(scratch.take<Index>(most_)),
        steps_(scratch.take<Index>(window.channels)) {}

  void fill_tables() {
    std::fill_n(zeros_, window_.channels, 0.0F);
    fill_multiples(input_rows_, most_, spaced(window_.channels));
    fill_multiples(product_rows_, most_, width_);
    fill_multiples(steps_, window_.channels, 1);
  }

  /// Makes some filters of some tiles.
  void run(const float* input, const Panels<float>& packed, float* output, Index first, Index count,
           Index first_filter, Index end_filter) {
    tiles_.transform_inputs(input, zeros_, first, count, inputs_);
    const Index turns = points * ceil_div(end_filter - first_filter, chunk);
    if (keeps_) {
      ahead_[0] = tiles_.rows_ahead(input, true, first + count, count, turns);
      ahead_[1] = tiles_.rows_ahead(output, false, first, count, turns);
    }
    for (Index column = first_filter; column < end_filter; column += chunk) {
      const Index columns = std::min(chunk, end_filter - column);
      if (keeps_) {
        const Planes kept = kept_weights(window_, packed, column);
        multiply(count, 0, {kept.data, window_.channels, columns, packed.width}, kept.stride);
      }
      for (Index c = 0; !keeps_ && c < window_.channels; c += channels_per_transform) {
        const Index depth = std::min(channels_per_transform, window_.channels - c);
        const Panels<float> panels = packed.slice(column, columns);
        const Index next = std::min(c + depth + channels_per_transform, window_.channels);
        for (Index tap = 0; tap < 9; ++tap) {
          const float* rows = panels.data + tap * window_.channels * panels.width;
          ahead_[tap] = {rows + (c + depth) * panels.width, rows + next * panels.width, points};
        }
        multiply(count, c, transform_block(panels, c, depth, weights_), weights_.stride);
      }
      for (Index k = 0; k < count; ++k) {
        to_outputs({products_.data + k * width_, products_.stride}, columns,
                   tiles_.outputs(first + k, output + column, outside_).data());
      }
    }
  }

 private:
  static Planes planes(Scratch& scratch, Index stride) {
    return {scratch.take<float>(points * stride), stride};
  }

  void multiply(Index rows, Index first_channel, Panels<float> weights, Index stride) {
    for (Index p = 0; p < points; ++p, weights.data += stride) {
      for (Lookahead& memory : std::span(ahead_).first(keeps_ ? 2 : 9)) memory.fetch();
      kernel_.multiply({rows, inputs_.data + p * inputs_.stride + first_channel, input_rows_,
                        steps_, weights, products_.data + p * products_.stride, product_rows_,
                        first_channel > 0});
    }
  }

  const Window& window_;
  Tiles tiles_;
  Multiplier<float> kernel_ = multiplier<float>();
  Index most_;
  bool keeps_;
  Index width_;
  Planes inputs_;
  Planes weights_;
  Planes products_;
  float* zeros_;
  float* outside_;
  Index* input_rows_;
  Index* product_rows_;
  Index* steps_;
  Lookahead ahead_[9];
};

}  // namespace

bool suits(const Window& window) {
  const auto& [d, h, w] = window.axes;
  const auto fill = [](const WindowAxis& axis) {
    return static_cast<double>(axis.output) /
           static_cast<double>(round_up(std::max<Index>(axis.output, 1), side * axis.dilation));
  };
  return window.groups == 1 && window.channels >= 12 && window.filters >= 12 && d.input == 1 &&
         d.output == 1 && d.kernel == 1 && d.padding == 0 && d.stride == 1 && h.kernel == 3 &&
         w.kernel == 3 && h.stride == 1 && w.stride == 1 && fill(h) * fill(w) >= 0.39;
}

Index transformed_size(const Window& window) {
  if (!keeps_weights(window)) return 0;
  return ceil_div(window.filters, chunk) * points * weight_plane(window.channels, window.filters);
}

void transform_weights(const Window& window, const Panels<float>& packed, int threads) {
  if (!keeps_weights(window)) return;
  parallel_for(threads, ceil_div(window.filters, chunk), [&](Index begin, Index end, int) {
    for (Index column = begin * chunk; column < end * chunk; column += chunk) {
      transform_block(packed.slice(column, std::min(chunk, window.filters - column)), 0,
                      window.channels, kept_weights(window, packed, column));
    }
  });
}

Index scratch_bytes(const Window& window) { return bytes_of<Convolver>(window); }

/// A task is some bands and some chunks of filters. Chunks are shared out only where the bands are
/// too few, since each task transforms its own inputs.
void convolve(const Window& window, const float* input, const Panels<float>& packed, float* output,
              const Workspace& workspace, const Epilogue& epilogue) {
  const Tiles tiles(window);
  const Index bands = tiles.bands();
  if (bands * tiles.per_band() == 0) return;
  const int threads =
      threads_for_products(workspace.threads, static_cast<double>(bands * tiles.per_band()) *
                                                  static_cast<double>(4 * window.weights()));
  const Index chunks = ceil_div(window.filters, chunk);
  const Index most = most_tiles(window);
  Index groups = ceil_div(bands, std::max<Index>(1, most / tiles.per_band()));
  Index splits = 1;
  if (groups < Index{4} * threads) {
    if (!keeps_weights(window))
      splits = std::min(chunks, threads / std::gcd(groups, Index{threads}));
    groups = std::min(bands, round_up(groups, ceil_div(threads, splits)));
    splits = std::min(chunks, std::max(splits, threads / groups));
  }

  parallel_for(threads, groups * splits, [&](Index begin, Index end, int worker) {
    auto convolver = layout_for<Convolver>(worker, workspace.scratch, window);
    convolver.fill_tables();
    for (Index task = begin; task < end; ++task) {
      const Index first_band = bands * (task / splits) / groups;
      const Index end_band = bands * (task / splits + 1) / groups;
      const Index first_filter = chunks * (task % splits) / splits * chunk;
      const Index end_filter =
          std::min(window.filters, chunks * (task % splits + 1) / splits * chunk);
      const Index end_tile = end_band * tiles.per_band();
      const Index step = even_block(end_tile - first_band * tiles.per_band(), most);
      for (Index tile = first_band * tiles.per_band(); tile < end_tile; tile += step) {
        convolver.run(input, packed, output, tile, std::min(step, end_tile - tile), first_filter,
                      end_filter);
      }
      const Index row = tiles.first_position(first_band);
      epilogue(row, tiles.first_position(end_band) - row, first_filter, end_filter - first_filter);
    }
  });
}

GradientSums::GradientSums(Scratch& scratch, const Window& window)
    : window_(window),
      zeros_(scratch.take<float>(std::max(window.channels, chunk))),
      inputs_(scratch.take<float>(points * spaced(gradient_tiles * spaced(window.channels)))),
      outputs_(scratch.take<float>(points * spaced(gradient_tiles * chunk))),
      products_(scratch.take<float>(points * spaced(gradient_channels * chunk))),
      tables_(scratch.take<Index>(2 * gradient_channels + gradient_tiles)) {}

void GradientSums::add(const float* input, const float* output_gradient, Index filters, Index part,
                       Index parts, float* sums, Index stride) {
  const Index channels = window_.channels;
  const Index width = std::min(round_up(filters, 16), chunk);
  const Planes inputs{inputs_, spaced(gradient_tiles * spaced(channels))};
  const Planes outputs{outputs_, spaced(gradient_tiles * width)};
  const Planes products{products_, spaced(gradient_channels * width)};
  Index* const input_rows = tables_;
  Index* const product_rows = tables_ + gradient_channels;
  Index* const steps = tables_ + 2 * gradient_channels;
  fill_multiples(input_rows, gradient_channels, 1);
  fill_multiples(product_rows, gradient_channels, width);
  fill_multiples(steps, gradient_tiles, spaced(channels));
  std::fill_n(zeros_, std::max(channels, chunk), 0.0F);

  const Multiplier<float> kernel = multiplier<float>();
  const Tiles tiles(window_);
  const Index all = tiles.bands() * tiles.per_band();
  const Index end = all * (part + 1) / parts;
  const Index step = even_block(end - all * part / parts, gradient_tiles);
  for (Index first = all * part / parts; first < end; first += step) {
    const Index count = std::min(step, end - first);
    tiles.transform_inputs(input, zeros_, first, count, inputs);
    const Index turns = points * ceil_div(filters, chunk) * ceil_div(channels, gradient_channels);
    Lookahead ahead[] = {tiles.rows_ahead(input, true, first + count, count, turns),
                         tiles.rows_ahead(output_gradient, false, first + count,
                                          filters == window_.filters ? count : 0, turns)};
    for (Index column = 0; column < filters; column += chunk) {
      const Index columns = std::min(chunk, filters - column);
      for (Index k = 0; k < count; ++k) {
        from_outputs(tiles.outputs<const float>(first + k, output_gradient + column, zeros_).data(),
                     columns, {outputs.data + k * width, outputs.stride});
      }
      for (Index c = 0; c < channels; c += gradient_channels) {
        const Index rows = std::min(gradient_channels, channels - c);
        for (Index p = 0; p < points; ++p) {
          for (Lookahead& memory : ahead) memory.fetch();
          for (Index j = 0; j < columns; j += kernel.panel) {
            const Panels<float> panel{outputs.data + p * outputs.stride + j, count,
                                      std::min(kernel.panel, columns - j), width};
            kernel.multiply({rows, inputs.data + p * inputs.stride + c, input_rows, steps, panel,
                             products.data + p * products.stride + j, product_rows, false});
          }
        }
        for (Index r = 0; r < rows; ++r) {
          add_to_weights({products.data + r * width, products.stride}, columns,
                         sums + (c + r) * 9 * stride + column, stride);
        }
      }
    }
  }
}

}  // namespace etch::detail::host::winograd
