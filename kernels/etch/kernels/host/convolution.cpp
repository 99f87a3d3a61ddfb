#include <etch/kernels/host/phases.hpp>
#include <etch/kernels/host/plain_convolution.hpp>
#include <etch/kernels/host/winograd.hpp>

namespace etch::detail::host {
namespace {

/// A block of weights is transposed whole, which is fast, and its rows are then dealt to their
/// places. Forward that turns [filter, channel and tap]; backward, each filter's [channel, tap].
template <class T>
class Packer {
 public:
  Packer(const Convolution<T>& convolution, const T* weights, T* packed)
      : all_(convolution),
        weights_(weights),
        packed_(packed),
        taps_(convolution.window.taps()),
        first_(phase_of(all_.window, all_.direction, 0).window),
        depth_(first_.channels / first_.groups),
        columns_(first_.filters / first_.groups),
        step_(std::clamp<Index>(room / widest_panel / taps_, 1, 64)) {}

  [[nodiscard]] Index blocks() const {
    return first_.groups * ceil_div(columns_, widest_panel) * ceil_div(depth_, step_);
  }

  void pack(Index block) const {
    const Index row = block % ceil_div(depth_, step_) * step_;
    const Index column =
        block / ceil_div(depth_, step_) % ceil_div(columns_, widest_panel) * widest_panel;
    const Index group = block / ceil_div(depth_, step_) / ceil_div(columns_, widest_panel);
    const Index rows = std::min(step_, depth_ - row);
    const Index columns = std::min(widest_panel, columns_ - column);
    const bool forward = all_.direction == Direction::forward;
    Strides strides = forward ? Strides{taps_, depth_ * taps_} : Strides{columns_ * taps_, taps_};
    const T* source =
        weights_ + group * depth_ * columns_ * taps_ + row * strides.row + column * strides.column;
    Index tap_stride = 1;

    // The next block lies in many short runs, which the processor would not foresee.
    const Index next_rows = std::min(step_, depth_ - row - rows);
    Lookahead ahead;
    if (next_rows > 0) {
      const T* next = source + rows * strides.row;
      if (forward) ahead.add_rows(next, columns, strides.column, next_rows * taps_);
      if (!forward) ahead.add_rows(next, next_rows, strides.row, columns * taps_);
      ahead.spread_over(taps_);
    }

    alignas(64) T turned[room + 16 * widest_panel];
    if (taps_ > 1 && taps_ * widest_panel <= room) {
      if (forward)
        copy_matrix(turned, {widest_panel, 1}, source, {1, strides.column}, rows * taps_, columns,
                    sizeof(T));
      // Reading on into the next channel's taps makes the squares whole.
      const Index wide = round_up(taps_, 16);
      const T* const end = weights_ + all_.window.weights();
      for (Index r = 0; !forward && r < rows; ++r) {
        const T* from = source + r * strides.row;
        copy_matrix(turned + r * taps_ * widest_panel, {widest_panel, 1}, from, {1, taps_},
                    end - from >= columns * taps_ + 16 ? wide : taps_, columns, sizeof(T));
      }
      source = turned;
      strides = {taps_ * widest_panel, 1};
      tap_stride = widest_panel;
    }

    T* packed = packed_;
    for (Index p = 0; p < phase_count(all_.window, all_.direction); ++p) {
      const Phase phase = phase_of(all_.window, all_.direction, p);
      const Panels<T> panels = panels_of(phase.window, packed, group).slice(column, columns);
      for (Index tap = 0; tap < phase.window.taps(); ++tap) {
        ahead.fetch();
        panels.pack(tap * depth_ + row, rows,
                    source + phase.original_tap(all_.window, tap) * tap_stride, strides);
      }
      packed += packed_size_of<T>(phase.window, all_.method);
    }
  }

 private:
  static constexpr Index room = Index{16} * 9 * widest_panel * 4 / sizeof(T);

  const Convolution<T>& all_;
  const T* weights_;
  T* packed_;
  Index taps_;
  Window first_;
  Index depth_;
  Index columns_;
  Index step_;
};

template <class T>
void pack_depthwise(const Convolution<T>& convolution, const T* weights, T* packed) {
  const Window& window = convolution.window;
  const Index taps = window.taps();
  const Index group = window.channels / window.groups;
  const bool forward = convolution.direction == Direction::forward;
  const Index read = forward ? taps : group * taps;  // between a group's inputs
  const Index written = forward ? group * taps : taps;
  if (group == 1 &&
      phase_count(window, convolution.direction) == 1) {  // backward, it is upside down
    const Index step = forward ? window.channels : -window.channels;
    copy_matrix(forward ? packed : packed - (taps - 1) * step, {step, 1}, weights, {1, taps}, taps,
                window.channels, sizeof(T));
    return;
  }
  for (Index p = 0; p < phase_count(window, convolution.direction); ++p) {
    const Phase phase = phase_of(window, convolution.direction, p);
    for (Index row = 0; row < phase.window.taps() * group; ++row, packed += window.channels) {
      const T* first = weights + phase.original_tap(window, row / group) + row % group * read;
      copy_matrix(packed, {group, 1}, first, {group * group * taps, written}, window.groups, group,
                  sizeof(T));
    }
  }
}

}  // namespace

Method choose_method(const Window& window, bool allows_winograd) {
  const Index group = window.channels / window.groups;
  if (window.groups > 1 && window.channels == window.filters && group > 0 && 4 % group == 0)
    return Method::depthwise;
  return allows_winograd && winograd::suits(window) ? Method::winograd : Method::direct;
}

double multiply_adds(const Window& window, Method method) {
  if (method == Method::winograd) return winograd::multiply_adds(window);
  return static_cast<double>(window.batch * window.output_cells()) *
         static_cast<double>(window.weights());
}

template <class T>
Index Convolution<T>::packed_size() const {
  Index size = 0;
  for (Index p = 0; p < phase_count(window, direction); ++p)
    size += packed_size_of<T>(phase_of(window, direction, p).window, method);
  if constexpr (std::is_same_v<T, float>) {
    if (method == Method::winograd) size += winograd::transformed_size(*this);
  }
  return size;
}

template <class T>
void Convolution<T>::pack(const T* weights, T* packed, int threads) const {
  if (method == Method::depthwise) {
    pack_depthwise(*this, weights, packed);
    return;
  }
  threads = threads_for_elements(threads, 4 * window.weights());
  const Packer<T> packer(*this, weights, packed);
  parallel_for(threads, packer.blocks(), [&](Index begin, Index end, int) {
    for (Index block = begin; block < end; ++block) packer.pack(block);
  });
  if constexpr (std::is_same_v<T, float>) {
    if (method == Method::winograd) winograd::transform_weights(*this, packed, threads);
  }
}

template <class T>
Index Convolution<T>::scratch_bytes(int threads) const {
  if constexpr (std::is_same_v<T, float>) {
    if (method == Method::winograd) return threads * winograd::scratch_bytes(*this);
  }
  return threads * PlainConvolution<T>::scratch_bytes(*this);
}

template <class T>
void Convolution<T>::run(const T* from, const T* packed, T* to, const Workspace& workspace,
                         const Epilogue& epilogue) const {
  if constexpr (std::is_same_v<T, float>) {
    if (method == Method::winograd)
      return winograd::convolve(*this, from, packed, to, workspace, epilogue);
  }
  PlainConvolution<T>::run(*this, from, packed, to, workspace, epilogue);
}

template struct Convolution<float>;
template struct Convolution<double>;

}  // namespace etch::detail::host
