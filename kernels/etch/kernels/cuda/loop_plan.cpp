// Shares a loop's positions among threads, so that neighbouring threads touch neighbouring bytes
// and the whole device works, whichever axes are reduced.
#include <algorithm>
#include <etch/kernels/cuda/loop_axes.hpp>
#include <etch/kernels/cuda/loop_cache.hpp>
#include <functional>

namespace etch::detail::cuda {
namespace {

/// A thread reduces at least this many chunks before another block is worth its share of merging.
constexpr Index least_per_part = 8;

/// With more shared memory than this, too few blocks run at once to keep the memory busy.
constexpr Index comfortable_shared_bytes = Index{40} << 10;

constexpr Index sector_bytes = 32;

/// The next power of two, within a block's threads.
Index power_above(Index count) {
  return static_cast<Index>(
      std::bit_ceil(static_cast<std::uint64_t>(std::clamp<Index>(count, 1, block_threads))));
}

class GridPlanner {
 public:
  GridPlanner(const LoopShape& shape, int width, LoopArguments<max_staged_operands>& arguments)
      : shape_(shape), axes_(shape), width_(width), arguments_(arguments), grid_(arguments.grid) {
    if (contiguous_) interleave_innermost_axes();
    const LoopAxis* turns = take_turns();
    chunk_axis_ = contiguous_ ? axes_.list : &choose_striped_axis(turns);
    for (const bool reduced : {false, true}) {
      grid_.kept_rank = grid_.rank;
      for (const LoopAxis& axis : axes_.all()) {
        if (axis.is_reduced == reduced && &axis != turns) add(axis);
      }
    }
    if (turns != nullptr) set_strides(*turns, grid_.rank, 1);
  }

  /// The shared memory in which totals are merged, for the lanes that it has chosen.
  [[nodiscard]] Index room_bytes() const {
    return grid_.merges_with_cub || grid_.lanes == 1 ? reduction_room_bytes
                                                     : block_threads * width_ * largest_total_bytes;
  }

  void choose_lanes() {
    const Index kept = grid_.kept;
    const Index reduced = grid_.reduced;
    if (has_short_runs_) {
      // A multiple of 8 rows begins on a sector, whatever their length.
      const Index run = grid_.sizes[grid_.kept_rank].size;
      const Index most = std::min(block_threads / run, kept);
      const Index slots = most < 4 ? most : most < 8 ? 4 : most / 8 * 8;
      set_lanes(run, slots, std::min(block_threads / (run * slots), reduced / run));
    } else if (!axes_.list[0].is_reduced) {
      // The rows of a block fill a cache line.
      const Index slots = std::min<Index>(contiguous_ ? 8 : 32, power_above(kept));
      const Index lanes = std::min(
          {block_threads / slots, power_above(reduced / 2), power_above(full_device / kept)});
      set_lanes(1, block_threads / lanes, lanes);
    } else if (reduced >= block_threads && kept * 32 < full_device / 2) {
      set_neighbouring_lanes(block_threads);
    } else {
      set_neighbouring_lanes(reduced > 16 ? 32 : 8);
    }
  }

  /// More lanes leave a block fewer rows to hold. Says whether they then fit.
  bool fit_rows(const LoopCache& cache) {
    const auto exceeds = [&](Index bytes) { return cache.end(grid_, room_bytes()) > bytes; };
    if (grid_.merges_with_cub && exceeds(comfortable_shared_bytes))
      set_neighbouring_lanes(block_threads);
    while (grid_.run.size == 1 && grid_.slots.size >= 16 && exceeds(comfortable_shared_bytes))
      set_lanes(1, grid_.slots.size / 2, Index{2} * grid_.lanes);
    if (!exceeds(most_shared_bytes)) return true;
    choose_lanes();
    return false;
  }

  void choose_parts() {
    const Index slots = grid_.slots.size;
    const Index most =
        std::min(2 * loop_arrivals, most_part_slots / slots) / ceil_div(grid_.kept, slots);
    const Index worth = grid_.reduced / (least_per_part * grid_.lanes);
    grid_.parts = static_cast<unsigned>(std::max<Index>(1, std::min(most, worth)));
  }

 private:
  void set_lanes(Index run, Index slots, Index runs) {
    grid_.run = Divisor(run);
    grid_.slots = Divisor(slots);
    grid_.lanes = static_cast<unsigned>(run * runs);
    grid_.merges_with_cub = false;
  }

