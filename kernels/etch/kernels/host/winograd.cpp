#include <etch/kernels/host/patches.hpp>
#include <etch/kernels/host/winograd.hpp>
#include <etch/kernels/host/winograd_few_tiles.hpp>
#include <etch/kernels/host/winograd_weights.hpp>
#include <numeric>
#include <span>

namespace etch::detail::host::winograd {
namespace {

// These keep a thread's blocks in the second-level cache.
constexpr Index chunk = widest_panel;  // the filters that are made at once
constexpr Index block_elements = Index{144} * 1024;
constexpr Index tiles_per_transform = 36;  // that share weights which are transformed for them

Index most_tiles(const Tiles& tiles, const Weights& weights) {
  if (!weights.are_kept()) return tiles_per_transform;
  const PlaneTerms& terms = PlaneTerms::of(tiles.number);
  const Index each = terms.inputs * tiles.channels + terms.sums * std::min(tiles.filters, chunk);
  return std::clamp<Index>(block_elements / each, 16, 32);
}

/// The most additions that one product passes through.
Index additions(const Tiles& tiles, const Weights& weights) {
  const Index depth =
      std::min(tiles.channels, weights.are_kept() ? channels_per_sum : channels_per_transform);
  const PlaneTerms& terms = PlaneTerms::of(tiles.number);
  const Index terms_per_sum = terms.count == terms.sums ? 1 : 4;
  return depth + terms_per_sum * ceil_div(tiles.channels, depth);
}

/// What all the threads share.
struct Job {
  Tiles tiles;
  Weights weights;
  const float* input = nullptr;
  float* output = nullptr;
  Epilogue epilogue = {};
  Limits limits = {};
};

class Convolver {
 public:
  Convolver(Scratch& scratch, const Job& job)
      : job_(job),
        tiles_(job.tiles),
        terms_(PlaneTerms::of(tiles_.number)),
        most_(most_tiles(tiles_, job.weights)),
        inputs_(take_planes(scratch, terms_.inputs, most_, tiles_.channels)),
        sums_(take_planes(scratch, terms_.sums, most_, std::min(tiles_.filters, chunk))),
        weights_(scratch.take<float>(job.weights.are_kept() ? 0 : terms_.weights * weight_plane())),
        zeros_(scratch.take<float>(tiles_.channels)),
        outside_(scratch.take<float>(tiles_.filters)),
        block_(scratch.take<JudgedTile>(most_)),
        outputs_(scratch.take<float*>(most_ * tiles_.outputs() + spare_cells)),
        window_rows_(scratch.take<Index>(most_ * tiles_.outputs())),
        output_rows_(scratch.take<Index>(most_ * tiles_.outputs())),
        taps_(scratch.take<Index>(job.weights.tap_count() * tiles_.channels)) {}

  /// Makes some filters of some tiles.
  void run(Index first, Index count, Index first_filter, Index end_filter) {
    const std::span<JudgedTile> block(block_, count);
    room_ = std::max(count, few_tiles);  // a short block takes less of the cache
    inputs_ = Planes::of(inputs_.data, terms_.inputs, room_);
    sums_ = Planes::of(sums_.data, terms_.sums, room_);
    // What was left in the spare rows might be subnormal, and so slow to multiply.
    if (count < room_) std::fill_n(inputs_.data, inputs_.size(tiles_.channels), 0.0F);
    const Index rows = judge_and_transform(first, block);
    if (job_.weights.are_kept()) look_at_images(first, count, first_filter, end_filter);
    for (Index filter = first_filter; rows > 0 && filter < end_filter; filter += chunk) {
      const Index filters = std::min(chunk, end_filter - filter);
      for (Index f = 0; f < filters; f += job_.weights.width())
        multiply(rows, filter + f, std::min(job_.weights.width(), filters - f), f);
      for (Index k = 0, row = 0; k < count; ++k) {
        if (block_[k].verdict.trusted == 0) continue;
        transforms_.to_outputs({{outputs_of(k), filter, filters}, sums_.from(row++)});
      }
    }
    write_untrusted(block, first_filter, end_filter - first_filter);
  }

