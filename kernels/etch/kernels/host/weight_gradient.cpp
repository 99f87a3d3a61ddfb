// The weight gradient is the product of the transposed patches and the output's gradient, summed
// over all positions. Threads share out blocks of the weights, and then the positions if there are
// too few of those.
#include <cmath>
#include <etch/kernels/host/add.hpp>
#include <etch/kernels/host/convolution.hpp>
#include <etch/kernels/host/gradient_sums.hpp>
#include <etch/kernels/host/product.hpp>
#include <etch/kernels/host/winograd_accuracy.hpp>
#include <etch/kernels/host/winograd_gradient.hpp>

namespace etch::detail::host {
namespace {

/// A float that takes many small additions drifts, so each round of this many positions is summed
/// by itself.
constexpr Index round_positions = Index{16} * 1024;

/// How the work is cut. A block is some channels and some filters of one group, and a part is some
/// positions.
struct Split {
  Index groups;
  Index channels;  // these two are of one group
  Index filters;
  Index taps;
  Index channel_step;
  Index filter_step;
  Index parts = 1;

  template <class Sums>
  static Split of(const Window& window, int threads) {
    // Depthwise, it is as if there were one group.
    const Index groups = std::is_base_of_v<DepthwiseBlocks, Sums> ? 1 : window.groups;
    const Index channels = window.channels / window.groups;
    const Index filters = window.filters / groups;
    const auto step = [](Index size, Index most) {
      return size <= most ? std::max<Index>(size, 1) : std::min(most, even_block(size, most, 16));
    };
    Split split{groups,
                channels,
                filters,
                window.taps(),
                step(channels, Sums::most_channels(window)),
                step(filters, Sums::most_filters(window))};
    // Each part costs a copy of the weights. Small ones allow spare parts, which even out the load.
    const Index blocks = std::max<Index>(split.blocks(), 1);
    if (threads > 1 && window.weights() <= Index{8} * 1024) {
      split.parts = ceil_div(Index{2} * threads, blocks);
    } else if (blocks < Index{4} * threads) {
      split.parts = std::max<Index>(threads / blocks, 1);
      while (round_up(split.parts * blocks, threads) * 7 > split.parts * blocks * 8) ++split.parts;
    }
    return split;
  }

  [[nodiscard]] Index channel_blocks() const { return ceil_div(channels, channel_step); }
  [[nodiscard]] Index filter_blocks() const { return ceil_div(filters, filter_step); }
  [[nodiscard]] Index blocks() const { return groups * filter_blocks() * channel_blocks(); }
};

template <class T, class Sums>
class Worker {
 public:
  Worker(Scratch& scratch, const Window& window, const Split& split)
      : taps_(split.taps),
        sums_(scratch, window),
        round_sums_(scratch.take<T>(split.filter_step * split.channel_step * taps_)) {}

  void run(GradientTask<T> task, Index rounds) {
    task.part *= rounds;
    task.parts *= rounds;
    sums_.run(task);
    T* const total = std::exchange(task.sums, round_sums_);
    const Index stride = std::exchange(task.stride, task.channels.count * taps_);
    for (Index round = 1; round < rounds; ++round) {
      ++task.part;
      sums_.run(task);
      for (Index f = 0; f < task.filters.count; ++f)
        add_to(total + f * stride, round_sums_ + f * task.stride, task.stride);
    }
  }

 private:
  Index taps_;
  Sums sums_;
  T* round_sums_;
};

/// Calls `f.operator()<Sums>()` with the class that serves a method.
template <class T, class F>
auto with_sums(Method method, const F& f) {
  if constexpr (std::is_same_v<T, float>) {
    if (method == Method::winograd) return f.template operator()<winograd::GradientSums>();
  }
  if (method == Method::depthwise) return f.template operator()<DepthwiseSums<T>>();
  return f.template operator()<DirectSums<T>>();
}

/// What the workers share.
template <class T>
struct Shared {
  Index stride;         // between the parts' sums
  T* sums;              // of the parts after the first
  float* error_scales;  // [part, block of channels, filter]
  float* probes;        // [part, block, probe]

