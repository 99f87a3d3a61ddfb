// An output depends on its own window only, whatever the data and the method.
#include <cfloat>
#include <etch/kernels/host/reference.hpp>
#include <etch/kernels/host/winograd_accuracy.hpp>
#include <numeric>

#include "convolve.hpp"
#include "windows.hpp"

using namespace etch::detail;
using namespace test;
using host::Direction;
using host::Method;
using Floats = std::vector<float>;

namespace {

constexpr double bound = 1e-4;

/// A channels-last batch of images.
struct Images {
  Index batch;
  Index height;
  Index width;
  Index channels;
  Floats values = Floats(batch * height * width * channels);

  /// Replaces each value by `f(value, y, x, channel)`.
  template <class F>
  void change(const F& f) {
    for (Index i = 0; i < std::ssize(values); ++i) {
      const Index cell = i / channels;
      values[i] =
          static_cast<float>(f(values[i], cell / width % height, cell % width, i % channels));
    }
  }
};

Images inputs_of(const Window& w) {
  return {w.batch, w.axes[0].input * w.axes[1].input, w.axes[2].input, w.channels};
}

Images outputs_of(const Window& w) {
  return {w.batch, w.axes[0].output * w.axes[1].output, w.axes[2].output, w.filters};
}

Window winograd_window(Dice& dice) {
  const bool wide = dice.one_in(40);
  Window window = window_with_scheme(dice, wide ? 4 : 9);
  window.batch = wide ? 1 : dice.between(1, 2);
  window.channels = wide ? 140 : dice.pick<Index>({16, 16, 16, 21, 70});
  window.filters = wide ? 130 : window.channels > 21 ? 16 : dice.pick<Index>({17, 16, 16, 66});
  return window;
}

/// Winograd's wherever that is possible, even if it is slower.
Method method_for(const Window& window) {
  const bool possible = host::winograd::scheme_for(window, Direction::forward) &&
                        std::min(window.channels, window.filters) >= 16;
  return possible ? Method::winograd : host::choose_method(window, false);
}

/// Plain or constant values, with one kind of trouble in a cell, a block or a lattice of cells.
Images troubled(Images images, Dice& dice) {
  const double level = dice.real(1, 2);
  const auto base = dice.below(4);
  images.change([&](float, Index y, Index x, Index) {
    return base == 0 ? level : base == 1 && (y + x) % 2 == 0 ? -level : dice.real();
  });
  const Index top = dice.between(0, images.height - 1);
  const Index left = dice.between(0, images.width - 1);
  const auto reach = dice.pick<Index>({1, 1, 5});
  const Index period = dice.one_in(4) ? 4 : 1000;
  const Index channel = dice.one_in(3) ? dice.between(0, images.channels - 1) : -1;
  const auto is_marked = [&](Index y, Index x, Index c) {
    return (y + 1000 - top) % period < reach && (x + 1000 - left) % period < reach &&
           (channel < 0 || c == channel);
  };
  const double fill = dice.one_in(3)
                          ? dice.pick<double>({std::nan(""), HUGE_VAL, -HUGE_VAL, 1e20, -9999, 0})
                          : std::pow(1000, dice.real(0, 1));
  const double slope = std::pow(30, dice.real());
  const auto kind = dice.below(6);
  images.change([&](float value, Index y, Index x, Index c) -> double {
    if (kind == 0) return is_marked(y, x, c) ? value : 0;
    if (kind == 1) return value * std::pow(slope, static_cast<double>((y + x) % 9));
    return is_marked(y, x, c) ? fill : value;
  });
  return images;
}

/// Random weights, or filters that repeat every few channels, with all their taps or only one.
Floats some_weights(const Window& window, Dice& dice) {
  Floats weights = dice.reals<float>(window.weights());
  const Index taps = window.taps();
  const Index channels = window.channels / window.groups;
  const auto period = dice.pick<Index>({1, 1, 3, 1000, 1000});
  const Index only =
      dice.one_in(2) ? dice.pick<Index>({0, taps - 1, dice.between(0, taps - 1)}) : -1;
  const bool positive = dice.one_in(2);
  for (Index i = 0; i < std::ssize(weights); ++i) {
    const Index filter = i / taps / channels;
    const Index channel = i / taps % channels;
    const float weight = weights[(filter % period * channels + channel % period) * taps + i % taps];
    weights[i] = only >= 0 && i % taps != only ? 0 : positive ? std::abs(weight) : weight;
  }
  return weights;
}

/// The error as a share of what is allowed. NaNs, infinities and sums of zeros must be exact.
double share_of(double allowed, float got, double want) {
  if (got == want || (std::isnan(got) && std::isnan(want))) return 0;
  const double share = std::abs(got - want) / allowed;
  return std::isnan(share) ? INFINITY : share;
}

/// The largest share of its bound that any output's error takes.
double worst_output(const Window& window, Direction direction, const Floats& from,
                    const Floats& weights, int threads) {
  const bool forward = direction == Direction::forward;
  const std::size_t count = (forward ? outputs_of(window) : inputs_of(window)).values.size();
  const Index made = forward ? window.filters : window.channels;
  std::vector<double> sums(count);
  std::vector<float> largest(count);
  reference::for_each_term(window, [&](Index i, Index w, Index o) {
    const float value = from[forward ? i : o];
    sums[forward ? o : i] += double{value} * weights[w];
    largest[forward ? o : i] = std::max(largest[forward ? o : i], std::abs(value));
  });
  std::vector<double> filter_sums(made);
  const Index channels = window.channels / window.groups;
  for (Index w = 0; w < window.weights(); ++w) {
    const Index filter = w / window.taps() / channels;
    const Index group = filter / (window.filters / window.groups);
    filter_sums[forward ? filter : group * channels + w / window.taps() % channels] +=
        std::abs(weights[w]);
  }
  const Floats got =
      convolve<float>({window, direction, method_for(window)}, from, weights, count, threads);
  double worst = 0;
  for (std::size_t k = 0; k < count; ++k)
    worst = std::max(worst, share_of(bound * largest[k] * filter_sums[k % made], got[k], sums[k]));
  return worst;
}

/// The same for the weight gradient. Padding counts as zeros, which an infinity turns into NaN.
double worst_weight(const Window& window, const Floats& x, const Floats& y, int threads) {
  std::vector<double> sums(window.weights());
  std::vector<double> absolute(window.weights());
  reference::for_each_term(window, [&](Index i, Index w, Index o) {
    sums[w] += double{x[i]} * y[o];
    absolute[w] += std::abs(double{x[i]} * y[o]);
  });
  const Index taps = window.taps();
  const Index rows = window.weights() / window.filters;
  for (Index o = 0; o < std::ssize(y); ++o) {
    for (Index row = 0; !std::isfinite(y[o]) && row < rows; ++row) {
      if (window.source(o / window.filters % window.output_cells(), row % taps) < 0)
        sums[o % window.filters * rows + row] = NAN;
    }
  }
  double largest = 0;
  for (const double sum : absolute) largest = std::isfinite(sum) ? std::max(largest, sum) : largest;
  const Floats got = weight_gradient<float>({window, method_for(window)}, x, y, threads);
  double worst = 0;
  for (std::size_t k = 0; k < got.size(); ++k)
    worst = std::max(worst, share_of(bound * largest, got[k], sums[k]));
  return worst;
}

void check_troubled(const Window& window, Dice& dice) {
  const auto threads = static_cast<int>(dice.between(1, 3));
  const Floats x = troubled(inputs_of(window), dice).values;
  const Floats y = troubled(outputs_of(window), dice).values;
  const Floats weights = some_weights(window, dice);
  CHECK(worst_output(window, Direction::forward, x, weights, threads) <= 1);
  CHECK(worst_output(window, Direction::backward, y, weights, threads) <= 1);
  CHECK(worst_weight(window, x, y, threads) <= 1);
}

Floats scaled(Floats values, float factor) {
  for (float& value : values) value *= factor;
  return values;
}

constexpr Window small{1, 16, 16, 1, {{}, {8, 8, 3, 1, 1, 1}, {7, 7, 3, 1, 1, 1}}};

}  // namespace