 private:
  struct JudgedTile {
    Corner corner;
    Verdict verdict;
  };

  [[nodiscard]] Index weight_plane() const {
    return channels_per_transform * job_.weights.width() + line;
  }
  [[nodiscard]] float** outputs_of(Index tile) const { return outputs_ + tile * tiles_.outputs(); }

  /// Gives a row of each plane to each tile that has a trusted output, and counts those rows.
  Index judge_and_transform(Index first, std::span<JudgedTile> block) {
    std::fill_n(zeros_, tiles_.channels, 0.0F);
    Corner corner = tiles_.corner(first);
    Index rows = 0;
    for (JudgedTile& tile : block) {
      float* cells[most_listed_cells];
      tiles_.list_inputs(corner, job_.input, zeros_, cells);
      tiles_.list_outputs(corner, job_.output, outside_, outputs_of(&tile - block_));
      tile = {corner, judge_(cells, tiles_.channels, tiles_.on_image(corner), job_.limits)};
      if (tile.verdict.trusted != 0)
        transforms_.from_inputs({{cells, 0, tiles_.channels}, inputs_.from(rows++)});
      tiles_.advance(corner);
    }
    return rows;
  }

  ForwardProducts products(Index rows, Index channel, Index channels, Index filters) {
    return {.terms = &terms_,
            .tiles = rows,
            .channels = channels,
            .filters = filters,
            .inputs = inputs_.from(0, channel),
            .weights = weights_,
            .weight_plane = weight_plane(),
            .width = job_.weights.width(),
            .sums = sums_,
            .accumulates = channel > 0,
            .ahead = &ahead_};
  }

  /// Makes the sums of the panel that begins at `filter`, which is `column` of its chunk.
  void multiply(Index rows, Index filter, Index filters, Index column) {
    const Weights& weights = job_.weights;
    const Index depth = weights.are_kept() ? tiles_.channels : channels_per_transform;
    const float* taps[Weights::most_taps];
    weights.list_taps(filter, taps);
    for (Index c = 0; c < tiles_.channels; c += depth) {
      ForwardProducts pass = products(rows, c, std::min(depth, tiles_.channels - c), filters);
      pass.sums.data = sums_.from(0, column).data + column % line;
      if (weights.are_kept()) {
        pass.weights = weights.kept(filter);
        pass.weight_plane = weights.kept_plane();
      } else if (suits_few_tiles(tiles_.number, room_)) {
        multiply_few_tiles({pass, weights.plain(0).slice(filter, filters), c, weights_});
        continue;
      } else {
        transforms_.from_weights(
            {taps, c * pass.width, pass.channels * pass.width, weights_, pass.weight_plane});
        look_at_next_pass(filter, c + depth, pass.turns());
      }
      pass.run();
    }
  }

  /// What these tiles write, and what the next ones read.
  void look_at_images(Index first, Index count, Index first_filter, Index end_filter) {
    const Index filters = end_filter - first_filter;
    const Tiles::Pixels written = tiles_.output_pixels(first, count);
    const Tiles::Pixels read = tiles_.input_pixels(first + count, count);
    ahead_.clear();
    ahead_.add_rows(job_.output + written.first * tiles_.filters + first_filter, written.count,
                    tiles_.filters, filters);
    job_.epilogue.look_at(ahead_, written.first, written.count, first_filter, filters, job_.output);
    ahead_.add(job_.input + read.first * tiles_.channels, read.count * tiles_.channels);
    ahead_.spread_over(products(count, 0, tiles_.channels, filters).turns());
  }