  Shared(Scratch& scratch, const Window& window, const Split& split)
      : stride(round_up(window.weights(), 16)),
        sums(scratch.take<T>((split.parts - 1) * stride)),
        error_scales(scratch.take<float>(split.parts * split.channel_blocks() * window.filters)),
        probes(scratch.take<float>(split.parts * split.blocks() * gradient_probes)) {}
};

/// Leaves in the first scales those of each filter's worst block of channels, over all parts.
void merge_error_scales(float* scales, const Split& split) {
  const Index count = split.channel_blocks() * split.filters;
  for (Index part = 1; part < split.parts; ++part) add_to(scales, scales + part * count, count);
  for (Index k = split.filters; k < count; ++k) {
    float& worst = scales[k % split.filters];
    if (scales[k] > worst || std::isnan(scales[k])) worst = scales[k];
  }
}

/// Says whether the result is accurate.
template <class T, class Sums>
bool sum_gradient(const Window& window, const T* input, const T* output_gradient, T* gradient,
                  Workspace workspace) {
  const Split split = Split::of<Sums>(window, workspace.threads);
  const Index rounds =
      ceil_div(window.batch * window.output_cells(), split.parts * round_positions);
  Scratch common(workspace.take_shared(bytes_of<Shared<T>>(window, split)));
  const Shared<T> shared(common, window, split);
  constexpr bool is_judged = std::is_same_v<Sums, winograd::GradientSums>;
  const Index blocks = split.blocks();
  if constexpr (is_judged) {
    std::fill_n(shared.error_scales, split.parts * split.channel_blocks() * window.filters, 0.0F);
    std::fill_n(shared.probes, split.parts * blocks * gradient_probes, 0.0F);
  }

  parallel_for(workspace.threads, split.parts * blocks, [&](Index begin, Index end, int thread) {
    auto worker = layout_for<Worker<T, Sums>>(thread, workspace, window, split);
    for (Index task = begin; task < end; ++task) {
      const Index part = task / blocks;
      const Index channel_block = task % split.channel_blocks();
      const Index filter_block = task % blocks / split.channel_blocks();
      const Index group = filter_block / split.filter_blocks();
      const Index channel = channel_block * split.channel_step;
      const Index column = filter_block % split.filter_blocks() * split.filter_step;
      const Index filter = group * split.filters + column;
      T* const sums = part == 0 ? gradient : shared.sums + (part - 1) * shared.stride;
      worker.run({input,
                  output_gradient,
                  part,
                  split.parts,
                  group,
                  {channel, std::min(split.channel_step, split.channels - channel)},
                  {filter, std::min(split.filter_step, split.filters - column)},
                  sums + (filter * split.channels + channel) * split.taps,
                  split.channels * split.taps,
                  shared.error_scales +
                      (part * split.channel_blocks() + channel_block) * window.filters + filter,
                  shared.probes + task * gradient_probes},
                 rounds);
    }
  });
  if constexpr (is_judged) {
    merge_error_scales(shared.error_scales, split);
    const Index probes = blocks * gradient_probes;
    for (Index part = 1; part < split.parts; ++part)
      add_to(shared.probes, shared.probes + part * probes, probes);
    if (!winograd::gradient_is_accurate(window, input, output_gradient, shared.error_scales,
                                        *std::max_element(shared.probes, shared.probes + probes)))
      return false;
  }
  if (split.parts == 1) return true;
  constexpr Index run = 256;
  parallel_for(threads_for_elements(workspace.threads, split.parts * window.weights()),
               ceil_div(window.weights(), run), [&](Index begin, Index end, int) {
                 const Index count = std::min(end * run, window.weights()) - begin * run;
                 for (Index k = 0; k + 1 < split.parts; ++k)
                   add_to(gradient + begin * run, shared.sums + k * shared.stride + begin * run,
                          count);
               });
  return true;
}

}  // namespace

template <class T>
Index WeightGradient<T>::scratch_bytes(int threads) const {
  const auto bytes = [&](int team) {
    return with_sums<T>(method, [&]<class Sums>() {
      const Split split = Split::of<Sums>(window, team);
      return bytes_of<Shared<T>>(window, split) + team * bytes_of<Worker<T, Sums>>(window, split);
    });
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
      workspace.threads, multiply_adds(window, method) * (method == Method::depthwise ? 4 : 1));
  const bool is_accurate = with_sums<T>(method, [&]<class Sums>() {
    return sum_gradient<T, Sums>(window, input, output_gradient, gradient,
                                 workspace.for_threads(threads));
  });
  if (!is_accurate)
    WeightGradient{window, Method::direct}.run(input, output_gradient, gradient, workspace);
}

template struct WeightGradient<float>;
template struct WeightGradient<double>;

}  // namespace etch::detail::host