TEST_CASE("Winograd's convolutions keep NaNs, fill values and zeros to their windows") {
  for_each_seed(100, [](Dice& dice) { check_troubled(winograd_window(dice), dice); });
}

TEST_CASE("the other convolutions keep NaNs, fill values and zeros to their windows") {
  for_each_seed(40, [](Dice& dice) {
    Window window = random_window(dice, 5);
    window.batch = 2;
    window.groups = dice.pick<Index>({1, 1, 2, 9});
    window.channels = window.groups * dice.pick<Index>({1, 2, 4, window.groups > 1 ? 3 : 19});
    window.filters = dice.one_in(2) ? window.channels : window.groups * dice.between(1, 5);
    check_troubled(window, dice);
  });
}

TEST_CASE("a weight gradient ignores large values that meet only zeros") {
  for_each_seed(40, [](Dice& dice) {
    const Window window = winograd_window(dice);
    const double large = std::pow(1e6, dice.real(0, 1));
    const double level = dice.real(1, 2);
    const bool constant = dice.one_in(2);
    const Index edge = dice.between(1, std::max<Index>(window.axes[2].output - 1, 1));
    const Index first_read = window.axes[2].source(edge, 0);
    const bool in_input = dice.one_in(2);
    Images x = inputs_of(window);
    Images y = outputs_of(window);
    const auto plain = [&] { return constant ? level : dice.real(); };
    x.change([&](float, Index, Index column, Index) {
      if (in_input) return column < first_read ? large : plain();
      return column <= window.axes[2].source(edge - 1, window.axes[2].kernel - 1) ? 0 : plain();
    });
    y.change([&](float, Index, Index column, Index) {
      return column >= edge ? plain() : in_input ? 0 : large;
    });
    CHECK(worst_weight(window, x.values, y.values, 2) <= 1);
  });
}

