#include <algorithm>
#include <etch/kernels/host/depthwise_lines.hpp>
#include <etch/kernels/host/lookahead.hpp>
#include <etch/kernels/host/vectors.hpp>

namespace etch::detail::host {
namespace {

/// The most rows of taps in a window.
constexpr Index most_rows = 49;

/// The rows of taps that lie on the image, for one line of positions.
struct Rows {
  Index count = 0;
  Index starts[most_rows];      // in the input
  Index first_taps[most_rows];  // their numbers in the window
};

/// Calls `f(rows, image, plane, line)` for each line of a box. The numbers count from its corner.
template <class F>
ETCH_INLINE void for_each_line(const Window& window, const Box& box, const F& f) {
  const auto& [d, h, w] = window.axes;
  Rows rows;
  for (Index n = 0; n < box.size[0]; ++n) {
    for (Index z = 0; z < box.size[1]; ++z) {
      for (Index y = 0; y < box.size[2]; ++y) {
        rows.count = 0;
        d.for_each_tap(box.begin[1] + z, [&](Index i, Index plane) {
          h.for_each_tap(box.begin[2] + y, [&](Index j, Index row) {
            const Index line = ((box.begin[0] + n) * d.input + plane) * h.input + row;
            rows.starts[rows.count] = line * w.input * window.channels;
            rows.first_taps[rows.count++] = (i * h.kernel + j) * w.kernel;
          });
        });
        f(rows, n, z, y);
      }
    }
  }
}

/// The lines' channels are not read in the order of memory, so the processor would not foresee
/// them. This adds the rows of the input that the next line is the first to read.
ETCH_INLINE void look_below(Lookahead& ahead, const DepthwiseLines& s, const Rows& rows) {
  if (rows.count == 0) return;
  const Window& window = s.window;
  const Index first = rows.starts[rows.count - 1] + window.axes[2].input * window.channels;
  const Index left = window.batch * window.input_cells() - first / window.channels;
  if (left > 0 && s.box.size[3] == window.axes[2].output)
    ahead.add_rows(s.input + first, std::min(left, window.axes[1].stride * window.axes[2].input),
                   window.channels, s.channels);
}

/// Up to `Count` neighbouring positions of a line, and the cells under them.
template <int Taps, int Stride, int Count>
struct Stretch {
  static constexpr int cells = (Count - 1) * Stride + Taps;

  Index count;
  Index first_cell;
  unsigned on_image;  // a bit for each cell

  ETCH_INLINE Stretch(const WindowAxis& axis, Index first, Index end)
      : count(std::min<Index>(Count, end - first)), first_cell(first * Stride - axis.padding) {
    const auto below = [](Index cell) { return (1U << std::clamp<Index>(cell, 0, cells)) - 1; };
    on_image =
        below(std::min((count - 1) * Stride + Taps, axis.input - first_cell)) & ~below(-first_cell);
  }

  [[nodiscard]] ETCH_INLINE bool has(int cell) const { return (on_image >> cell & 1U) != 0; }
};

/// The sums and the weights of a stretch must fit the registers.
constexpr int stretch_for(int bytes) { return bytes == 64 ? 8 : 6; }

template <int Taps, int Stride>
struct Forward {
  const DepthwiseLines& lines;
  const float* weights;
  float* output;
  const Index* strides;

  template <int Bytes>
  ETCH_INLINE static void run(const Forward& job) {
    constexpr int count = stretch_for(Bytes);
    constexpr Index lanes = Bytes / 4;
    const DepthwiseLines s = job.lines;  // copies, which no store can change
    const float* const weights = job.weights;
    const Index output_step = job.strides[3];
    const Index end = s.box.begin[3] + s.box.size[3];
    const Index turns = ceil_div(s.box.size[3], count) * ceil_div(s.channels, lanes);
    Lookahead ahead;
    for_each_line(s.window, s.box, [&](const Rows& rows, Index n, Index z, Index y) ETCH_LAMBDA {
      ahead.clear();
      look_below(ahead, s, rows);
      ahead.spread_over(turns);
      float* output = job.output + n * job.strides[0] + z * job.strides[1] + y * job.strides[2];
      for (Index x = s.box.begin[3]; x < end; x += count) {
        const Stretch<Taps, Stride, count> stretch(s.window.axes[2], x, end);
        for (Index next = 0; next < s.channels; next += lanes) {
          const Index c = std::min(next, s.channels - lanes);  // the last vector may reach back
          ahead.fetch();
          Vector<float, lanes> sums[count] = {};
          for (Index r = 0; r < rows.count; ++r)
            add_row(s, stretch, rows.starts[r] + c,
                    weights + rows.first_taps[r] * s.window.filters + c, sums);
          Index at = (x - s.box.begin[3]) * output_step + c;
          ETCH_UNROLL
          for (int p = 0; p < count; ++p, at += output_step) {
            if (p < stretch.count) store_vector(output + at, sums[p]);
          }
        }
      }
    });
  }

