#include <algorithm>
#include <etch/kernels/host/highway_targets.hpp>
#include <etch/kernels/host/isa.hpp>
#include <etch/kernels/host/parallel.hpp>
#include <etch/kernels/host/pool.hpp>
#include <etch/kernels/host/pool_lines.hpp>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "etch/kernels/host/pool.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace etch::detail::host::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

/// One line of windows, against one row of taps.
template <class T>
struct Sweep {
  WindowAxis axis;
  Index channels;
  T* image;  // the row that these taps read
  T* choices;
  T* values;
  Index first_tap;  // the number of the row's first tap
  bool fresh;       // no row of taps came before
};

/// The state of a window between rows of taps is its choice and its value so far.
template <PoolAction Action, class D, class T>
HWY_INLINE void sweep_window(D d, const Sweep<T>& sweep, Index at, Index cell, TapRange taps) {
  constexpr bool chooses = Action == PoolAction::choose || Action == PoolAction::choose_number;
  constexpr T empty = chooses ? -std::numeric_limits<T>::infinity() : 0;
  const bool starts = sweep.fresh && Action != PoolAction::place;
  auto value = starts ? hn::Set(d, empty) : hn::LoadU(d, sweep.values + at);
  const bool takes_first = Action == PoolAction::choose && taps.first < taps.last;
  auto choice = starts && chooses
                    ? hn::Set(d, takes_first ? T(sweep.first_tap + taps.first) : T(-1))
                    : hn::LoadU(d, sweep.choices + at);
  auto tap = hn::Set(d, static_cast<T>(sweep.first_tap + taps.first));
  for (Index t = taps.first; t < taps.last; ++t, cell += sweep.axis.dilation * sweep.channels) {
    const auto x = hn::LoadU(d, sweep.image + cell);
    if constexpr (chooses) {
      const auto also = Action == PoolAction::choose
                            ? hn::IsNaN(x)
                            : hn::And(hn::Eq(x, value), hn::Lt(choice, hn::Zero(d)));
      const auto wins = hn::Or(hn::Gt(x, value), also);
      value = hn::IfThenElse(wins, x, value);
      choice = hn::IfThenElse(wins, tap, choice);
    } else if constexpr (Action == PoolAction::pick) {
      value = hn::IfThenElse(hn::Eq(choice, tap), x, value);
    } else {
      hn::StoreU(hn::Add(x, hn::IfThenElseZero(hn::Eq(choice, tap), value)), d, sweep.image + cell);
    }
    tap = hn::Add(tap, hn::Set(d, T(1)));
  }
  if constexpr (chooses) hn::StoreU(choice, d, sweep.choices + at);
  if constexpr (Action != PoolAction::place) hn::StoreU(value, d, sweep.values + at);
}

template <PoolAction Action, class T>
void sweep_line(const Sweep<T> sweep, Index first_channel, Index last_channel) {
  const hn::ScalableTag<T> wide;
  const hn::CappedTag<T, 1> single;
  const auto lanes = static_cast<Index>(hn::Lanes(wide));
  for (Index position = 0; position < sweep.axis.output; ++position) {
    const TapRange taps = sweep.image == nullptr ? TapRange{} : taps_inside(sweep.axis, position);
    const Index cell = sweep.axis.source(position, taps.first) * sweep.channels;
    const Index at = position * sweep.channels;
    Index c = first_channel;
    for (; c + lanes <= last_channel; c += lanes) {
      sweep_window<Action>(wide, sweep, at + c, cell + c, taps);
    }
    for (; c < last_channel; ++c) sweep_window<Action>(single, sweep, at + c, cell + c, taps);
  }
}

template <PoolAction Action, class T>
void run_lines(const PoolLines<T>& lines) {
  const auto& [depth, height, width] = lines.window->axes;
  const Index channels = lines.window->channels;
  for (Index line = lines.first_line; line < lines.last_line; ++line) {
    const Index h = line % height.output;
    const Index d = line / height.output % depth.output;
    const Index n = line / height.output / depth.output;
    const Index at = line * width.output * channels;
    Sweep<T> sweep{width, channels, nullptr, lines.choices + at, lines.values + at, 0, true};
    const TapRange depth_taps = taps_inside(depth, d);
    const TapRange height_taps = taps_inside(height, h);
    for (Index i = depth_taps.first; i < depth_taps.last; ++i) {
      for (Index j = height_taps.first; j < height_taps.last; ++j, sweep.fresh = false) {
        const Index row =
            (n * depth.input + depth.source(d, i)) * height.input + height.source(h, j);
        sweep.image = lines.image + row * width.input * channels;
        sweep.first_tap = (i * height.kernel + j) * width.kernel;
        sweep_line<Action>(sweep, lines.first_channel, lines.last_channel);
      }
    }
    if (sweep.fresh) sweep_line<Action>(sweep, lines.first_channel, lines.last_channel);
  }
}