TEST_CASE("convolutions stay accurate where the transforms would overflow or underflow") {
  for_each_seed(1, [](Dice& dice) {
    const Floats x = dice.reals<float>(std::ssize(inputs_of(small).values));
    const Floats w = dice.reals<float>(small.weights());
    for (const float extreme : {FLT_MAX, 1e37F, 1e25F, 1e-25F, 1e-38F, 1e-43F}) {
      CAPTURE(extreme);
      const float other = extreme > 1 ? 1e-3F : 1e20F;
      CHECK(worst_output(small, Direction::forward, scaled(x, extreme), scaled(w, other), 1) <= 1);
      CHECK(worst_output(small, Direction::backward, scaled(x, other), scaled(w, extreme), 1) <= 1);
      CHECK(worst_weight(small, scaled(x, extreme), scaled(x, other), 1) <= 1);
      CHECK(worst_weight(small, scaled(x, other), scaled(x, extreme), 1) <= 1);
    }
    for (const float factor : {1e-43F, 0.0F}) {  // in one filter only
      Floats uneven = w;
      for (float& weight : std::span(uneven).last(small.weights() / small.filters))
        weight *= factor;
      CHECK(worst_output(small, Direction::forward, scaled(x, 1e20F), uneven, 1) <= 1);
    }
  });
}

TEST_CASE("a weight that is not finite gives what plain sums give") {
  for_each_seed(6, [](Dice& dice) {
    Images x = inputs_of(small);
    x.change([&](float, Index y, Index, Index) { return y < 4 ? 0 : dice.real(); });
    Floats w = dice.reals<float>(small.weights());
    w[dice.below(w.size())] = dice.pick({NAN, INFINITY, -INFINITY});
    for (const Direction direction : {Direction::forward, Direction::backward}) {
      const auto by = [&](Method method) {
        return convolve<float>({small, direction, method}, x.values, w, x.values.size(), 1);
      };
      CHECK(largest_error(by(Method::winograd), by(Method::direct)) < 1e-5);
    }
  });
}

TEST_CASE("a weight gradient does not drift over a million equal terms") {
  const Index count = Index{1} << 20;
  const Window window{1, 2, 2, 2, {{}, {}, {count, count}}};
  const Floats x(2 * count, 0.1F);
  const Floats y(2 * count, 1.3F);
  const double want = double{x[0]} * y[0] * count;
  CHECK(weight_gradient<float>({window, Method::depthwise}, x, y, 1)[0] ==
        Approx(want).epsilon(bound / 4));
}

TEST_CASE("the transforms still serve ordinary data, and zeros need no sums") {
  for_each_seed(3, [](Dice& dice) {
    namespace winograd = host::winograd;
    Images x{1, 6, 6, 64};
    x.change([&](float, Index, Index, Index) { return std::max(0.0, dice.real()); });
    Floats w = dice.reals<float>(9 * x.channels * 16);
    winograd::FilterSize sizes[16];
    const float* taps[9];
    for (Index k = 0; k < 9; ++k) taps[k] = &w[k * x.channels * 16];
    winograd::measure_filters({taps, 9, x.channels, 16, 0, 16}, sizes);
    const winograd::Judge judge(0);
    const winograd::Limits limits = winograd::limits_for(sizes, 16, x.channels);
    const float* cells[36];
    for (Index k = 0; k < 36; ++k) cells[k] = &x.values[k * x.channels];
    CHECK(judge(cells, x.channels, 0xffff, limits).trusted == 0xffff);

    x.change([](float value, Index y, Index, Index) { return y < 3 ? 0 : value; });
    const winograd::Verdict verdict = judge(cells, x.channels, 0xffff, limits);
    CHECK(verdict.zero == 0x000f);
    CHECK(verdict.trusted == 0xfff0);
  });
}

TEST_CASE("each scheme serves ordinary data, where plain sums would give the same bits") {
  for_each_seed(1, [](Dice& dice) {
    for (const auto& [kernel, stride] : {std::pair{3, 1}, {5, 1}, {3, 2}, {4, 2}}) {
      CAPTURE(kernel, stride);
      const WindowAxis axis{16, 16 / stride, kernel, stride, 1, (kernel - 1) / 2};
      const Window window{1, 32, 32, 1, {{}, axis, axis}};
      const Floats x = dice.reals<float>(std::ssize(inputs_of(window).values));
      const Floats y = dice.reals<float>(std::ssize(outputs_of(window).values));
      const Floats w = dice.reals<float>(window.weights());
      const auto all_three = [&](Method method) {
        return std::array{convolve<float>({window, Direction::forward, method}, x, w, y.size(), 1),
                          convolve<float>({window, Direction::backward, method}, y, w, x.size(), 1),
                          weight_gradient<float>({window, method}, x, y, 1)};
      };
      const auto transformed = all_three(Method::winograd);
      const auto plain = all_three(Method::direct);
      for (std::size_t k = 0; k < plain.size(); ++k) {
        const int same =
            std::inner_product(plain[k].begin(), plain[k].end(), transformed[k].begin(), 0,
                               std::plus{}, std::equal_to{});
        CHECK(same < std::ssize(plain[k]) / 2);  // a quarter of the cells may have one tap
      }
    }
  });
}
