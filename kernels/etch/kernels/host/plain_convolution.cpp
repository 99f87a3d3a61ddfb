#include <etch/kernels/host/depthwise.hpp>
#include <etch/kernels/host/depthwise_lines.hpp>
#include <etch/kernels/host/phases.hpp>
#include <etch/kernels/host/plain_convolution.hpp>

namespace etch::detail::host {
namespace {

constexpr Index column_block = 256;
/// Up to this many weights stay in the second-level cache from one box to the next.
constexpr Index cached_weights = Index{48} << 10;
/// So that one thread can help another.
constexpr Index tasks_per_thread = 8;

/// A window whose patches are as large as those of any phase. The first has the most positions.
template <class T>
Window widest_window(const Convolution<T>& all, const Phase& first) {
  Window widest = patch_window(first.window, all.method);
  for (Index p = 1; p < phase_count(all.window, all.direction); ++p) {
    const Window own = phase_of(all.window, all.direction, p).window;
    for (int a = 0; a < window_axes; ++a) {
      widest.axes[a].kernel = std::max(widest.axes[a].kernel, own.axes[a].kernel);
      widest.axes[a].dilation = std::max(widest.axes[a].dilation, own.axes[a].dilation);
    }
  }
  return widest;
}

template <class T>
struct Buffers {
  Patches<T> patches;
  Index* result_rows;

  Buffers(Scratch& scratch, const Window& window)
      : patches(scratch, window), result_rows(scratch.take<Index>(Boxes::max_positions)) {}
};

/// The part of a box that a phase has positions for.
Box clipped(Box box, const Window& window) {
  box.count = box.size[0];
  for (int a = 1; a < box_axes; ++a) {
    box.size[a] = std::min(box.size[a], window.axes[a - 1].output - box.begin[a]);
    box.count *= box.size[a];
  }
  return box;
}

/// Calls `f(first, count)` for each run of the input's cells that a box's phases make, backward.
template <class F>
void for_each_run(const Window& window, const Box& box, const F& f, int axis = 0, Index outer = 0) {
  const Index size = axis == 0 ? window.batch : window.axes[axis - 1].input;
  const Index stride = axis == 0 ? 1 : window.axes[axis - 1].stride;
  const Index begin = outer * size + box.begin[axis] * stride;
  const Index end = std::min(begin + box.size[axis] * stride, (outer + 1) * size);
  Index inner = 1;
  bool is_whole = true;
  for (int a = axis + 1; a < box_axes; ++a) {
    const WindowAxis& later = window.axes[a - 1];
    inner *= later.input;
    is_whole = is_whole && box.size[a] * later.stride >= later.input;
  }
  if (is_whole) return f(begin * inner, (end - begin) * inner);
  for (Index cell = begin; cell < end; ++cell) for_each_run(window, box, f, axis + 1, cell);
}

/// A task is one box, and some filters of one group.
template <class T>
class Job {
 public:
  Job(const Convolution<T>& all, const T* from, const T* packed, T* to, int threads,
      const Epilogue& epilogue)
      : all_(all),
        from_(from),
        packed_(packed),
        to_(to),
        epilogue_(epilogue),
        phases_(phase_count(all.window, all.direction)),
        first_(phase_of(all.window, all.direction, 0)),
        widest_(widest_window(all, first_)),
        filters_(widest_.filters / widest_.groups),
        threads_(threads_for_products(threads, cost())),
        boxes_(widest_, threads_ == 1 ? 1 : tasks_per_thread * threads_, phases_),
        step_(column_step()),
        blocks_(ceil_div(filters_, step_)) {}

  void run(const Workspace& workspace) const {
    parallel_for(threads_, boxes_.count() * widest_.groups * blocks_,
                 [&](Index begin, Index end, int worker) {
                   auto buffers = layout_for<Buffers<T>>(worker, workspace, widest_);
                   for (Index task = begin; task < end; ++task) run(task, task == begin, buffers);
                 });
  }

 private:
  struct Task {
    Box box;
    Index group;
    Index column;
    Index columns;
    bool has_patches;  // from the task before
  };

  [[nodiscard]] bool is_depthwise() const { return all_.method == Method::depthwise; }

  /// In multiply-adds.
  [[nodiscard]] double cost() const {
    const Index each = all_.window.taps() * widest_.channels *
                       (is_depthwise() ? 8 : round_up(filters_, column_multiple));
    return static_cast<double>(widest_.batch * widest_.output_cells()) * static_cast<double>(each);
  }