  void look_at_next_pass(Index filter, Index channel, Index turns) {
    const Index width = job_.weights.width();
    if (channel >= tiles_.channels) {
      filter += width;
      channel = 0;
    }
    ahead_.clear();
    if (filter >= tiles_.filters) return;
    const Index count = std::min(channels_per_transform, tiles_.channels - channel);
    const float* taps[Weights::most_taps];
    job_.weights.list_taps(filter, taps);
    for (const float* tap : std::span(taps, job_.weights.tap_count()))
      ahead_.add(tap + channel * width, count * width);
    ahead_.spread_over(turns);
  }

  /// Writes zeros, and plain sums for the doubtful outputs. The inputs of their tiles are copied,
  /// padding included, over the transformed ones, so that the sums of a phase are one product.
  void write_untrusted(std::span<const JudgedTile> block, Index filter, Index filters) {
    float* copy = inputs_.data;
    for (const JudgedTile& tile : block) {
      for (OutputSet left = tile.verdict.zero; left != 0; left &= left - 1)
        std::fill_n(outputs_of(&tile - block_)[std::countr_zero(left)] + filter, filters, 0.0F);
      if (tile.verdict.doubtful == 0) continue;
      float* cells[most_listed_cells];
      tiles_.list_inputs(tile.corner, job_.input, zeros_, cells);
      for (const float* cell : std::span(cells, tiles_.cells()))
        copy = std::copy_n(cell, tiles_.channels, copy);
    }
    for (Index phase = 0; copy != inputs_.data && phase < job_.weights.phase_count(); ++phase)
      sum_doubtful(block, phase, filter, filters);
  }

  void sum_doubtful(std::span<const JudgedTile> block, Index phase, Index filter, Index filters) {
    const Scheme& scheme = tiles_.scheme;
    const Index channels = tiles_.channels;
    const Index period = job_.weights.phase_count() == 1 ? 1 : 2;
    Index rows = 0;
    Index copied = 0;
    for (const JudgedTile& tile : block) {
      for (OutputSet left = tile.verdict.doubtful; left != 0; left &= left - 1) {
        const int k = std::countr_zero(left);
        const int y = k / scheme.outputs();
        const int x = k % scheme.outputs();
        if (y % period * period + x % period != phase) continue;
        window_rows_[rows] =
            (copied + Index{scheme.window_begin[y]} * scheme.cells() + scheme.window_begin[x]) *
            channels;
        output_rows_[rows++] = outputs_of(&tile - block_)[k] - job_.output;
      }
      if (tile.verdict.doubtful != 0) copied += tiles_.cells();
    }
    if (rows == 0) return;
    const auto taps = [&](Index i) { return scheme.window_end[i] - scheme.window_begin[i]; };
    fill_offsets(taps_, {1, taps(phase / period), taps(phase % period), channels},
                 {0, scheme.cells() * channels, channels, 1});
    multiplier<float>().multiply({rows, inputs_.data, window_rows_, taps_,
                                  job_.weights.plain(phase).slice(filter, filters),
                                  job_.output + filter, output_rows_, false});
  }