template <class T>
void run_action(const PoolLines<T>& lines) {
  if (lines.action == PoolAction::choose) run_lines<PoolAction::choose>(lines);
  if (lines.action == PoolAction::choose_number) run_lines<PoolAction::choose_number>(lines);
  if (lines.action == PoolAction::pick) run_lines<PoolAction::pick>(lines);
  if (lines.action == PoolAction::place) run_lines<PoolAction::place>(lines);
}

void pool_floats(const PoolLines<float>* lines) { run_action(*lines); }
void pool_doubles(const PoolLines<double>* lines) { run_action(*lines); }

}  // namespace
}  // namespace etch::detail::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace etch::detail::host {
namespace {

HWY_EXPORT(pool_floats);
HWY_EXPORT(pool_doubles);

template <class T>
void dispatch(const PoolLines<T>& lines) {
  active_isa();  // applies ETCH_ISA before Highway first chooses
  if constexpr (sizeof(T) == 4) HWY_DYNAMIC_DISPATCH(pool_floats)(&lines);
  if constexpr (sizeof(T) == 8) HWY_DYNAMIC_DISPATCH(pool_doubles)(&lines);
}

Index lines_per_image(const Window& window) {
  return window.axes[0].output * window.axes[1].output;
}

int threads_for(const Window& window, int threads) {
  return threads_for_elements(threads, window.batch * window.channels * window.input_cells());
}

template <class T>
void read_windows(PoolAction action, const Window& window, const T* input, T* choices, T* values,
                  int threads) {
  parallel_for(threads_for(window, threads), window.batch * lines_per_image(window),
               [&](Index begin, Index end, int) {
                 dispatch(PoolLines<T>{action, &window, const_cast<T*>(input), choices, values,
                                       begin, end, 0, window.channels});
               });
}

}  // namespace

template <class T>
void MaxPool<T>::choose(const Window& window, const T* input, T* choices, T* maxima, int threads) {
  const auto action = window.ignores_nan ? PoolAction::choose_number : PoolAction::choose;
  read_windows(action, window, input, choices, maxima, threads);
}

template <class T>
void MaxPool<T>::pick(const Window& window, const T* input, const T* choices, T* output,
                      int threads) {
  read_windows(PoolAction::pick, window, input, const_cast<T*>(choices), output, threads);
}

/// Windows may overlap, so threads share out images, and channels if those are too few.
template <class T>
void MaxPool<T>::place(const Window& window, const T* values, const T* choices, T* image,
                       int threads) {
  threads = threads_for(window, threads);
  const Index channels = window.channels;
  const Index step = window.batch >= threads ? channels : round_up(ceil_div(channels, threads), 16);
  const Index blocks = channels == 0 ? 0 : ceil_div(channels, step);
  const Index lines = lines_per_image(window);
  const Index cells = window.input_cells();
  parallel_for(threads, window.batch * blocks, [&](Index begin, Index end, int) {
    for (Index task = begin; task < end; ++task) {
      const Index n = task / blocks;
      const Index first = task % blocks * step;
      const Index count = std::min(step, channels - first);
      T* corner = image + n * cells * channels + first;
      if (blocks == 1) std::fill_n(corner, cells * channels, T{});
      for (Index cell = 0; blocks > 1 && cell < cells; ++cell) {
        std::fill_n(corner + cell * channels, count, T{});
      }
      dispatch(PoolLines<T>{PoolAction::place, &window, image, const_cast<T*>(choices),
                            const_cast<T*>(values), n * lines, (n + 1) * lines, first,
                            first + count});
    }
  });
}

template struct MaxPool<float>;
template struct MaxPool<double>;

}  // namespace etch::detail::host
#endif
