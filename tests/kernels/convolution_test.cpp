#include <etch/kernels/host/reference.hpp>

#include "convolve.hpp"
#include "windows.hpp"

using namespace etch::detail;
using namespace test;
using host::Direction;
using host::Method;

namespace {

template <class T>
void check_all_three(const Window& window, Dice& dice, Method method = Method::direct) {
  const int threads = dice.pick({1, 1, 2, 2, 3, 16});
  const auto x = dice.reals<T>(window.batch * window.input_cells() * window.channels);
  const auto y = dice.reals<T>(window.batch * window.output_cells() * window.filters);
  const auto w = dice.reals<T>(window.weights());

  std::vector<T> want(y.size());
  reference::convolution(window, x.data(), w.data(), want.data());
  CHECK(largest_error(convolve<T>({window, Direction::forward, method}, x, w, y.size(), threads),
                      want) <= sum_tolerance<T>(window.taps() * window.channels));

  if (method != Method::winograd) {
    const Index cells = window.input_cells();
    std::vector<T> planes(x.size());
    for (Index i = 0; i < std::ssize(x); ++i) {
      const Index cell = i / window.channels;
      planes[(cell / cells * window.channels + i % window.channels) * cells + cell % cells] = x[i];
    }
    CHECK(largest_error(
              convolve<T>({window, Direction::forward, method, true}, planes, w, y.size(), threads),
              want) <= sum_tolerance<T>(window.taps() * window.channels));
  }

  want.resize(x.size());
  reference::input_gradient(window, y.data(), w.data(), want.data());
  CHECK(largest_error(convolve<T>({window, Direction::backward, method}, y, w, x.size(), threads),
                      want) <= sum_tolerance<T>(window.taps() * window.filters));

  want.resize(w.size());
  reference::weight_gradient(window, x.data(), y.data(), want.data());
  const auto got = weight_gradient<T>({window, method}, x, y, threads);
  CHECK(largest_error(got, want) <= sum_tolerance<T>(window.batch * window.output_cells()));
}

}  // namespace

TEMPLATE_TEST_CASE("the three convolutions match their references", "", float, double) {
  for_each_seed(120, [](Dice& dice) {
    Window window = random_window(dice, 14);
    window.groups = dice.pick<Index>({1, 1, 1, 2, 5});
    window.channels = window.groups * dice.pick<Index>({1, 2, 3, 8, 17});
    window.filters = window.groups * dice.pick<Index>({1, 3, 7, 16, 33});
    check_all_three<TestType>(window, dice);
  });
}

TEST_CASE("convolutions with more channels than one block match their references") {
  for_each_seed(10, [](Dice& dice) {
    Window window = random_window(dice, 2);
    window.axes[0] = {};
    window.batch = dice.between(1, 2);
    window.channels = dice.pick<Index>({5, 64, 131, 270});
    window.filters = dice.pick<Index>({48, 64, 129, 300});
    check_all_three<float>(window, dice);
  });
}

TEST_CASE("a convolution whose input outgrows one box matches its reference") {
  for_each_seed(1, [](Dice& dice) {
    check_all_three<float>({1, 40, 3, 1, {{}, {}, {9000, 9000, 3, 1, 700, 1400}}}, dice);
    check_all_three<float>({2, 60, 2, 1, {{}, {30, 15, 3, 2, 9, 9}, {170, 170, 3, 1, 1, 1}}}, dice);
  });
}

TEMPLATE_TEST_CASE("depthwise convolutions match their references", "", float, double) {
  for_each_seed(40, [](Dice& dice) {
    Window window = random_window(dice, 14);
    window.groups = dice.pick<Index>({2, 7, 16, 45, 150});
    window.channels = window.filters = window.groups * dice.pick<Index>({1, 1, 2, 4});
    REQUIRE(host::choose_method(window, true) == Method::depthwise);
    check_all_three<TestType>(window, dice, Method::depthwise);
  });
}

TEST_CASE("so do the depthwise ones that slide along lines") {
  for_each_seed(60, [](Dice& dice) {
    Window window = random_window(dice, 20);
    WindowAxis& last = window.axes[2];
    last.stride = dice.pick<Index>({1, 1, 2});
    last.kernel = last.stride == 1 ? dice.pick<Index>({1, 2, 3, 5, 7}) : dice.pick<Index>({3, 5});
    last.dilation = 1;
    last.input = std::max<Index>(1, last.span(last.output) - last.padding - dice.between(-1, 4));
    window.groups = window.channels = window.filters = dice.pick<Index>({16, 20, 44, 200});
    check_all_three<float>(window, dice, Method::depthwise);
  });
}

