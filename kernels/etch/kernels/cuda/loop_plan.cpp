// Shares a loop's positions among threads, so that neighbouring threads touch neighbouring bytes
// and the whole device works, whichever axes are reduced.
#include <algorithm>
#include <etch/kernels/cuda/loop_axes.hpp>
#include <etch/kernels/cuda/loop_cache.hpp>
#include <functional>

namespace etch::detail::cuda {
namespace {

/// A thread reduces at least this many chunks before another block is worth its share of merging.
constexpr Index least_per_part = 4;

/// With more shared memory than this, too few blocks run at once to keep the memory busy.
constexpr Index comfortable_shared_bytes = Index{40} << 10;

constexpr Index sector_bytes = 32;

int log2_above(Index count) {
  return static_cast<int>(
      std::bit_width(static_cast<std::uint64_t>(std::max<Index>(count, 1) - 1)));
}

class GridPlanner {
 public:
  GridPlanner(const LoopShape& shape, int width, LoopArguments<max_staged_operands>& arguments)
      : shape_(shape), axes_(shape), width_(width), arguments_(arguments), grid_(arguments.grid) {
    const LoopAxis* turns = take_turns();
    chunk_axis_ = contiguous_ ? axes_.list : &choose_striped_axis(turns);
    for (const bool reduced : {false, true}) {
      grid_.kept_rank = grid_.rank;
      for (const LoopAxis& axis : axes_.all()) {
        if (axis.is_reduced == reduced && &axis != turns) add(axis);
      }
    }
    if (turns != nullptr) set_strides(*turns, grid_.rank, 1);
    const LoopAxis& first = axes_.list[0];
    grid_.across =
        !first.is_reduced || (axes_.rank > 1 && !axes_.list[1].is_reduced &&
                              first.size * size_of(shape.list[axes_.lead].type) < sector_bytes);
  }

  /// Gives the shared memory in which totals are merged, for the lanes that it has chosen.
  [[nodiscard]] Index room_bytes() const {
    return grid_.across && grid_.lanes_log2 > 0 ? block_threads * width_ * largest_total_bytes
                                                : reduction_room_bytes;
  }

  void choose_lanes() {
    const Index reduced = grid_.reduced;
    if (grid_.across) {
      // The rows of a block fill a cache line.
      const int slots_log2 = std::min(contiguous_ ? 3 : 5, log2_above(grid_.kept));
      grid_.lanes_log2 = std::min({block_threads_log2 - slots_log2, log2_above(reduced / 2),
                                   log2_above(full_device / grid_.kept)});
    } else if (reduced >= block_threads && grid_.kept * Index{32} < full_device / 2) {
      grid_.lanes_log2 = block_threads_log2;
    } else {
      grid_.lanes_log2 = reduced > 16 ? 5 : reduced > 1 ? 3 : 0;
    }
  }

  /// More lanes leave a block fewer rows to hold. Says whether they then fit.
  bool fit_rows(const LoopCache& cache) {
    const int usual = grid_.lanes_log2;
    const int most = grid_.across ? std::max(usual, 5) : block_threads_log2;
    while (cache.end(grid_, room_bytes()) > comfortable_shared_bytes && grid_.lanes_log2 < most)
      grid_.lanes_log2 = grid_.across ? grid_.lanes_log2 + 1 : most;
    if (cache.end(grid_, room_bytes()) <= most_shared_bytes) return true;
    grid_.lanes_log2 = usual;
    return false;
  }

  void choose_parts() {
    const Index slots = block_threads >> grid_.lanes_log2;
    const Index blocks = ceil_div(grid_.kept, slots);
    const Index most = std::min(2 * loop_arrivals, most_part_slots / slots) / blocks;
    const Index worth = grid_.reduced / (least_per_part << grid_.lanes_log2);
    grid_.parts = static_cast<unsigned>(std::max<Index>(1, std::min(most, worth)));
  }

 private:
  /// Whether all of an operand's chunks along the first axis are contiguous and aligned.
  [[nodiscard]] bool has_whole_chunks(std::size_t k) const {
    return axes_.list[0].strides[k] == 1 &&
           std::all_of(axes_.list + 1, axes_.list + axes_.rank,
                       [&](const LoopAxis& axis) { return axis.strides[k] % width_ == 0; });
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
    const LoopAxis* best = axes_.list;
    for (const LoopAxis& axis : axes_.all()) {
      if (axis.is_reduced != best->is_reduced || &axis == turns) continue;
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
