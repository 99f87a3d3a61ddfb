#include <etch/kernels/host/add.hpp>
#include <etch/kernels/host/convolution.hpp>
#include <etch/kernels/host/depthwise.hpp>
#include <etch/kernels/host/depthwise_lines.hpp>
#include <etch/kernels/host/gradient_sums.hpp>
#include <etch/kernels/host/product.hpp>

namespace etch::detail::host {
namespace {

/// The positions of one product.
constexpr Index most_positions = 192;

template <class T>
void write_transposed(const GradientTask<T>& task, const T* sums, Index stride, Index taps) {
  copy_matrix(task.sums, {task.stride, 1}, sums, {1, stride}, task.filters.count,
              task.channels.count * taps, sizeof(T));
}

bool is_pointwise(const Window& window) {
  return std::ranges::all_of(window.axes, [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.padding == 0 && axis.input == axis.output;
  });
}

}  // namespace

template <class T>
Index DirectSums<T>::most_channels(const Window& window) {
  return std::min(window.channels / window.groups,
                  std::clamp<Index>(round_up(512 / window.taps(), 16), 16, 256));
}

template <class T>
Index DirectSums<T>::most_filters(const Window& window) {
  return std::min(window.filters / window.groups, (window.taps() == 1 ? 4 : 2) * widest_panel);
}

template <class T>
DirectSums<T>::DirectSums(Scratch& scratch, const Window& window)
    : window_(window),
      patches_(scratch, window),
      sum_rows_(scratch.take<Index>(
          std::max(most_channels(window) * window.taps(), most_filters(window)))),
      filter_offsets_(scratch.take<Index>(most_filters(window))),
      position_offsets_(scratch.take<Index>(most_positions)),
      panel_(scratch.take<T>(most_positions * widest_panel)),
      sums_(scratch.take<T>(most_channels(window) * window.taps() *
                            (round_up(most_filters(window), 16) + 16))) {}

/// Adds the products of some rows, whose depth is the positions, and `right`.
template <class T>
void DirectSums<T>::add_products(Index rows, const T* left, const Index* left_rows,
                                 const Index* left_positions, Index positions, const Rows& right,
                                 T* sums, bool accumulates) {
  const Multiplier<T> kernel = multiplier<T>();
  // Rows that lie a large power of two apart would push each other out of the cache.
  const bool stays_cached = rows <= 48 || right.stride % 256 != 0;
  for (Index column = 0; column < right.columns; column += kernel.panel) {
    const Index columns = std::min(kernel.panel, right.columns - column);
    Panels<T> panel{const_cast<T*>(right.data + column), positions, columns, right.stride};
    if (columns % kernel.lanes != 0 || !stays_cached) {
      panel = kernel.panels(panel_, positions, columns);
      panel.pack(0, positions, right.data + column, {right.stride, 1});
    }
    kernel.multiply(
        {rows, left, left_rows, left_positions, panel, sums + column, sum_rows_, accumulates});
  }
}

/// With vectors along the channels, the sums come out as the weights lie.
template <class T>
void DirectSums<T>::run_pointwise(const GradientTask<T>& task) {
  const Index all = window_.batch * window_.output_cells();
  const Index begin = all * task.part / task.parts;
  const Index end = all * (task.part + 1) / task.parts;
  const Index step = even_block(end - begin, most_positions);
  const Index channel = task.group * (window_.channels / window_.groups) + task.channels.first;
  fill_multiples(sum_rows_, task.filters.count, task.stride);
  fill_multiples(filter_offsets_, task.filters.count, 1);
  fill_multiples(position_offsets_, step, window_.filters);
  for (Index first = begin; first == begin || first < end; first += step) {
    add_products(
        task.filters.count, task.output_gradient + first * window_.filters + task.filters.first,
        filter_offsets_, position_offsets_, std::min(step, end - first),
        {task.input + first * window_.channels + channel, window_.channels, task.channels.count},
        task.sums, first > begin);
  }
}

template <class T>
void DirectSums<T>::run(const GradientTask<T>& task) {
  const Index channels = task.channels.count;
  const Index filters = task.filters.count;
  // Lanes past the last column are wasted, and so in part is a tile of one or two vectors.
  const auto cost = [](Index columns, Index rows) { return rows * (round_up(columns, 16) + 4); };
  if (is_pointwise(window_) && 15 * cost(channels, filters) <= 16 * cost(filters, channels))
    return run_pointwise(task);

  const Index taps = window_.taps();
  const Index stride = (ceil_div(filters, 16) | 1) * 16;
  // A register tile takes neighbouring channels of one tap, which share their cache lines.
  fill_offsets(sum_rows_, {1, 1, taps, channels}, {0, 0, stride, taps * stride});
  const Index channel = task.group * (window_.channels / window_.groups) + task.channels.first;
  const Boxes boxes(window_, task.parts);
  const Index begin = boxes.count() * task.part / task.parts;
  const Index end = boxes.count() * (task.part + 1) / task.parts;
  if (begin == end) std::fill_n(sums_, channels * taps * stride, T{});
  for (Index b = begin; b < end; ++b) {
    const Box box = boxes[b];
    patches_.select(window_, task.input, box, {channel, channels});
    const Index step = even_block(box.count, most_positions);
    for (Index first = 0; first < box.count; first += step) {
      const T* right =
          task.output_gradient + (box.first + first) * window_.filters + task.filters.first;
      add_products(channels * taps, patches_.data(), patches_.taps(), patches_.positions() + first,
                   std::min(step, box.count - first), {right, window_.filters, filters}, sums_,
                   b > begin || first > 0);
    }
  }
  write_transposed(task, sums_, stride, taps);
}

template <class T>
DepthwiseSums<T>::DepthwiseSums(Scratch& scratch, const Window& window)
    : window_(window),
      patches_(scratch, patch_window(window, Method::depthwise)),
      sums_(scratch.take<T>(2 * window.weights() / window.filters * most_filters(window))) {}

template <class T>
void DepthwiseSums<T>::run(const GradientTask<T>& task) {
  const Index filters = task.filters.count;
  const Index count = task.channels.count * window_.taps() * filters;
  std::fill_n(sums_, count, T{});
  const Window patched = patch_window(window_, Method::depthwise);
  const Boxes boxes(patched, task.parts);
  const Index end = boxes.count() * (task.part + 1) / task.parts;
  for (Index b = boxes.count() * task.part / task.parts; b < end; ++b) {
    const Box box = boxes[b];
    const T* gradient = task.output_gradient + box.first * window_.filters + task.filters.first;
    if constexpr (std::is_same_v<T, float>) {
      if (DepthwiseLines::suits(window_, filters)) {
        float* own = sums_ + count;  // since they take many small additions
        std::fill_n(own, count, 0.0F);
        DepthwiseLines{window_, box, task.input + task.filters.first, filters}.add_weight_gradient(
            gradient, own);
        add_to(sums_, own, count);
        continue;
      }
    }
    patches_.select(patched, task.input, box, task.filters, Patches<T>::Table::taps_only);
    Depthwise<T>{patches_.data(), patches_.positions(), box.count, patches_.taps(), window_.taps(),
                 filters,         task.channels.count}
        .add_weight_gradient(gradient, window_.filters, sums_);
  }
  write_transposed(task, sums_, filters, window_.taps());
}

template class DirectSums<float>;
template class DirectSums<double>;
template class DepthwiseSums<float>;
template class DepthwiseSums<double>;

}  // namespace etch::detail::host
