#include <algorithm>
#include <etch/kernels/host/parallel.hpp>
#include <etch/kernels/host/unfold.hpp>

namespace etch::detail::host {
namespace {

/// Calls `f(column element, image element, count)` for each run of one plane's columns that lies
/// on the image. Along a run, the image's elements are a stride apart.
template <class F>
void for_each_run(const Window& window, const F& f) {
  const auto& [d, h, w] = window.axes;
  for (Index tap = 0; tap < window.taps(); ++tap) {
    const Index start = w.source(0, tap % w.kernel);
    const Index first = start < 0 ? ceil_div(-start, w.stride) : 0;
    const Index last = std::min(w.output, ceil_div(std::max<Index>(w.input - start, 0), w.stride));
    for (Index line = 0; first < last && line < d.output * h.output; ++line) {
      const Index y = h.source(line % h.output, tap / w.kernel % h.kernel);
      const Index z = d.source(line / h.output, tap / w.kernel / h.kernel);
      if (!h.holds(y) || !d.holds(z)) continue;
      f(tap * window.output_cells() + line * w.output + first,
        (z * h.input + y) * w.input + start + first * w.stride, last - first);
    }
  }
}

/// Calls `f(first column element, first image element)` for each channel of each image.
template <class F>
void for_each_plane(const Window& window, int threads, const F& f) {
  const Index planes = window.batch * window.channels;
  const Index size = window.taps() * window.output_cells();
  parallel_for(threads_for_elements(threads, planes * size), planes,
               [&](Index begin, Index end, int) {
                 for (Index p = begin; p < end; ++p) f(p * size, p * window.input_cells());
               });
}

}  // namespace

template <class T>
void Columns<T>::unfold(const Window& window, const T* image, T* columns, int threads) {
  const Index stride = window.axes[2].stride;
  for_each_plane(window, threads, [&](Index to, Index from) {
    std::fill_n(columns + to, window.taps() * window.output_cells(), T{});
    for_each_run(window, [&](Index column, Index cell, Index count) {
      for (Index i = 0; i < count; ++i) columns[to + column + i] = image[from + cell + i * stride];
    });
  });
}

template <class T>
void Columns<T>::fold(const Window& window, const T* columns, T* image, int threads) {
  const Index stride = window.axes[2].stride;
  for_each_plane(window, threads, [&](Index from, Index to) {
    std::fill_n(image + to, window.input_cells(), T{});
    for_each_run(window, [&](Index column, Index cell, Index count) {
      for (Index i = 0; i < count; ++i) image[to + cell + i * stride] += columns[from + column + i];
    });
  });
}

template struct Columns<float>;
template struct Columns<double>;

}  // namespace etch::detail::host