  void set_neighbouring_lanes(Index lanes) {
    set_lanes(lanes, block_threads / lanes, 1);
    grid_.merges_with_cub = true;
  }

  /// Whether the innermost axis is reduced, and so short that a warp would waste sectors unless it
  /// went on into the next rows, as with the planes of a small image.
  [[nodiscard]] bool finds_short_runs() const {
    const LoopAxis& first = axes_.list[0];
    if (!first.is_reduced || axes_.rank == 1 || axes_.list[1].is_reduced) return false;
    const Index bytes = first.size * size_of(shape_.list[axes_.lead].type);
    return first.size <= 64 && (!contiguous_ || bytes % sector_bytes != 0);
  }

  /// Whether all of an operand's chunks along the first axis are contiguous and aligned.
  [[nodiscard]] bool has_whole_chunks(std::size_t k) const {
    return axes_.list[0].strides[k] == 1 &&
           std::all_of(axes_.list + 1, axes_.list + axes_.rank,
                       [&](const LoopAxis& axis) { return axis.strides[k] % width_ == 0; });
  }

  /// Where an operand has another innermost axis than the lead's, a warp takes one sector along the
  /// lead's, and goes on along the other's. Both then use all of what they touch.
  void interleave_innermost_axes() {
    LoopAxis& first = axes_.list[0];
    const Index cells =
        std::max<Index>(sector_bytes / size_of(shape_.list[axes_.lead].type), width_);
    const auto is_innermost_elsewhere = [&](const LoopAxis& axis) {
      for (std::size_t k = 0; !axis.is_reduced && k < shape_.count; ++k) {
        if (axis.strides[k] == 1 && std::abs(first.strides[k]) >= cells) return true;
      }
      return false;
    };
    LoopAxis* const end = axes_.list + axes_.rank;
    LoopAxis* const other = std::find_if(&first + 1, end, is_innermost_elsewhere);
    if (other == end || axes_.rank == max_rank || first.is_reduced || first.size % cells != 0)
      return;
    LoopAxis& rest = axes_.list[axes_.rank++] = first;
    rest.size /= cells;
    for (Index& stride : rest.strides) stride *= cells;
    first.size = cells;
    std::rotate(&first + 1, other, other + 1);
    std::rotate(&first + 2, &rest, &rest + 1);
  }

  /// If 32 bits cannot count a row: the smallest of its outer axes without which they can.
  const LoopAxis* take_turns() {
    Index row = 1;
    for (const LoopAxis& axis : axes_.all()) row *= axis.is_reduced ? axis.size : 1;
    const LoopAxis* found = nullptr;
    for (const LoopAxis& axis : axes_.all().subspan(1)) {
      const bool suits = row >= position_limit && axis.is_reduced && axis.size < position_limit &&
                         row / axis.size < position_limit;
      if (suits && (found == nullptr || axis.size < found->size)) found = &axis;
    }
    if (found != nullptr) grid_.turns = static_cast<unsigned>(found->size);
    return found;
  }

  /// Where chunks cannot be contiguous, each takes its elements from far apart, so that
  /// neighbouring threads still read neighbours. This is the outermost axis that chunks nearly
  /// fill, or else the longest.
  [[nodiscard]] const LoopAxis& choose_striped_axis(const LoopAxis* turns) const {
    const LoopAxis* best = axes_.list + (has_short_runs_ ? 1 : 0);
    for (const LoopAxis& axis : axes_.all().subspan(1)) {
      if (&axis == turns || (!has_short_runs_ && axis.is_reduced != best->is_reduced)) continue;
      if (8 * round_up(axis.size, width_) <= 9 * axis.size || axis.size > best->size) best = &axis;
    }
    return *best;
  }

  void set_strides(const LoopAxis& axis, int place, Index cells) {
    for (std::size_t k = 0; k < shape_.count; ++k)
      arguments_.operands[k].strides[place] =
          axis.strides[k] * cells * size_of(shape_.list[k].type);
  }

  void add(const LoopAxis& axis) {
    const bool has_chunks = &axis == chunk_axis_;
    const Index positions = has_chunks ? ceil_div(axis.size, width_) : axis.size;
    unsigned& total = axis.is_reduced ? grid_.reduced : grid_.kept;
    if (positions * total >= position_limit)
      fail("a reduction", "a result has more elements than a device can count");
    total *= static_cast<unsigned>(positions);
    grid_.sizes[grid_.rank] = Divisor(positions);
    set_strides(axis, grid_.rank, has_chunks && contiguous_ ? width_ : 1);
    if (has_chunks && positions > 0) describe_chunks(axis, positions);
    ++grid_.rank;
  }

