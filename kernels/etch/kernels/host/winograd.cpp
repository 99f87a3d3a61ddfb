#include <etch/kernels/host/patches.hpp>
#include <etch/kernels/host/winograd.hpp>
#include <etch/kernels/host/winograd_accuracy.hpp>
#include <etch/kernels/host/winograd_few_tiles.hpp>
#include <etch/kernels/host/winograd_tiles.hpp>
#include <numeric>
#include <span>

namespace etch::detail::host::winograd {
namespace {

// These keep a thread's blocks in the second-level cache.
constexpr Index block_elements = Index{96} * 1024;
constexpr Index tiles_per_transform = 36;  // that share weights which are transformed for them
constexpr Index most_kept_weights = Index{128} * 128;

/// Rounding errors grow with the length of a sum, so longer ones are made of sums of this many.
constexpr Index channels_per_pass = 64;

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

/// The channels that one product sums over.
Index pass_depth(const Window& window) {
  return keeps_weights(window) ? even_block(window.channels, channels_per_pass)
                               : channels_per_transform;
}

/// Transforms some channels of some panels.
void transform_block(const Panels<float>& packed, Index first, Index count, Planes to) {
  const Index channels = packed.depth / 9;
  for (Index c = 0; c < packed.columns; c += packed.width) {
    from_weights(packed.data + c * packed.depth + first * packed.width, channels * packed.width,
                 count * packed.width, {to.data + c * count, to.stride});
  }
}

Index kept_size(const Window& window) {
  if (!keeps_weights(window)) return 0;
  return ceil_div(window.filters, chunk) * points * weight_plane(window.channels, window.filters);
}

/// Where the kept weights of the chunk at `column` are, from the start of a pass.
Planes kept_weights(const Window& window, const Panels<float>& packed, Index column,
                    Index channel) {
  const Index stride = weight_plane(window.channels, window.filters);
  const Index columns = round_up(std::min(chunk, window.filters - column), packed.width);
  return {packed.data + packed.size() + column / chunk * points * stride + channel * columns,
          stride};
}

/// These follow the kept weights.
FilterSize* filter_sizes(const Window& window, const Panels<float>& packed) {
  return reinterpret_cast<FilterSize*>(packed.data + packed.size() + kept_size(window));
}

struct JudgedTile {
  Corner corner;
  Verdict verdict;
};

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
        steps_(scratch.take<Index>(window.channels)),
        block_(scratch.take<JudgedTile>(most_)),
        window_rows_(scratch.take<Index>(most_ * side * side)),
        output_rows_(scratch.take<Index>(most_ * side * side)),
        taps_(scratch.take<Index>(9 * window.channels)) {}

  void fill_tables() {
    std::fill_n(zeros_, window_.channels, 0.0F);
    fill_multiples(input_rows_, most_, spaced(window_.channels));
    fill_multiples(product_rows_, most_, width_);
    fill_multiples(steps_, window_.channels, 1);
  }

  /// Makes some filters of some tiles.
  void run(const float* input, const Panels<float>& packed, const Limits& limits, float* output,
           Index first, Index count, Index first_filter, Index end_filter) {
    const std::span<JudgedTile> block(block_, count);
    const Index rows = judge_and_transform(input, limits, first, block);
    const Index depth = pass_depth(window_);
    if (keeps_) {
      const Index turns =
          points * ceil_div(end_filter - first_filter, chunk) * ceil_div(window_.channels, depth);
      ahead_[0] = tiles_.rows_ahead(input, true, first + count, count, turns);
      ahead_[1] = tiles_.rows_ahead(output, false, first, count, turns);
    }
    for (Index column = first_filter; rows > 0 && column < end_filter; column += chunk) {
      const Index columns = std::min(chunk, end_filter - column);
      for (Index c = 0; c < window_.channels; c += depth)
        add_pass(rows, packed, column, columns, c, std::min(depth, window_.channels - c));
      Planes products = products_;
      for (const JudgedTile& tile : block) {
        if (tile.verdict.trusted == 0) continue;
        to_outputs(products, columns,
                   tiles_.outputs(tile.corner, output + column, outside_).data());
        products.data += width_;
      }
    }
    write_untrusted(input, packed.slice(first_filter, end_filter - first_filter),
                    output + first_filter, block);
  }

 private:
  static Planes planes(Scratch& scratch, Index stride) {
    return {scratch.take<float>(points * stride), stride};
  }

  /// Gives a row of each plane to each tile that has a trusted output, and counts those rows.
  Index judge_and_transform(const float* input, const Limits& limits, Index next,
                            std::span<JudgedTile> block) {
    Index rows = 0;
    for (JudgedTile& tile : block) {
      tile.corner = tiles_.corner(next++);
      const auto cells = tiles_.inputs(tile.corner, input, zeros_);
      tile.verdict = judge(cells.data(), window_.channels, tiles_.on_image(tile.corner), limits);
      if (tile.verdict.trusted == 0) continue;
      from_inputs(cells.data(), window_.channels,
                  {inputs_.data + input_rows_[rows++], inputs_.stride});
    }
    return rows;
  }