  [[nodiscard]] Index column_step() const {
    const Index others = std::max<Index>(boxes_.count() * widest_.groups, 1);
    const Index wanted = threads_ == 1 ? 1 : ceil_div(tasks_per_thread / 2 * threads_, others);
    const Index most = std::min(is_depthwise() ? filters_ : column_block, filters_ / wanted);
    return even_block(filters_, std::max(most, widest_panel), widest_panel);
  }

  void run(Index number, bool is_first, Buffers<T>& buffers) const {
    const Index column = number % blocks_ * step_;
    const Task task{boxes_[number / blocks_ / widest_.groups], number / blocks_ % widest_.groups,
                    column, std::min(step_, filters_ - column),
                    !is_first && column > 0 && phases_ == 1 && !is_depthwise()};
    const auto finish = [&](Index first, Index count) {
      epilogue_(first, count, task.group * filters_ + column, task.columns);
    };
    if (phases_ == 1) {
      run_phase(first_, packed_, task, buffers);
      return finish(task.box.first, task.box.count);
    }
    const T* packed = packed_;
    for (Index p = 0; p < phases_; ++p) {
      const Phase phase = phase_of(all_.window, all_.direction, p);
      Task own = task;
      own.box = clipped(task.box, phase.window);
      buffers.patches.forget_tables();
      if (own.box.count > 0) run_phase(phase, packed, own, buffers);
      packed += packed_size_of<T>(phase.window, all_.method);
    }
    for_each_run(all_.window, task.box, finish);
  }

  void run_phase(const Phase& phase, const T* packed, const Task& task, Buffers<T>& buffers) const {
    using Table = typename Patches<T>::Table;
    auto& [patches, result_rows] = buffers;
    const Window window = patch_window(phase.window, all_.method);
    const Box& box = task.box;
    T* result = to_ + phase.offset + task.group * filters_ + task.column;
    for (int a = 0; a < box_axes; ++a) result += box.begin[a] * phase.strides[a];
    if constexpr (std::is_same_v<T, float>) {
      if (is_depthwise() && DepthwiseLines::suits(phase.window, task.columns)) {
        const DepthwiseLines lines{window, box, from_ + task.column, task.columns};
        if (all_.planar)
          patches.select(window, from_, box, {task.column, task.columns}, Table::taps_only, true);
        return (all_.planar ? lines.on_copy(patches.data()) : lines)
            .convolve(packed + task.column, result, phase.strides);
      }
    }
    if (!task.has_patches) fill_offsets(result_rows, box.size, phase.strides);
    if (is_depthwise()) {
      patches.select(window, from_, box, {task.column, task.columns}, Table::taps_only,
                     all_.planar);
      Depthwise<T>{
          patches.data(), patches.positions(),           box.count, patches.taps(), window.taps(),
          task.columns,   filters_ / phase.window.groups}
          .convolve(packed + task.column, filters_, result, result_rows);
      return;
    }
    const Index channels = window.channels / window.groups;
    if (!task.has_patches) {
      patches.select(window, from_, box, {task.group * channels, channels},
                     Table::taps_and_channels, all_.planar);
    }
    const Panels<T> weights =
        panels_of(window, packed, task.group, kernel_).slice(task.column, task.columns);
    const bool is_last = task.group + 1 == window.groups && task.column + task.columns == filters_;
    const T* next = is_last ? packed : weights.data + weights.size();
    kernel_.multiply({box.count, patches.data(), patches.positions(), patches.taps(), weights,
                      result, result_rows, false,
                      window.weights() > cached_weights ? next : nullptr});
  }

  const Convolution<T>& all_;
  const T* from_;
  const T* packed_;
  T* to_;
  const Epilogue& epilogue_;
  Multiplier<T> kernel_ = multiplier<T>();
  Index phases_;
  Phase first_;
  Window widest_;
  Index filters_;  // of one group
  int threads_;
  Boxes boxes_;
  Index step_;  // the filters of a task
  Index blocks_;
};

}  // namespace

template <class T>
Index PlainConvolution<T>::scratch_bytes(const Convolution<T>& convolution) {
  const Phase first = phase_of(convolution.window, convolution.direction, 0);
  return bytes_of<Buffers<T>>(widest_window(convolution, first));
}

template <class T>
void PlainConvolution<T>::run(const Convolution<T>& convolution, const T* from, const T* packed,
                              T* to, const Workspace& workspace, const Epilogue& epilogue) {
  Job<T>(convolution, from, packed, to, workspace.threads, epilogue).run(workspace);
}

template struct PlainConvolution<float>;
template struct PlainConvolution<double>;

}  // namespace etch::detail::host
