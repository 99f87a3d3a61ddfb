#include <etch/kernels/host/depthwise.hpp>
#include <etch/kernels/host/phases.hpp>
#include <etch/kernels/host/product.hpp>
#include <etch/kernels/host/winograd.hpp>

namespace etch::detail::host {
namespace {

constexpr Index column_block = 256;
/// Up to this many weights stay in the second-level cache from one box to the next.
constexpr Index cached_weights = Index{48} << 10;

/// The packed weights of one group of a phase whose first group is at `data`.
template <class T>
Panels<T> panels_of(const Window& window, const T* data, Index group = 0) {
  Panels<T> panels = multiplier<T>().panels(const_cast<T*>(data),
                                            window.taps() * (window.channels / window.groups),
                                            window.filters / window.groups);
  if (data != nullptr) panels.data += group * panels.size();
  return panels;
}

template <class T>
Index packed_size_of(const Window& window, Method method) {
  if (method == Method::depthwise) return window.weights();
  return window.groups * panels_of<T>(window, nullptr).size();
}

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
  for (Index p = 0; p < phase_count(window, convolution.direction); ++p) {
    const Phase phase = phase_of(window, convolution.direction, p);
    for (Index row = 0; row < phase.window.taps() * group; ++row, packed += window.channels) {
      const T* first = weights + phase.original_tap(window, row / group) + row % group * read;
      copy_matrix(packed, {group, 1}, first, {group * group * taps, written}, window.groups, group,
                  sizeof(T));
    }
  }
}

template <class T>
struct Buffers {
  Patches<T> patches;
  Index* result_rows;

  Buffers(Scratch& scratch, const Window& window)
      : patches(scratch, window), result_rows(scratch.take<Index>(Boxes::max_positions)) {}
};

/// The window that a method's patches are of. Depthwise, they have every channel.
Window patch_window(Window window, Method method) {
  if (method == Method::depthwise) window.groups = 1;
  return window;
}

template <class T>
void run_phase(const Phase& phase, Method method, bool planar, const T* from, const T* packed,
               T* to, const Workspace& workspace, const Epilogue& epilogue) {
  const bool depthwise = method == Method::depthwise;
  const Window window = patch_window(phase.window, method);
  const Index filters = window.filters / window.groups;
  const Index each =
      window.taps() * window.channels * (depthwise ? 4 : round_up(filters, column_multiple));
  const int threads = threads_for_products(
      workspace.threads,
      static_cast<double>(window.batch * window.output_cells()) * static_cast<double>(each));
  const Boxes boxes(window, threads == 1 ? 1 : Index{4} * threads);
  const bool few_boxes = threads > 1 && boxes.count() * window.groups < Index{4} * threads;
  const Index step =
      depthwise ? filters
                : even_block(filters, few_boxes ? widest_panel : column_block, widest_panel);
  const Index blocks = ceil_div(filters, step);
  const Multiplier<T> kernel = multiplier<T>();
  const bool fetches = window.weights() > cached_weights;
  using Table = typename Patches<T>::Table;
  const Index channels = window.channels / window.groups;

  parallel_for(threads, boxes.count() * window.groups * blocks, [&](Index begin, Index end, int w) {
    auto [patches, result_rows] = layout_for<Buffers<T>>(w, workspace.scratch, window);
    for (Index task = begin; task < end; ++task) {
      const Box box = boxes[task / blocks / window.groups];
      const Index group = task / blocks % window.groups;
      const Index column = task % blocks * step;
      const Index columns = std::min(step, filters - column);
      if (task == begin || column == 0) {
        patches.select(window, from, box, {group * channels, channels},
                       depthwise ? Table::taps_only : Table::taps_and_channels, planar);
        if (task == begin || group == 0) fill_offsets(result_rows, box.size, phase.strides);
      }
      T* result = to + phase.offset + group * filters + column;
      for (int a = 0; a < box_axes; ++a) result += box.begin[a] * phase.strides[a];
      if (depthwise) {
        Depthwise<T>{
            patches.data(), patches.positions(),          box.count, patches.taps(), window.taps(),
            filters,        filters / phase.window.groups}
            .convolve(packed, result, result_rows);
      } else {
        const Panels<T> weights = panels_of(window, packed, group).slice(column, columns);
        const T* next =
            (task + 1) % (blocks * window.groups) == 0 ? packed : weights.data + weights.size();
        kernel.multiply({box.count, patches.data(), patches.positions(), patches.taps(), weights,
                         result, result_rows, false, fetches ? next : nullptr});
      }
      epilogue(box.first, box.count, group * filters + column, columns);
    }
  });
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
  Index bytes = 0;
  for (Index p = 0; p < phase_count(window, direction); ++p) {
    const Window own = patch_window(phase_of(window, direction, p).window, method);
    bytes = std::max(bytes, bytes_of<Buffers<T>>(own));
  }
  return threads * bytes;
}

template <class T>
void Convolution<T>::run(const T* from, const T* packed, T* to, const Workspace& workspace,
                         const Epilogue& epilogue) const {
  if constexpr (std::is_same_v<T, float>) {
    if (method == Method::winograd)
      return winograd::convolve(*this, from, packed, to, workspace, epilogue);
  }
  const Index phases = phase_count(window, direction);
  for (Index p = 0; p < phases; ++p) {
    const Phase phase = phase_of(window, direction, p);
    run_phase(phase, method, planar, from, packed, to, workspace,
              phases == 1 ? epilogue : Epilogue{});
    if (p + 1 < phases) packed += packed_size_of<T>(phase.window, method);
  }
  if (phases == 1 || epilogue.is_empty()) return;
  // The phases interleave, so no block of the result was finished before now.
  const Index cells = window.batch * window.input_cells();
  parallel_for(
      threads_for_elements(workspace.threads, cells * window.channels), cells,
      [&](Index begin, Index end, int) { epilogue(begin, end - begin, 0, window.channels); });
}

template struct Convolution<float>;
template struct Convolution<double>;

}  // namespace etch::detail::host
