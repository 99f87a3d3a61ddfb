#include <etch/kernels/host/pool.hpp>
#include <etch/kernels/host/reference.hpp>

#include "windows.hpp"

using namespace etch::detail;
using namespace test;

TEMPLATE_TEST_CASE("pooling matches its reference, with ties, infinities and NaNs", "", float,
                   double) {
  using T = TestType;
  using Pool = host::MaxPool<T>;
  for_each_seed(150, [](Dice& dice) {
    Window window = random_window(dice, 30);
    window.filters = window.channels = dice.pick<Index>({1, 3, 16, 37, 80});
    window.ignores_nan = dice.one_in(3);
    if (dice.one_in(4)) {
      for (WindowAxis& axis : window.axes) {
        axis = {.input = axis.input, .output = dice.between(1, axis.input + 2), .adaptive = true};
        axis.kernel = std::min(axis.input, ceil_div(axis.input, axis.output) + 1);
      }
    }
    const auto threads = static_cast<int>(dice.between(1, 3));
    const Index outputs = window.batch * window.output_cells() * window.channels;
    auto x = dice.reals<T>(window.batch * window.input_cells() * window.channels);
    for (T& value : x)
      value = dice.one_in(8) ? dice.pick<T>({-INFINITY, -INFINITY, NAN}) : std::round(3 * value);

    std::vector<Choice> choices(outputs, 99), want_choices(outputs);
    std::vector<T> values(outputs, 99), want(outputs);
    Pool::choose(window, x.data(), choices.data(), values.data(), threads);
    reference::pool_choose(window, x.data(), want_choices.data(), want.data());
    REQUIRE(largest_error(choices, want_choices) == 0);
    CHECK(largest_error(values, want) == 0);

    auto image = dice.reals<T>(static_cast<Index>(x.size()));
    Pool::pick(window, image.data(), choices.data(), values.data(), threads);
    reference::pool_pick(window, image.data(), choices.data(), want.data());
    CHECK(largest_error(values, want) == 0);

    Pool::place(window, values.data(), choices.data(), image.data(), threads);
    reference::pool_place(window, values.data(), choices.data(), x.data());
    CHECK(largest_error(image, x) <= sum_tolerance<T>(window.taps()));
  });
}
