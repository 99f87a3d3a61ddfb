// Loops that take turns on one band of rows after another. A band stays in cache from loop to loop,
// so a softmax or a layer norm passes through memory once.
//
// The loops share some leading axes that none of them reduces. A band is a range along one of
// those, at a single position of the ones before it.
#include <algorithm>

#include "loops.hpp"

namespace etch::detail {
namespace {

int count_leading_axes(const Program& program, const std::vector<const Work*>& works) {
  const dsl::Shape first = program.plan.shape(works[0]->space);
  int count = first.rank;
  for (const Work* work : works) {
    const dsl::Shape space = program.plan.shape(work->space);
    int axis = 0;
    while (axis < std::min(count, space.rank) && space.dims[axis] == first.dims[axis] &&
           !dsl::contains(work->reduced_axes, axis)) {
      ++axis;
    }
    count = axis;
  }
  return count;
}

class BandLauncher final : public Launcher {
 public:
  BandLauncher(const Program& program, const std::vector<const Work*>& works)
      : leading_axes_(count_leading_axes(program, works)),
        band_bytes_(HostBackend::of(program).band_bytes) {
    loops_.reserve(works.size());
    for (const Work* work : works) {
      BandLoop& loop = loops_.emplace_back(BandLoop{*work, {program, *work}});
      loop.whole.reserve(work->operand_count());
      loop.last.reserve(work->operand_count());
      for (std::size_t k = 0; k < work->operand_count(); ++k) add_use(program, *work, k);
    }
  }

  Index bind(const Geometry& geometry) override {
    for (BandLoop& loop : loops_) loop.selected = loop.function.select();
    space_ = sizes_layout(geometry.program.plan.shape(loops_[0].work.space), geometry.bindings);
    for (Use& use : uses_) use.layout = geometry.in_space(*use.work, use.operand);
    band_ = 0;
    for (axis_ = 0; axis_ < leading_axes_; ++axis_) {
      if (plan_bands(geometry)) break;
    }
    return geometry.threads * host::Loop::most_scratch_per_thread;
  }

  [[nodiscard]] bool applies() const override { return band_ > 0; }

  void run(Operands operands, const Workspace& workspace) const override {
    const Index per_line = ceil_div(space_.sizes[axis_], band_);
    host::parallel_for(workspace.threads, lines() * per_line,
                       [&](Index begin, Index end, int thread) {
                         constexpr Index bytes = host::Loop::most_scratch_per_thread;
                         const Workspace own{1, workspace.of_worker(thread, bytes), bytes};
                         for (Index band = begin; band < end; ++band) {
                           Index corner[max_rank];
                           corner[axis_] = band % per_line * band_;
                           Index line = band / per_line;
                           for (int a = axis_ - 1; a >= 0; line /= space_.sizes[a--])
                             corner[a] = line % space_.sizes[a];
                           run_band(operands, corner, band % per_line + 1 == per_line, own);
                         }
                       });
  }

 private:
  struct BandLoop {
    const Work& work;
    LoopFunction function;
    host::TileFunction selected = {};
    host::Loop whole = {};
    host::Loop last = {};  // for the last band of a line, which may be short
  };

  struct Use {
    const Work* work;
    std::size_t operand;
    BufferId owner;
    Index element_bytes;
    std::size_t first;  // the first use of the same memory
    bool written;       // in that one: whether any of them writes
    Layout layout = {};
  };

  void add_use(const Program& program, const Work& work, std::size_t k) {
    const BufferId owner = program.owner(program.arrays[work.operand(k)].buffer);
    const auto first =
        static_cast<std::size_t>(std::ranges::find(uses_, owner, &Use::owner) - uses_.begin());
    uses_.push_back(
        {&work, k, owner, size_of(program.node_of(work.operand(k)).type), first, false});
    uses_[first].written = uses_[first].written || k >= work.inputs.size();
  }

  /// The positions of the axes before the bands' own.
  [[nodiscard]] Index lines() const {
    Index count = 1;
    for (int a = 0; a < axis_; ++a) count *= space_.sizes[a];
    return count;
  }

  /// Whether each row, up to the bands' axis, uses a stretch of the memory that is its own, and the
  /// same one as in the first use of that memory.
  [[nodiscard]] bool keeps_rows_apart(const Use& use) const {
    const Layout& layout = use.layout;
    const Use& first = uses_[use.first];
    Index lowest = layout.offset;
    Index highest = layout.offset;
    for (int a = axis_ + 1; a < layout.rank; ++a)
      (layout.strides[a] < 0 ? lowest : highest) += layout.strides[a] * (layout.sizes[a] - 1);
    Index stride = layout.strides[axis_];
    if (lowest < 0 || highest >= stride ||
        stride * use.element_bytes != first.layout.strides[axis_] * first.element_bytes) {
      return false;
    }
    for (int a = axis_; a >= 0; stride *= layout.sizes[a--]) {
      if (layout.sizes[a] > 1 && layout.strides[a] != stride) return false;
    }
    return true;
  }

  /// Gives 0 if the rows are not independent.
  [[nodiscard]] Index bytes_per_row() const {
    Index total = 0;
    for (const Use& use : uses_) {
      const Use& first = uses_[use.first];
      if (use.layout.count() == 0 || (first.written && !keeps_rows_apart(use))) return 0;
      if (&use == &first) total += std::abs(use.layout.strides[axis_]) * use.element_bytes;
    }
    return total;
  }

  bool plan_bands(const Geometry& geometry) {
    const Index rows = space_.sizes[axis_];
    const Index bytes = rows < 2 ? 0 : bytes_per_row();
    if (bytes == 0 || bytes > 2 * band_bytes_ ||
        lines() * rows * bytes < 2 * band_bytes_ * geometry.threads) {
      return false;
    }
    const Index band = std::clamp<Index>(band_bytes_ / bytes, 1, rows);
    const Index bands = lines() * ceil_div(rows, band);
    if (bands % geometry.threads != 0 && bands < Index{3} * geometry.threads) return false;
    band_ = band;
    for (BandLoop& loop : loops_) {
      LoopShape shape = loop_shape_of(geometry, loop.work);
      std::fill_n(shape.space.sizes, axis_, 1);
      shape.space.sizes[axis_] = band;
      loop.whole.plan(loop.selected, shape.space, shape.operands(), 1);
      shape.space.sizes[axis_] = (rows - 1) % band + 1;
      loop.last.plan(loop.selected, shape.space, shape.operands(), 1);
    }
    return true;
  }

  void run_band(Operands operands, const Index* corner, bool is_last,
                const Workspace& workspace) const {
    std::size_t next = 0;
    for (const BandLoop& loop : loops_) {
      std::byte* data[max_operands];
      for (std::size_t k = 0; k < loop.work.operand_count(); ++k, ++next) {
        Index offset = 0;
        for (int a = 0; a <= axis_; ++a) offset += corner[a] * uses_[next].layout.strides[a];
        data[k] = operands.data[next] + offset * uses_[next].element_bytes;
      }
      (is_last ? loop.last : loop.whole).run(data, workspace);
    }
  }

  int leading_axes_;
  Index band_bytes_;
  std::vector<BandLoop> loops_;
  std::vector<Use> uses_;
  Layout space_;  // of the first loop
  int axis_ = 0;
  Index band_ = 0;  // its rows, or 0 if these sizes have no bands
};

}  // namespace

LauncherPointer make_band_launcher(const Program& program, const std::vector<const Work*>& works) {
  if (count_leading_axes(program, works) == 0) return nullptr;
  return std::make_unique<BandLauncher>(program, works);
}

}  // namespace etch::detail
