#include <etch/kernels/cuda/for_each.cuh>
#include <etch/kernels/cuda/window.hpp>
#include <etch/kernels/math.hpp>

namespace etch::detail::cuda {

template <class T>
void Windows<T>::choose(const Context& context, const Window& window, const T* image,
                        Choice* choices, T* maxima) {
  const Index positions = window.output_cells();
  for_each_index(context, window.batch * window.channels * positions, [=] __device__(Index i) {
    const T* plane = image + i / positions * window.input_cells();
    Index choice = -1;
    T best = -std::numeric_limits<T>::infinity();
    window.for_each_tap(i % positions, [&](Index tap, Index cell) {
      const T value = plane[cell];
      if (math::is_nan(value) ? bool{window.ignores_nan} : choice >= 0 && !(value > best)) return;
      choice = tap;
      best = value;
    });
    choices[i] = static_cast<Choice>(choice);
    maxima[i] = best;
  });
}

template <class T>
void Windows<T>::pick(const Context& context, const Window& window, const T* image,
                      const Choice* choices, T* output) {
  const Index positions = window.output_cells();
  for_each_index(context, window.batch * window.channels * positions, [=] __device__(Index i) {
    const Index tap = choices[i];
    const Index cell = tap < 0 ? -1 : window.source(i % positions, tap);
    output[i] = cell < 0 ? T{} : image[i / positions * window.input_cells() + cell];
  });
}

template <class T>
void Windows<T>::place(const Context& context, const Window& window, const T* values,
                       const Choice* choices, T* image) {
  const Index cells = window.input_cells();
  for_each_index(context, window.batch * window.channels * cells, [=] __device__(Index i) {
    const Index plane = i / cells * window.output_cells();
    T sum = 0;
    window.for_each_reader(i % cells, [&](Index position, Index tap) {
      if (choices[plane + position] == tap) sum += values[plane + position];
    });
    image[i] = sum;
  });
}

template <class T>
void Windows<T>::unfold(const Context& context, const Window& window, const ColumnBlock& block,
                        const T* image, T* columns) {
  const Index positions = window.output_cells();
  const Index taps = window.taps();
  for_each_index(context, window.channels * taps * block.count, [=] __device__(Index i) {
    const Index row = i / block.count;
    const Index n = (block.first + i % block.count) / positions;
    const Index position = (block.first + i % block.count) % positions;
    const Index cell = window.source(position, row % taps);
    columns[n * block.image_stride + row * block.row_stride + position - block.first] =
        cell < 0 ? T{} : image[(n * window.channels + row / taps) * window.input_cells() + cell];
  });
}

template <class T>
void Windows<T>::fold(const Context& context, const Window& window, const ColumnBlock& block,
                      const T* columns, T* image) {
  const Index positions = window.output_cells();
  const Index cells = window.input_cells();
  const Index size = window.channels * cells;
  if (positions == 0) {
    fill_with_zeros(context, image, window.batch * size * Index{sizeof(T)});
    return;
  }
  const Index begin = block.first / positions * size;
  const Index end = ceil_div(block.first + block.count, positions) * size;
  for_each_index(context, end - begin, [=] __device__(Index offset) {
    const Index i = begin + offset;
    const Index n = i / size;
    const Index start = n * positions - block.first;
    const Index corner =
        n * block.image_stride + i % size / cells * window.taps() * block.row_stride - block.first;
    T sum = start < 0 ? image[i] : T{};
    window.for_each_reader(i % cells, [&](Index position, Index tap) {
      if (start + position < 0 || start + position >= block.count) return;
      sum += columns[corner + tap * block.row_stride + position];
    });
    image[i] = sum;
  });
}

template <class T>
void Windows<T>::map_axis(const Context& context, const MappedLines& lines, const T* from, T* to) {
  const AxisMap map = lines.map;
  const Index inner = lines.inner;
  const bool transposed = lines.transposed;
  const Index read = transposed ? map.axis.output : map.axis.input;
  const Index written = transposed ? map.axis.input : map.axis.output;
  for_each_index(context, lines.outer * written * inner, [=] __device__(Index i) {
    const T* line = from + i / inner / written * read * inner + i % inner;
    double sum = 0;
    const auto add = [&](Index cell, double weight) { sum += weight * line[cell * inner]; };
    if (transposed) {
      map.for_each_reader(i / inner % written, add);
    } else {
      const Taps taps = map.taps(i / inner % written);
      for (Index t = 0; t < taps.count; ++t)
        add(taps.first + t, t == 0 ? taps.first_weight : taps.other_weight);
    }
    to[i] = static_cast<T>(sum);
  });
}

template struct Windows<float>;
template struct Windows<double>;

}  // namespace etch::detail::cuda