  template <class V, int Count>
  ETCH_INLINE static void add_row(const DepthwiseLines& s,
                                  const Stretch<Taps, Stride, Count>& stretch, Index start,
                                  const float* weights, V (&sums)[Count]) {
    V factors[Taps];
    ETCH_UNROLL
    for (int t = 0; t < Taps; ++t) load_vector(factors[t], weights + t * s.window.filters);
    Index at = start + stretch.first_cell * s.window.channels;
    ETCH_UNROLL
    for (int cell = 0; cell < stretch.cells; ++cell, at += s.window.channels) {
      if (!stretch.has(cell)) continue;
      V value;
      load_vector(value, s.input + at);
      ETCH_UNROLL
      for (int p = 0; p < Count; ++p) {
        const int tap = cell - p * Stride;
        if (tap >= 0 && tap < Taps) sums[p] += value * factors[tap];
      }
    }
  }
};

template <int Taps, int Stride>
struct Gradient {
  const DepthwiseLines& lines;
  const float* output_gradient;
  float* sums;

  template <int Bytes>
  ETCH_INLINE static void run(const Gradient& job) {
    constexpr int count = 8;
    const DepthwiseLines s = job.lines;  // copies, which no store can change
    float* const sums = job.sums;
    const float* gradient = job.output_gradient;
    const Index end = s.box.begin[3] + s.box.size[3];
    const Index turns = ceil_div(s.box.size[3], count) * ceil_div(s.channels, Bytes / 4);
    Lookahead ahead;
    for_each_line(s.window, s.box, [&](const Rows& rows, Index, Index, Index) ETCH_LAMBDA {
      ahead.clear();
      look_below(ahead, s, rows);
      ahead.add_rows(gradient + s.window.filters * s.box.size[3], s.box.size[3], s.window.filters,
                     s.channels);
      ahead.spread_over(turns);
      for (Index x = s.box.begin[3]; x < end; x += count) {
        const Stretch<Taps, Stride, count> stretch(s.window.axes[2], x, end);
        for_each_vector<Bytes / 4, 4>(s.channels, [&]<int Lanes>(Index c) ETCH_LAMBDA {
          ahead.fetch();
          for (Index r = 0; r < rows.count; ++r)
            add_row<Lanes>(s, stretch, rows.starts[r] + c, gradient + c,
                           sums + rows.first_taps[r] * s.channels + c);
        });
        gradient += stretch.count * s.window.filters;
      }
    });
  }

  template <int Lanes, int Count>
  ETCH_INLINE static void add_row(const DepthwiseLines& s,
                                  const Stretch<Taps, Stride, Count>& stretch, Index start,
                                  const float* gradient, float* sums) {
    using V = Vector<float, Lanes>;
    V values[Stretch<Taps, Stride, Count>::cells] = {};
    V totals[Taps] = {};
    Index at = start + stretch.first_cell * s.window.channels;
    ETCH_UNROLL
    for (int p = 0; p < Count; ++p) {
      if (p == stretch.count) break;
      V factor;
      load_vector(factor, gradient + p * s.window.filters);
      ETCH_UNROLL
      for (int tap = 0; tap < Taps; ++tap) {
        const int cell = p * Stride + tap;
        if (p == 0 || tap >= Taps - Stride) {  // no earlier position has read it
          if (stretch.has(cell)) load_vector(values[cell], s.input + at);
          at += s.window.channels;
        }
        totals[tap] += values[cell] * factor;
      }
    }
    ETCH_UNROLL
    for (int tap = 0; tap < Taps; ++tap) {
      V old;
      load_vector(old, sums + tap * s.channels);
      store_vector(sums + tap * s.channels, old + totals[tap]);
    }
  }
};

/// Calls `f.operator()<taps, stride>()` for the last axis of a window, and says whether it could.
template <class F>
bool with_shape(const WindowAxis& axis, const F& f) {
  const auto is = [&]<int Taps, int Stride>() {
    if (axis.kernel != Taps || axis.stride != Stride || axis.dilation != 1) return false;
    f.template operator()<Taps, Stride>();
    return true;
  };
  // The phases of a strided window's gradient have one or two taps.
  return [&]<int... Taps>(std::integer_sequence<int, Taps...>) {
    return (is.template operator()<Taps, 1>() || ...) || is.template operator()<3, 2>() ||
           is.template operator()<5, 2>();
  }(std::integer_sequence<int, 1, 2, 3, 5, 7>{});
}

}  // namespace

bool DepthwiseLines::suits(const Window& window, Index channels) {
  using Any = Forward<1, 1>;
  return common_clones<Any, Any>.active() != nullptr && window.groups == window.channels &&
         channels >= 16 && channels % 4 == 0 &&
         window.axes[0].kernel * window.axes[1].kernel <= most_rows &&
         with_shape(window.axes[2], []<int, int>() {});
}

DepthwiseLines DepthwiseLines::on_copy(const float* cells) const {
  DepthwiseLines copy{window, box, cells, channels};
  copy.window.channels = channels;
  std::ranges::fill(copy.box.begin, 0);
  for (int a = 0; a < window_axes; ++a) {
    copy.window.axes[a].input = window.axes[a].span(box.size[a + 1]);
    copy.window.axes[a].padding = 0;
  }
  return copy;
}

void DepthwiseLines::convolve(const float* weights, float* output,
                              const Index (&strides)[box_axes]) const {
  with_shape(window.axes[2], [&]<int Taps, int Stride>() {
    using K = Forward<Taps, Stride>;
    common_clones<K, K>.active()({*this, weights, output, strides});
  });
}

void DepthwiseLines::add_weight_gradient(const float* output_gradient, float* sums) const {
  with_shape(window.axes[2], [&]<int Taps, int Stride>() {
    using K = Gradient<Taps, Stride>;
    common_clones<K, K>.active()({*this, output_gradient, sums});
  });
}

}  // namespace etch::detail::host