  void describe_chunks(const LoopAxis& axis, Index positions) {
    const Index gap = contiguous_ ? 1 : positions;
    grid_.chunk_axis = grid_.rank;
    grid_.first_short = static_cast<unsigned>(contiguous_ ? axis.size / width_ : axis.size % gap);
    grid_.short_count = static_cast<int>(contiguous_ ? axis.size % width_ : axis.size / gap);
    grid_.long_count = contiguous_ ? width_ : grid_.short_count + 1;
    for (std::size_t k = 0; k < shape_.count; ++k) {
      arguments_.operands[k].step = axis.strides[k] * gap * size_of(shape_.list[k].type);
      arguments_.operands[k].is_whole = contiguous_ && has_whole_chunks(k);
    }
  }

  const LoopShape& shape_;
  LoopAxes axes_;
  int width_;
  LoopArguments<max_staged_operands>& arguments_;
  LoopGrid& grid_;
  bool contiguous_ = has_whole_chunks(axes_.lead);
  bool has_short_runs_ = finds_short_runs();
  const LoopAxis* chunk_axis_ = nullptr;
};

Index count_of(const LoopSpace& space, bool reduced) {
  Index count = 1;
  for (int a = 0; a < space.rank; ++a)
    count *= ((space.reduced_axes >> a & 1U) != 0) == reduced ? space.sizes[a] : 1;
  return count;
}

/// Rows without elements have results all the same. Their strides may be anything.
LoopShape with_empty_rows_as_one(LoopShape shape) {
  for (int a = 0; a < shape.space.rank; ++a) {
    if ((shape.space.reduced_axes >> a & 1U) != 0) shape.space.sizes[a] = 1;
  }
  return shape;
}

}  // namespace

Loop::Loop(const LoopKernel& kernel, const LoopShape& shape, std::span<const OperandUse> uses)
    : kernel_(&kernel), operand_count_(shape.count) {
  if (count_of(shape.space, false) == 0 || cut_in_two(shape, uses)) return;
  for (std::size_t k = 0; k < shape.count; ++k) {
    arguments_.operands[k].is_stored = shape.list[k].role == LoopOperand::Role::output;
    arguments_.operands[k].is_narrow = !uses.empty() && uses[k].is_narrow;
    alignments_[k] = std::min(16, kernel.width * size_of(shape.list[k].type));
  }
  const bool has_empty_rows = count_of(shape.space, true) == 0;
  const LoopShape walked = has_empty_rows ? with_empty_rows_as_one(shape) : shape;
  GridPlanner planner(walked, kernel.width, arguments_);
  LoopGrid& grid = arguments_.grid;
  if (has_empty_rows) grid.reduced = 0;
  LoopCache cache(kernel, walked, uses);
  if (kernel.stages[0].reductions > 0) {
    planner.choose_lanes();
    if (cache.has_rows() && !planner.fit_rows(cache)) cache.drop_rows();
    if (!cache.has_rows()) planner.choose_parts();
    if (grid.parts > 1) cache.drop_all();
    shared_bytes_ = cache.end(grid, planner.room_bytes());
  }
  cache.describe(grid, planner.room_bytes(), arguments_.operands);
  writes_ = std::ranges::any_of(arguments_.operands, &DeviceOperand::is_stored);
}

/// Along its longest kept axis, if 32 bits might not count its positions.
bool Loop::cut_in_two(const LoopShape& shape, std::span<const OperandUse> uses) {
  if (count_of(shape.space, false) < position_limit / 2) return false;
  const auto kept_size = [&](int a) {
    return (shape.space.reduced_axes >> a & 1U) != 0 ? 0 : shape.space.sizes[a];
  };
  int axis = 0;
  for (int a = 1; a < shape.space.rank; ++a) axis = kept_size(a) > kept_size(axis) ? a : axis;
  const Index size = shape.space.sizes[axis];
  const Index first = size > 32 ? round_up(size / 2, 16) : size / 2;  // which keeps chunks aligned
  for (const Index part : {first, size - first}) {
    LoopShape half = shape;
    half.space.sizes[axis] = part;
    halves_.emplace_back(*kernel_, half, uses);
  }
  for (std::size_t k = 0; k < shape.count; ++k) {
    arguments_.operands[k].strides[0] =
        first * shape.list[k].strides[axis] * size_of(shape.list[k].type);
  }
  return true;
}

}  // namespace etch::detail::cuda
