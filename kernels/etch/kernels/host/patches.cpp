#include <algorithm>
#include <etch/kernels/host/patches.hpp>
#include <etch/kernels/host/product.hpp>
#include <etch/kernels/host/vectors.hpp>

namespace etch::detail::host {
namespace {

/// Below this many positions, a box no longer repays reading the weights.
constexpr Index min_positions = 48;

/// The input elements of one group that a box of these sizes covers, padding included.
Index covered(const Window& window, const Index (&sizes)[box_axes]) {
  Index elements = sizes[0] * (window.channels / window.groups);
  for (int a = 0; a < window_axes; ++a) elements *= window.axes[a].span(sizes[a + 1]);
  return elements;
}

void fill_strides(Index (&strides)[box_axes], Index innermost, const Index (&sizes)[box_axes]) {
  strides[box_axes - 1] = innermost;
  for (int a = box_axes - 1; a > 0; --a) strides[a - 1] = strides[a] * sizes[a];
}

/// A block of an image, which may reach into the padding.
struct Region {
  Index begin[box_axes];
  Index size[box_axes];
  Index image_size[box_axes];
  Index image_strides[box_axes];
  Index channel_stride = 1;
};

template <class T>
void copy_with_padding(T* to, const T* image, const Region& region, Index channels) {
  const Index width = region.size[3];
  const Index first = std::clamp<Index>(-region.begin[3], 0, width);
  const Index last = std::clamp<Index>(region.image_size[3] - region.begin[3], first, width);
  const Index lines = region.size[0] * region.size[1] * region.size[2];
  Index at[3] = {};
  for (Index line = 0; line < lines; ++line, to += width * channels) {
    bool inside = first < last;
    Index offset = (region.begin[3] + first) * region.image_strides[3];
    for (int a = 0; a < 3; ++a) {
      const Index cell = region.begin[a] + at[a];
      inside = inside && cell >= 0 && cell < region.image_size[a];
      offset += cell * region.image_strides[a];
    }
    if (inside) {
      std::fill_n(to, first * channels, T{});
      copy_matrix(to + first * channels, {channels, 1}, image + offset,
                  {region.image_strides[3], region.channel_stride}, last - first, channels,
                  sizeof(T));
      std::fill_n(to + last * channels, (width - last) * channels, T{});
    } else {
      std::fill_n(to, width * channels, T{});
    }
    for (int a = 2; a >= 0 && ++at[a] == region.size[a]; --a) at[a] = 0;
  }
}

struct Offsets {
  Index* table;
  const Index* sizes;
  const Index* strides;

