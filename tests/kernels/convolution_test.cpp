#include <etch/kernels/host/convolution.hpp>
#include <etch/kernels/host/reference.hpp>

#include "windows.hpp"

using namespace etch::detail;
using namespace test;
using host::Direction;

namespace {

template <class T>
std::vector<T> convolve(const Window& window, Direction direction, const std::vector<T>& from,
                        const std::vector<T>& weights, std::size_t count, int threads) {
  using Kernel = host::Convolution<T>;
  std::vector<T> packed(Kernel::packed_size(window, direction), NAN);
  std::vector<T> result(count, NAN);
  Kernel::pack(window, direction, weights.data(), packed.data(), threads);
  Scratch scratch(Kernel::scratch_bytes(window, direction, threads), threads);
  Kernel::run(window, direction, from.data(), packed.data(), result.data(), scratch);
  return result;
}

template <class T>
void check_all_three(const Window& window, Dice& dice) {
  const auto threads = static_cast<int>(dice.between(1, 3));
  const auto x = dice.reals<T>(window.batch * window.input_cells() * window.channels);
  const auto y = dice.reals<T>(window.batch * window.output_cells() * window.filters);
  const auto w = dice.reals<T>(window.weights());

  std::vector<T> want(y.size());
  reference::convolution(window, x.data(), w.data(), want.data());
  CHECK(largest_error(convolve(window, Direction::forward, x, w, y.size(), threads), want) <=
        sum_tolerance<T>(window.taps() * window.channels));

  want.resize(x.size());
  reference::input_gradient(window, y.data(), w.data(), want.data());
  CHECK(largest_error(convolve(window, Direction::backward, y, w, x.size(), threads), want) <=
        sum_tolerance<T>(window.taps() * window.filters));

  want.resize(w.size());
  reference::weight_gradient(window, x.data(), y.data(), want.data());
  std::vector<T> got(w.size(), NAN);
  Scratch scratch(host::WeightGradient<T>::scratch_bytes(window, threads), threads);
  host::WeightGradient<T>::run(window, x.data(), y.data(), got.data(), scratch);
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