  const Job& job_;
  const Tiles& tiles_;
  const PlaneTerms& terms_;
  Transforms transforms_ = Transforms::of(tiles_.number);
  Judge judge_{tiles_.number};
  Index most_;
  Index room_ = 0;  // the rows of the planes
  Planes inputs_;
  Planes sums_;
  float* weights_;
  float* zeros_;
  float* outside_;
  JudgedTile* block_;
  float** outputs_;  // each tile's cells
  Index* window_rows_;
  Index* output_rows_;
  Index* taps_;
  Lookahead ahead_;
};

Job job_of(const Convolution<float>& convolution, const float* packed) {
  return {{convolution.window, convolution.direction},
          {convolution.window, convolution.direction, packed}};
}

}  // namespace

bool suits(const Window& window) {
  // Without vectors, the panels of the weights are narrower than what the transforms take.
  if (!scheme_for(window, Direction::forward) || multiplier<float>().lanes < 4 ||
      std::min(window.channels, window.filters) < line)
    return false;
  // The time of one tile, in multiply-adds. Transforming a channel of a plane takes as long as
  // about 20 of them, and a weight of a plane as 16, or as 6 in registers. Plain sums run a little
  // further below the peak.
  const Tiles tiles(window, Direction::forward);
  const PlaneTerms& terms = PlaneTerms::of(tiles.number);
  const Index pairs = window.channels * window.filters;
  Index cost =
      terms.count * pairs + 20 * (terms.inputs * window.channels + terms.sums * window.filters);
  const Index sharing = std::clamp<Index>(tiles.count(), 1, tiles_per_transform);
  if (!Weights::are_kept(window))
    cost += (suits_few_tiles(tiles.number, sharing) ? 6 : 16) * pairs * terms.weights / sharing;
  return static_cast<double>(cost) <
         1.15 * tiles.fill() * static_cast<double>(tiles.outputs() * window.weights());
}

double multiply_adds(const Window& window) {
  const Tiles tiles(window, Direction::forward);
  return static_cast<double>(tiles.count() * PlaneTerms::of(tiles.number).count) *
         static_cast<double>(window.channels * window.filters);
}

Index transformed_size(const Convolution<float>& convolution) {
  return job_of(convolution, nullptr).weights.added_size();
}

void transform_weights(const Convolution<float>& convolution, float* packed, int threads) {
  job_of(convolution, packed).weights.transform(threads);
}

Index scratch_bytes(const Convolution<float>& convolution) {
  return bytes_of<Convolver>(job_of(convolution, nullptr));
}

/// A task is some bands and some chunks of filters. Chunks are shared out only where the bands are
/// too few, since each task transforms its own inputs.
void convolve(const Convolution<float>& convolution, const float* input, const float* packed,
              float* output, const Workspace& workspace, const Epilogue& epilogue) {
  Job job = job_of(convolution, packed);
  const Tiles& tiles = job.tiles;
  if (tiles.count() == 0) return;
  job.input = input;
  job.output = output;
  job.epilogue = epilogue;
  job.limits = limits_for(job.weights.sizes(), tiles.filters, additions(tiles, job.weights));
  const int threads = threads_for_products(workspace.threads, multiply_adds(convolution.window));
  const Index bands = tiles.bands();
  const Index chunks = ceil_div(tiles.filters, chunk);
  const Index most = most_tiles(tiles, job.weights);
  Index groups = ceil_div(bands, std::max<Index>(1, most / tiles.per_band()));
  Index splits = 1;
  if (groups < Index{4} * threads) {
    if (!job.weights.are_kept())
      splits = std::min(chunks, threads / std::gcd(groups, Index{threads}));
    groups = std::min(bands, round_up(groups, ceil_div(threads, splits)));
    splits = std::min(chunks, std::max(splits, threads / groups));
  }

  parallel_for(threads, groups * splits, [&](Index begin, Index end, int worker) {
    auto convolver = layout_for<Convolver>(worker, workspace, job);
    for (Index task = begin; task < end; ++task) {
      const Index first_band = bands * (task / splits) / groups;
      const Index end_band = bands * (task / splits + 1) / groups;
      const Index first_filter = chunks * (task % splits) / splits * chunk;
      const Index end_filter =
          std::min(tiles.filters, chunks * (task % splits + 1) / splits * chunk);
      const Index end_tile = end_band * tiles.per_band();
      const Index step = even_block(end_tile - first_band * tiles.per_band(), most);
      for (Index tile = first_band * tiles.per_band(); tile < end_tile; tile += step)
        convolver.run(tile, std::min(step, end_tile - tile), first_filter, end_filter);
      const Index row = tiles.first_position(first_band);
      epilogue(row, tiles.first_position(end_band) - row, first_filter, end_filter - first_filter);
    }
  });
}

}  // namespace etch::detail::host::winograd
