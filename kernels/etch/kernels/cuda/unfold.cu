#include <etch/kernels/cuda/for_each.cuh>
#include <etch/kernels/cuda/short_window.cuh>
#include <etch/kernels/cuda/unfold.hpp>

namespace etch::detail::cuda {

template <class T>
void Columns<T>::unfold(const Context& context, const Window& whole, const ColumnBlock& block,
                        const T* image, T* columns) {
  const ShortWindow window(whole);
  const Index positions = whole.output_cells();
  const Index cells = whole.input_cells();
  const Index taps = whole.taps();
  const Index channels = whole.channels;
  for (Index done = 0; done < block.count; done += most_window_cells) {
    const Index first_image = (block.first + done) / positions;
    const Index skipped = (block.first + done) % positions;
    for_each_cell(context, {channels, taps, std::min(block.count - done, most_window_cells)},
                  [=] __device__(Index channel, Index tap, Index column) {
                    auto images = static_cast<unsigned>(skipped + column);
                    const Point at = window.positions.split(images);
                    const Index n = first_image + images;
                    const Index position = skipped + column - images * positions;
                    const int cell = window.source(at, window.taps.point(tap));
                    columns[n * block.image_stride + (channel * taps + tap) * block.row_stride +
                            position - block.first] =
                        cell < 0 ? T{} : image[(n * channels + channel) * cells + cell];
                  });
  }
}

template <class T>
void Columns<T>::fold(const Context& context, const Window& whole, const ColumnBlock& block,
                      const T* columns, T* image) {
  const ShortWindow window(whole);
  const Index positions = whole.output_cells();
  const Index cells = whole.input_cells();
  const Index taps = whole.taps();
  const Index channels = whole.channels;
  if (positions == 0)
    return fill_with_zeros(context, image, whole.batch * channels * cells * Index{sizeof(T)});
  const Index first_image = block.first / positions;
  const Index images = ceil_div(block.first + block.count, positions) - first_image;
  for_each_cell(context, {images, channels, cells},
                [=] __device__(Index later, Index channel, Index cell) {
                  const Index n = first_image + later;
                  const Index start = n * positions - block.first;
                  const Index corner =
                      n * block.image_stride + channel * taps * block.row_stride - block.first;
                  T& own = image[(n * channels + channel) * cells + cell];
                  T sum = start < 0 ? own : T{};
                  window.for_each_reader(window.cells.point(cell), [&](int position, int tap) {
                    if (start + position < 0 || start + position >= block.count) return;
                    sum += columns[corner + tap * block.row_stride + position];
                  });
                  own = sum;
                });
}

template struct Columns<float>;
template struct Columns<double>;

}  // namespace etch::detail::cuda
