// The weight gradient is the product of the transposed patches and the output's gradient, summed
// over all positions. Threads share out the filters, and then the positions if there are too few.
#include <etch/kernels/host/convolution.hpp>
#include <etch/kernels/host/depthwise.hpp>
#include <etch/kernels/host/patches.hpp>
#include <etch/kernels/host/winograd.hpp>
#include <etch/kernels/host/winograd_accuracy.hpp>

namespace etch::detail::host {
namespace {

/// A float that takes many small additions drifts, so each round of this many positions is summed
/// by itself.
constexpr Index round_positions = Index{16} * 1024;

/// How the work is cut. A block is some filters of one group, and a part is some positions.
struct Split {
  Index rows;     // of a block: the weights of one filter
  Index filters;  // of one group
  Index step;     // the filters of a block
  Index blocks_per_group;
  Index blocks;
  Index parts;

  /// Depthwise, it is as if one group had one channel and every filter.
  Split(const Window& window, Method method, int threads)
      : rows(window.taps() * (window.channels / window.groups)),
        filters(window.filters / (method == Method::depthwise ? 1 : window.groups)),
        step(method == Method::depthwise
                 ? filters
                 : std::min(filters, even_block(filters, 2 * widest_panel, widest_panel))),
        blocks_per_group(ceil_div(filters, std::max<Index>(step, 1))),
        blocks((method == Method::depthwise ? 1 : window.groups) * blocks_per_group),
        parts(count_parts(window, threads)) {}

  /// Each part costs a copy of the weights. Small ones allow spare parts, which even out the load.
  [[nodiscard]] Index count_parts(const Window& window, int threads) const {
    if (threads == 1 || blocks == 0) return 1;
    if (window.weights() <= Index{8} * 1024) return ceil_div(Index{4} * threads, blocks);
    return blocks % threads == 0 || blocks >= Index{6} * threads ? 1 : ceil_div(threads, blocks);
  }

  [[nodiscard]] Index group(Index block) const { return block / blocks_per_group; }
  [[nodiscard]] Index column(Index block) const { return block % blocks_per_group * step; }
  [[nodiscard]] Index first_filter(Index block) const {
    return group(block) * filters + column(block);
  }
  [[nodiscard]] Index columns(Index block) const { return std::min(step, filters - column(block)); }
  [[nodiscard]] Index block_size() const { return round_up(rows * step, 16); }
};

/// One part of one block.
template <class T>
struct Task {
  const T* input;
  const T* output_gradient;
  Index part;
  Index parts;
  Index block;
  T* sums;
  float* error_scales;  // of the block's filters, for Winograd's transforms
};

/// Sums over boxes of positions: as products, or depthwise.
template <class T, bool IsDepthwise>
class BoxSums {
 public:
  BoxSums(Scratch& scratch, const Window& window, const Split& split)
      : window_(with_groups(window)),
        split_(split),
        patches_(scratch, window_),
        sum_rows_(scratch.take<Index>(split.rows)),
        packed_(scratch.take<T>(
            IsDepthwise ? 0 : Boxes::max_positions * round_up(split.step, widest_panel))) {}

  void add(const Task<T>& task) {
    using Order = typename Patches<T>::Order;
    const Boxes boxes(window_, task.parts);
    const Multiplier<T> kernel = multiplier<T>();
    fill_multiples(sum_rows_, split_.rows, split_.step);
    const Index last = boxes.count() * (task.part + 1) / task.parts;
    for (Index b = boxes.count() * task.part / task.parts; b < last; ++b) {
      const Box box = boxes[b];
      patches_.select(window_, task.input, box, split_.group(task.block),
                      IsDepthwise ? Order::taps_only : Order::taps_last);
      const T* right =
          task.output_gradient + box.first * window_.filters + split_.first_filter(task.block);
      if constexpr (IsDepthwise) {
        Depthwise<T>{patches_.data(),
                     patches_.positions(),
                     box.count,
                     patches_.taps(),
                     window_.taps(),
                     window_.filters,
                     split_.rows / window_.taps()}
            .add_weight_gradient(right, task.sums);
      } else {
        Panels<T> panels = kernel.panels(packed_, box.count, split_.columns(task.block));
        if (panels.width == window_.filters && panels.columns == window_.filters) {
          panels.data = const_cast<T*>(right);  // it is one panel already
        } else {
          panels.pack(0, box.count, right, {window_.filters, 1});
        }
        kernel.multiply({split_.rows, patches_.data(), patches_.taps(), patches_.positions(),
                         panels, task.sums, sum_rows_, true});
      }
    }
  }

 private:
  static Window with_groups(Window window) {
    if (IsDepthwise) window.groups = 1;
    return window;
  }

  Window window_;
  const Split& split_;
  Patches<T> patches_;
  Index* sum_rows_;
  T* packed_;
};

class TileSums {
 public:
  TileSums(Scratch& scratch, const Window& window, const Split& split)
      : split_(split), sums_(scratch, window) {}

  void add(const Task<float>& task) {
    sums_.add(task.input, task.output_gradient + split_.first_filter(task.block),
              split_.columns(task.block), task.part, task.parts, task.sums, split_.step,
              task.error_scales);
  }

 private:
  const Split& split_;
  winograd::GradientSums sums_;
};

template <class T>
void add_to(T* total, const T* sums, Index count) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) total[i] += sums[i];
}

