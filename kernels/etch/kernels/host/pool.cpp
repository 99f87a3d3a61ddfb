#include <algorithm>
#include <etch/kernels/host/copy.hpp>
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
struct WindowLine {
  WindowAxis axis;
  Index channels;
  T* image;  // the row that these taps read
  Choice* choices;
  T* values;
  Index first_tap;  // the number of the row's first tap
  bool fresh;       // no row of taps came before
};

/// In registers, choices need the lanes of the values. So beside doubles they are doubles too.
template <class D>
struct Choices {
  static constexpr bool converts = sizeof(hn::TFromD<D>) > sizeof(Choice);
  using Tag = std::conditional_t<converts, D, hn::Rebind<Choice, D>>;

  static HWY_INLINE auto set(Index tap) {
    return hn::Set(Tag{}, static_cast<hn::TFromD<Tag>>(tap));
  }

  static HWY_INLINE auto load(const Choice* from) {
    const auto stored = hn::LoadU(hn::Rebind<Choice, D>{}, from);
    if constexpr (converts) return hn::PromoteTo(Tag{}, stored);
    if constexpr (!converts) return stored;
  }

  static HWY_INLINE void store(hn::Vec<Tag> choices, Choice* to) {
    const hn::Rebind<Choice, D> narrow;
    if constexpr (converts) hn::StoreU(hn::DemoteTo(narrow, choices), narrow, to);
    if constexpr (!converts) hn::StoreU(choices, narrow, to);
  }
};

/// The state of a window between rows of taps is its choice and its value so far.
template <PoolAction Action, class D, class T>
HWY_INLINE void run_window(D d, const WindowLine<T>& line, Index at, Index cell, TapRange taps) {
  using C = Choices<D>;
  constexpr bool chooses = Action == PoolAction::choose || Action == PoolAction::choose_number;
  constexpr T empty = chooses ? -std::numeric_limits<T>::infinity() : 0;
  const bool starts = line.fresh && Action != PoolAction::place;
  auto value = starts ? hn::Set(d, empty) : hn::LoadU(d, line.values + at);
  const bool takes_first = Action == PoolAction::choose && taps.first < taps.last;
  auto choice = starts && chooses ? C::set(takes_first ? line.first_tap + taps.first : -1)
                                  : C::load(line.choices + at);
  auto tap = C::set(line.first_tap + taps.first);
  for (Index t = taps.first; t < taps.last; ++t, cell += line.axis.dilation * line.channels) {
    const auto x = hn::LoadU(d, line.image + cell);
    if constexpr (chooses) {
      const auto also =
          Action == PoolAction::choose
              ? hn::IsNaN(x)
              : hn::And(hn::Eq(x, value), hn::RebindMask(d, hn::Lt(choice, C::set(0))));
      const auto wins = hn::Or(hn::Gt(x, value), also);
      value = hn::IfThenElse(wins, x, value);
      choice = hn::IfThenElse(hn::RebindMask(typename C::Tag{}, wins), tap, choice);
    } else if constexpr (Action == PoolAction::pick) {
      value = hn::IfThenElse(hn::RebindMask(d, hn::Eq(choice, tap)), x, value);
    } else {
      const auto share = hn::IfThenElseZero(hn::RebindMask(d, hn::Eq(choice, tap)), value);
      hn::StoreU(hn::Add(x, share), d, line.image + cell);
    }
    tap = hn::Add(tap, C::set(1));
  }
  if constexpr (chooses) C::store(choice, line.choices + at);
  if constexpr (Action != PoolAction::place) hn::StoreU(value, d, line.values + at);
}

template <PoolAction Action, class T>
void run_line(const WindowLine<T> line, Index first_channel, Index last_channel) {
  const hn::ScalableTag<T> wide;
  const hn::CappedTag<T, 1> single;
  const auto lanes = static_cast<Index>(hn::Lanes(wide));
  for (Index position = 0; position < line.axis.output; ++position) {
    const TapRange taps = line.image == nullptr ? TapRange{} : taps_inside(line.axis, position);
    const Index cell = line.axis.source(position, taps.first) * line.channels;
    const Index at = position * line.channels;
    Index c = first_channel;
    for (; c + lanes <= last_channel; c += lanes) {
      run_window<Action>(wide, line, at + c, cell + c, taps);
    }
    for (; c < last_channel; ++c) run_window<Action>(single, line, at + c, cell + c, taps);
  }
}