TEST_CASE("Winograd's convolutions match their references") {
  for_each_seed(48, [](Dice& dice) {
    const bool wide = dice.one_in(6);
    Window window = window_with_scheme(dice, wide ? 6 : 24);
    window.batch = dice.between(0, 3);
    window.channels = wide ? dice.between(130, 200) : dice.pick<Index>({16, 17, 21, 64, 66});
    window.filters = wide ? dice.between(129, 200) : dice.pick<Index>({16, 19, 32, 47, 70});
    check_all_three<float>(window, dice, Method::winograd);
  });
  for_each_seed(8, [](Dice& dice) {  // up to four tiles, whose weights are transformed in registers
    const auto axis = [&] {
      const auto side = dice.pick<Index>({4, 7});
      return WindowAxis{side, side, 3, 1, 1, 1};
    };
    const Window window{1, dice.between(130, 200), dice.between(129, 200), 1, {{}, axis(), axis()}};
    check_all_three<float>(window, dice, Method::winograd);
  });
  for_each_seed(1, [](Dice& dice) {  // a band of more tiles than one block
    check_all_three<float>({1, 16, 16, 1, {{}, {4, 4, 3, 1, 1, 1}, {500, 500, 3, 1, 1, 1}}}, dice,
                           Method::winograd);
  });
}

TEST_CASE("Winograd's method is chosen for wide layers of each scheme, and not for thin ones") {
  const auto method = [](Index channels, Index kernel, Index stride) {
    const WindowAxis axis{32, 32 / stride, kernel, stride, 1, (kernel - 1) / 2};
    return host::choose_method({1, channels, channels, 1, {{}, axis, axis}}, true);
  };
  for (const auto& [kernel, stride] : {std::pair{3, 1}, {5, 1}, {3, 2}, {4, 2}}) {
    CHECK(method(128, kernel, stride) == Method::winograd);
    CHECK(method(8, kernel, stride) == Method::direct);
  }
  CHECK(method(128, 7, 1) == Method::direct);
}

TEST_CASE("a pointwise convolution matches its references, whichever side is the wider") {
  for_each_seed(16, [](Dice& dice) {
    const Index side = dice.between(1, 25);
    const auto groups = dice.pick<Index>({1, 1, 3});
    const auto width = [&] { return groups * dice.pick<Index>({3, 16, 24, 128, 290}); };
    check_all_three<float>(
        {dice.between(1, 3), width(), width(), groups, {{}, {}, {side * 9, side * 9}}}, dice);
  });
}

TEST_CASE("a signal's convolution has the same bits however the signal is cut") {
  for_each_seed(150, [](Dice& dice) {
    const auto groups = dice.pick<Index>({1, 1, 1, 2, 16});
    const Index channels = groups * dice.pick<Index>({1, 2, 3, 16, 17, 40});
    const Index filters = groups * dice.pick<Index>({1, 2, 8, 16, 18, 70});
    const Index taps = dice.between(1, 5);
    const auto dilation = dice.pick<Index>({1, 2, 27});
    const Index reach = (taps - 1) * dilation;
    const Index total = 150;
    const auto x = dice.reals<float>((total + reach) * channels);
    const auto w = dice.reals<float>(filters * channels / groups * taps);
    const auto block = [&](Index first, Index count) {
      const WindowAxis axis{
          .input = count + reach, .output = count, .kernel = taps, .dilation = dilation};
      const Window window{1, channels, filters, groups, {{}, {}, axis}};
      return convolve<float>({window, Direction::forward, host::choose_method(window, true)},
                             {x.begin() + first * channels, x.end()}, w, count * filters,
                             static_cast<int>(dice.between(1, 2)));
    };
    std::vector<float> joined;
    for (Index first = 0, count = 0; first < total; first += count) {
      count = std::min(total - first, dice.pick<Index>({1, 2, 3, 13, 60}));
      std::ranges::copy(block(first, count), std::back_inserter(joined));
    }
    CHECK(largest_error(joined, block(0, total)) == 0);
  });
}