template <class T, class Sums>
struct Buffers {
  Sums adder;
  T* sums;
  T* round_sums;

  Buffers(Scratch& scratch, const Window& window, const Split& split)
      : adder(scratch, window, split),
        sums(scratch.take<T>(split.parts == 1 ? split.block_size() : 0)),
        round_sums(scratch.take<T>(split.block_size())) {}

  /// Sets a task's sums, which have `size` elements.
  void sum(Task<T> task, Index rounds, Index size) {
    T* const total = task.sums;
    task.part *= rounds;
    task.parts *= rounds;
    for (Index round = 0; round < rounds; ++round, ++task.part) {
      task.sums = round == 0 ? total : round_sums;
      std::fill_n(task.sums, size, T{});
      adder.add(task);
      if (round > 0) add_to(total, round_sums, size);
    }
  }
};

/// Calls `f` with a null pointer to the buffers of a method.
template <class T, class F>
auto with_buffers(Method method, const F& f) {
  if constexpr (std::is_same_v<T, float>) {
    if (method == Method::winograd) return f(static_cast<Buffers<T, TileSums>*>(nullptr));
  }
  if (method == Method::depthwise) return f(static_cast<Buffers<T, BoxSums<T, true>>*>(nullptr));
  return f(static_cast<Buffers<T, BoxSums<T, false>>*>(nullptr));
}

/// What lies in front of the workers' buffers.
template <class T>
struct Shared {
  T* sums;              // [part, block, ...], if there are several parts
  float* error_scales;  // [part, filter]

  Shared(Scratch& scratch, const Window& window, const Split& split)
      : sums(scratch.take<T>(split.parts == 1 ? 0
                                              : split.parts * split.blocks * split.block_size())),
        error_scales(scratch.take<float>(split.parts * window.filters)) {}
};

}  // namespace

template <class T>
Index WeightGradient<T>::scratch_bytes(int threads) const {
  const auto bytes = [&](int team) {
    const Split split(window, method, team);
    return bytes_of<Shared<T>>(window, split) +
           team * with_buffers<T>(method, [&]<class B>(B*) { return bytes_of<B>(window, split); });
  };
  const Index plain =
      method == Method::winograd ? WeightGradient{window}.scratch_bytes(threads) : 0;
  return std::max({bytes(1), bytes(threads), plain});
}

template <class T>
void WeightGradient<T>::run(const T* input, const T* output_gradient, T* gradient,
                            const Workspace& workspace) const {
  if (window.batch * window.output_cells() == 0) {
    std::fill_n(gradient, window.weights(), T{});
    return;
  }
  const int threads = threads_for_products(
      workspace.threads,
      static_cast<double>(window.batch * window.output_cells()) *
          static_cast<double>(window.weights() * (method == Method::depthwise ? 4 : 1)));
  const Split split(window, method, threads);
  const Index rounds =
      ceil_div(window.batch * window.output_cells(), split.parts * round_positions);
  Scratch front(workspace.scratch);
  const Shared<T> shared(front, window, split);
  std::fill_n(shared.error_scales, split.parts * window.filters, 0.0F);
  const auto part_sums = [&](Index task) { return shared.sums + task * split.block_size(); };
  const auto write_out = [&](Index block, const T* sums, Index row, Index rows) {
    copy_matrix(gradient + split.first_filter(block) * split.rows + row, {1, split.rows},
                sums + row * split.step, {split.step, 1}, rows, split.columns(block), sizeof(T));
  };

  with_buffers<T>(method, [&]<class B>(B*) {
    parallel_for(threads, split.parts * split.blocks, [&](Index begin, Index end, int worker) {
      auto buffers = layout_for<B>(worker, workspace.scratch + front.bytes(), window, split);
      for (Index task = begin; task < end; ++task) {
        T* sums = split.parts == 1 ? buffers.sums : part_sums(task);
        const Index part = task / split.blocks;
        const Index block = task % split.blocks;
        float* scales = shared.error_scales + part * window.filters + split.first_filter(block);
        buffers.sum({input, output_gradient, part, split.parts, block, sums, scales}, rounds,
                    split.block_size());
        if (split.parts == 1) write_out(task, sums, 0, split.rows);
      }
    });
  });
  if constexpr (std::is_same_v<T, float>) {
    if (method == Method::winograd) {
      for (Index part = 1; part < split.parts; ++part)
        add_to(shared.error_scales, shared.error_scales + part * window.filters, window.filters);
      if (!winograd::gradient_is_accurate(window, input, output_gradient, shared.error_scales)) {
        WeightGradient{window, Method::direct}.run(input, output_gradient, gradient, workspace);
        return;
      }
    }
  }
  if (split.parts == 1) return;

  const int merging = threads_for_elements(threads, split.parts * window.weights());
  parallel_for(merging, ceil_div(split.rows, 16), [&](Index first, Index last, int) {
    const Index begin = 16 * first;  // whole squares, for transposing
    const Index end = std::min(16 * last, split.rows);
    for (Index block = 0; block < split.blocks; ++block) {
      T* total = part_sums(block);
      for (Index part = 1; part < split.parts; ++part) {
        add_to(total + begin * split.step,
               part_sums(part * split.blocks + block) + begin * split.step,
               (end - begin) * split.step);
      }
      write_out(block, total, begin, end - begin);
    }
  });
}

template struct WeightGradient<float>;
template struct WeightGradient<double>;

}  // namespace etch::detail::host