  /// After the last point comes the first of the next channels, or nearly so of the next filters.
  static const float* next_plane(const Panels<float>& weights, Planes planes, Index point) {
    return point + 1 < points ? weights.data + planes.stride : planes.data + weights.size();
  }

  /// Adds the products of `depth` channels from `channel` to the sums of one chunk of filters.
  void add_pass(Index rows, const Panels<float>& packed, Index column, Index columns, Index channel,
                Index depth) {
    if (!keeps_ && suits_few_tiles(rows)) {
      multiply_few_tiles({rows,
                          {inputs_.data + channel, inputs_.stride},
                          spaced(window_.channels),
                          packed.slice(column, columns),
                          channel,
                          depth,
                          products_,
                          width_,
                          weights_.data});
      return;
    }
    const Planes planes = keeps_ ? kept_weights(window_, packed, column, channel) : weights_;
    if (!keeps_) {
      const Panels<float> panels = packed.slice(column, columns);
      const Index next = std::min(channel + depth + channels_per_transform, window_.channels);
      for (Index tap = 0; tap < 9; ++tap) {
        const float* taps = panels.data + tap * window_.channels * panels.width;
        ahead_[tap] = {taps + (channel + depth) * panels.width, taps + next * panels.width, points};
      }
      transform_block(panels, channel, depth, planes);
    }
    Panels<float> weights{planes.data, depth, columns, packed.width};
    for (Index p = 0; p < points; ++p, weights.data += planes.stride) {
      for (Lookahead& memory : std::span(ahead_).first(keeps_ ? 2 : 9)) memory.fetch();
      kernel_.multiply({rows, inputs_.data + p * inputs_.stride + channel, input_rows_, steps_,
                        weights, products_.data + p * products_.stride, product_rows_, channel > 0,
                        keeps_ ? next_plane(weights, planes, p) : nullptr});
    }
  }

  /// Writes zeros, and plain sums for the doubtful outputs. The inputs of their tiles are copied,
  /// padding included, over the transformed ones, so that all the sums are one product.
  void write_untrusted(const float* input, const Panels<float>& weights, float* output,
                       std::span<const JudgedTile> block) {
    const Index channels = window_.channels;
    Index rows = 0;
    Index copied = 0;
    for (const auto& [corner, verdict] : block) {
      if ((verdict.zero | verdict.doubtful) == 0) continue;
      const auto outputs = tiles_.outputs(corner, output, outside_);
      for (Index k = 0; k < side * side; ++k) {
        if ((verdict.zero >> k & 1) != 0) std::fill_n(outputs[k], weights.columns, 0.0F);
        if ((verdict.doubtful >> k & 1) == 0) continue;
        window_rows_[rows] = copied + (k / side * input_side + k % side) * channels;
        output_rows_[rows++] = outputs[k] - output;
      }
      if (verdict.doubtful == 0) continue;
      for (const float* cell : tiles_.inputs(corner, input, zeros_)) {
        std::copy_n(cell, channels, inputs_.data + copied);
        copied += channels;
      }
    }
    if (rows == 0) return;
    fill_offsets(taps_, {1, 3, 3, channels}, {0, input_side * channels, channels, 1});
    kernel_.multiply(
        {rows, inputs_.data, window_rows_, taps_, weights, output, output_rows_, false});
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
  JudgedTile* block_;
  Index* window_rows_;
  Index* output_rows_;
  Index* taps_;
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

double multiply_adds(const Window& window) {
  const Tiles tiles(window);
  return static_cast<double>(tiles.bands() * tiles.per_band()) *
         static_cast<double>(points * window.channels * window.filters);
}

Index transformed_size(const Window& window) {
  return kept_size(window) + window.filters * Index{sizeof(FilterSize) / sizeof(float)};
}

void transform_weights(const Window& window, const Panels<float>& packed, int threads) {
  const Index depth = pass_depth(window);
  parallel_for(threads, ceil_div(window.filters, chunk), [&](Index begin, Index end, int) {
    for (Index column = begin * chunk; column < end * chunk; column += chunk) {
      const Panels<float> panels = packed.slice(column, std::min(chunk, window.filters - column));
      measure_filters(panels, filter_sizes(window, packed) + column);
      for (Index c = 0; keeps_weights(window) && c < window.channels; c += depth) {
        transform_block(panels, c, std::min(depth, window.channels - c),
                        kept_weights(window, packed, column, c));
      }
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
  const Index depth = pass_depth(window);
  const Limits limits =
      limits_for(filter_sizes(window, packed), window.filters, depth + window.channels / depth);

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
        convolver.run(input, packed, limits, output, tile, std::min(step, end_tile - tile),
                      first_filter, end_filter);
      }
      const Index row = tiles.first_position(first_band);
      epilogue(row, tiles.first_position(end_band) - row, first_filter, end_filter - first_filter);
    }
  });
}

}  // namespace etch::detail::host::winograd
