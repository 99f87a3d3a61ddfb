#include <etch/kernels/host/rows.hpp>
#include <etch/kernels/host/weighted_rows.hpp>

#include "support/dice.hpp"

using namespace etch::detail;
using namespace test;

TEMPLATE_TEST_CASE("weighted rows and their transposes match plain loops", "", float, double) {
  using T = TestType;
  for_each_seed(80, [](Dice& dice) {
    const TappedRows shape{dice.between(0, 3), dice.pick<Index>({1, 4, 16}),
                           dice.pick<Index>({0, 1, 7, 300}), dice.between(2, 40),
                           dice.pick<Index>({0, 1, 3, 4, 7, 13, 16, 33, 70})};
    const Index taps = shape.taps;
    const Index width = shape.width;
    const Index points = shape.images * shape.points;
    const Index rows = shape.rows;
    const auto threads = static_cast<int>(dice.between(1, 3));
    auto table = dice.reals<T>(rows * width);
    std::fill_n(table.begin(), width, T{INFINITY});  // no index names it
    const auto weights = dice.reals<T>(taps * points);
    const auto values = dice.reals<T>(points * width);
    std::vector<Index> indices(taps * points);
    for (Index& index : indices) index = dice.one_in(4) ? -1 : dice.between(1, rows - 1);

    std::vector<double> sums(values.size());
    std::vector<double> products(weights.size());
    std::vector<double> spread(table.size());
    for (Index at = 0; at < taps * points; ++at) {
      const Index point = at / (taps * shape.points) * shape.points + at % shape.points;
      for (Index c = 0; indices[at] >= 0 && c < width; ++c) {
        const double element = table[indices[at] * width + c];
        sums[point * width + c] += element * weights[at];
        spread[indices[at] * width + c] += double{weights[at]} * values[point * width + c];
        products[at] += element * values[point * width + c];
      }
    }
    const host::WeightedRows<T> kernel{shape, table.data(), indices.data()};
    std::vector<T> got(sums.size(), NAN);
    kernel.weigh(weights.data(), got.data(), threads);
    CHECK(largest_error(got, sums) <= sum_tolerance<T>(taps));
    got.assign(products.size(), NAN);
    kernel.dot(values.data(), got.data(), threads);
    CHECK(largest_error(got, products) <= sum_tolerance<T>(width));
    got.assign(spread.size(), NAN);
    host::add_rows<T>(shape, values.data(), indices.data(), weights.data(), got.data(), threads);
    CHECK(largest_error(got, spread) <= sum_tolerance<T>(taps * points));
  });
}