template <PoolAction Action, class T>
void run_lines(const PoolLines<T>& lines) {
  const auto& [depth, height, width] = lines.window->axes;
  const Index channels = lines.window->channels;
  for (Index number = lines.first_line; number < lines.last_line; ++number) {
    const Index h = number % height.output;
    const Index d = number / height.output % depth.output;
    const Index n = number / height.output / depth.output;
    const Index at = number * width.output * channels;
    WindowLine<T> line{width, channels, nullptr, lines.choices + at, lines.values + at, 0, true};
    const TapRange depth_taps = taps_inside(depth, d);
    const TapRange height_taps = taps_inside(height, h);
    for (Index i = depth_taps.first; i < depth_taps.last; ++i) {
      for (Index j = height_taps.first; j < height_taps.last; ++j, line.fresh = false) {
        const Index row =
            (n * depth.input + depth.source(d, i)) * height.input + height.source(h, j);
        line.image = lines.image + row * width.input * channels;
        line.first_tap = (i * height.kernel + j) * width.kernel;
        run_line<Action>(line, lines.first_channel, lines.last_channel);
      }
    }
    if (line.fresh) run_line<Action>(line, lines.first_channel, lines.last_channel);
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
void read_windows(PoolAction action, const Window& window, const T* input, Choice* choices,
                  T* values, int threads) {
  parallel_for(threads_for(window, threads), window.batch * lines_per_image(window),
               [&](Index begin, Index end, int) {
                 dispatch(PoolLines<T>{action, &window, const_cast<T*>(input), choices, values,
                                       begin, end, 0, window.channels});
               });
}

}  // namespace

template <class T>
void MaxPool<T>::choose(const Window& window, const T* input, Choice* choices, T* maxima,
                        int threads) {
  const auto action = window.ignores_nan ? PoolAction::choose_number : PoolAction::choose;
  read_windows(action, window, input, choices, maxima, threads);
}

template <class T>
void MaxPool<T>::pick(const Window& window, const T* input, const Choice* choices, T* output,
                      int threads) {
  read_windows(PoolAction::pick, window, input, const_cast<Choice*>(choices), output, threads);
}

/// Where windows overlap, threads share out images, and channels if those are too few. Otherwise
/// each line of windows has rows of its own, which stay in cache from their zeros to the epilogue.
template <class T>
void MaxPool<T>::place(const Window& window, const T* values, const Choice* choices, T* image,
                       int threads, const Epilogue& epilogue) {
  threads = threads_for(window, threads);
  const auto& [depth, height, width] = window.axes;
  const Index channels = window.channels;
  const Index lines = lines_per_image(window);
  const bool by_lines = depth.input == 1 && depth.output == 1 && !height.adaptive && lines > 0 &&
                        height.span(1) <= height.stride;
  constexpr Index cached_elements = 4096;
  const Index line_size = std::max<Index>(height.stride * width.input * channels, 1);
  const Index parts = by_lines ? std::min(ceil_div(lines * line_size, cached_elements), lines) : 1;
  const Index step =
      window.batch * parts >= threads ? channels : round_up(ceil_div(channels, threads), 16);
  const Index blocks = channels == 0 ? 0 : ceil_div(channels, step);
  const auto first_cell = [&](Index n, Index part) {
    if (part == 0 || part == parts) return (n + part / parts) * window.input_cells();
    const Index row = std::clamp<Index>(height.source(lines * part / parts, 0), 0, height.input);
    return (n * height.input + row) * width.input;
  };
  parallel_for(threads, window.batch * parts * blocks, [&](Index begin, Index end, int) {
    for (Index task = begin; task < end; ++task) {
      const Index n = task / blocks / parts;
      const Index part = task / blocks % parts;
      const Index first = task % blocks * step;
      const Index count = std::min(step, channels - first);
      const Index cell = first_cell(n, part);
      const Index cells = first_cell(n, part + 1) - cell;
      const T zero{};
      copy_matrix(image + cell * channels + first, {channels, 1}, &zero, {0, 0}, cells, count,
                  sizeof(T));
      dispatch(PoolLines<T>{PoolAction::place, &window, image, const_cast<Choice*>(choices),
                            const_cast<T*>(values), n * lines + lines * part / parts,
                            n * lines + lines * (part + 1) / parts, first, first + count});
      epilogue(cell, cells, first, count);
    }
  });
}

template struct MaxPool<float>;
template struct MaxPool<double>;

}  // namespace etch::detail::host
#endif