  template <int Bytes>
  ETCH_INLINE static void run(const Offsets& job) {
    constexpr Index lanes = Bytes / sizeof(Index);
    constexpr Index counts[] = {0, 1, 2, 3, 4, 5, 6, 7};
    const Index count = job.sizes[3];
    const Index step = job.strides[3];
    Vector<Index, lanes> ramp;
    Vector<Index, lanes> stride;
    load_vector(ramp, counts);
    math::broadcast<Bytes>(stride, step);
    ramp *= stride;
    stride *= lanes;
    Index* table = job.table;
    for (Index n = 0; n < job.sizes[0]; ++n) {
      for (Index d = 0; d < job.sizes[1]; ++d) {
        for (Index h = 0; h < job.sizes[2]; ++h, table += count) {
          const Index line = n * job.strides[0] + d * job.strides[1] + h * job.strides[2];
          Vector<Index, lanes> offsets;
          math::broadcast<Bytes>(offsets, line);
          offsets += ramp;
          Index w = 0;
          for (; w + lanes <= count; w += lanes, offsets += stride)
            store_vector(table + w, offsets);
          for (; w < count; ++w) table[w] = line + w * step;
        }
      }
    }
  }
};

}  // namespace

void fill_offsets(Index* table, const Index (&sizes)[box_axes], const Index (&strides)[box_axes]) {
  clones<Offsets, Offsets>.active()({table, sizes, strides});
}

Index Boxes::input_budget(const Window& window) {
  return std::max(Index{96} * 1024, 2 * covered(window, {1, 1, 1, min_positions}));
}

Boxes::Boxes(const Window& window, Index wanted, Index cells_per_position)
    : sizes_{window.batch, window.axes[0].output, window.axes[1].output, window.axes[2].output} {
  const Index positions = window.batch * window.output_cells();
  if (positions == 0) {
    count_ = 0;
    return;
  }
  // Wide results need shorter boxes to stay in cache until the epilogue.
  const Index in_cache = Index{32} * 1024 / cells_per_position /
                         std::clamp<Index>(window.filters / window.groups, 1, 128);
  const Index limit =
      std::clamp(std::min(ceil_div(positions, wanted), in_cache), min_positions, max_positions);
  const Index budget = input_budget(window);

  if (positions <= limit && covered(window, sizes_) <= budget) {
    step_ = window.batch;
    return;
  }

  Index box[box_axes] = {1, 1, 1, 1};
  Index inner = 1;
  for (axis_ = box_axes - 1;; inner *= sizes_[axis_--]) {
    box[axis_] = std::min(sizes_[axis_], limit / inner);
    while (covered(window, box) > budget) box[axis_] = box[axis_] * 7 / 8;
    if (axis_ == 0 || box[axis_] < sizes_[axis_]) break;
  }
  step_ = even_block(sizes_[axis_], box[axis_]);
  count_ = positions / (inner * sizes_[axis_]) * ceil_div(sizes_[axis_], step_);
}

Box Boxes::operator[](Index box) const {
  if (count_ == 1) {
    const auto [n, d, h, w] = sizes_;
    return {{}, {n, d, h, w}, 0, n * d * h * w};
  }
  Box result{{}, {}, 0, 1};
  for (int a = box_axes - 1; a >= 0; --a) {
    const Index step = a > axis_ ? sizes_[a] : a == axis_ ? step_ : 1;
    const Index steps = ceil_div(sizes_[a], step);
    result.begin[a] = box % steps * step;
    result.size[a] = std::min(step, sizes_[a] - result.begin[a]);
    result.count *= result.size[a];
    box /= steps;
  }
  for (int a = 0; a < box_axes; ++a) result.first = result.first * sizes_[a] + result.begin[a];
  return result;
}

template <class T>
Patches<T>::Patches(Scratch& scratch, const Window& window)
    : padded_(scratch.take<T>(Boxes::input_budget(window))),
      positions_(scratch.take<Index>(Boxes::max_positions)),
      taps_(scratch.take<Index>(window.taps() * (window.channels / window.groups))) {}

template <class T>
void Patches<T>::select(const Window& window, const T* input, const Box& box, ChannelRange range,
                        Table table, bool planar) {
  const Index channels = range.count;
  Region region{{box.begin[0]}, {box.size[0]}, {window.batch}, {}};
  bool padded = planar;
  for (int a = 1; a < box_axes; ++a) {
    const WindowAxis& axis = window.axes[a - 1];
    region.begin[a] = axis.source(box.begin[a], 0);
    region.size[a] = axis.span(box.size[a]);
    region.image_size[a] = axis.input;
    padded = padded || region.begin[a] < 0 || region.begin[a] + region.size[a] > axis.input;
  }
  fill_strides(region.image_strides, planar ? 1 : window.channels, region.image_size);
  if (planar) {
    region.channel_stride = region.image_strides[0];
    region.image_strides[0] *= window.channels;
  }

  Index strides[box_axes];
  data_ = input + range.first * region.channel_stride;
  if (padded) {
    copy_with_padding(padded_, data_, region, channels);
    data_ = padded_;
    fill_strides(strides, channels, region.size);
  } else {
    for (int a = 0; a < box_axes; ++a) data_ += region.begin[a] * region.image_strides[a];
    std::ranges::copy(region.image_strides, strides);
  }
  if (padded != table_padded_ || channels != table_channels_ ||
      !std::ranges::equal(box.size, table_sizes_)) {
    fill_tables(window, box, strides, table == Table::taps_only ? 1 : channels);
    table_channels_ = channels;
    table_padded_ = padded;
    std::ranges::copy(box.size, table_sizes_);
  }
}

template <class T>
void Patches<T>::fill_tables(const Window& window, const Box& box, const Index (&strides)[box_axes],
                             Index channels) {
  const auto& [d, h, w] = window.axes;
  const Index tap[] = {d.dilation * strides[1], h.dilation * strides[2], w.dilation * strides[3]};
  fill_offsets(positions_, box.size,
               {strides[0], d.stride * strides[1], h.stride * strides[2], w.stride * strides[3]});
  fill_offsets(taps_, {d.kernel, h.kernel, w.kernel, channels}, {tap[0], tap[1], tap[2], 1});
}

template class Patches<float>;
template class Patches<double>;

}  // namespace etch::detail::host
