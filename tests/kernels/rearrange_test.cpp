#include <etch/kernels/host/map_axis.hpp>
#include <etch/kernels/host/reference.hpp>
#include <etch/kernels/host/rows.hpp>
#include <etch/kernels/host/unfold.hpp>
#include <span>

#include "windows.hpp"

using namespace etch::detail;
using namespace test;

namespace {

AxisMap random_map(Dice& dice) {
  using Rule = AxisMap::Rule;
  AxisMap map{static_cast<Rule>(dice.between(0, static_cast<Index>(Rule::circular)))};
  WindowAxis& axis = map.axis;
  axis.input = dice.between(1, 40);
  axis.output = dice.between(1, 90);
  if (map.rule >= Rule::reflect) {
    axis.padding = dice.between(0, axis.input - 1);
    axis.output = axis.input + axis.padding + dice.between(0, axis.input - 1);
  } else if (map.rule == Rule::average && dice.one_in(2)) {
    axis.adaptive = true;
  } else if (map.rule <= Rule::padded_average) {
    axis.kernel = dice.between(1, axis.input);
    axis.stride = dice.between(1, 4);
    axis.padding = dice.between(0, axis.kernel / 2);
    axis.output = (axis.input + 2 * axis.padding - axis.kernel) / axis.stride + 1;
  }
  return map;
}

}  // namespace

TEMPLATE_TEST_CASE("axis maps and their transposes match their reference", "", float, double) {
  using T = TestType;
  for_each_seed(300, [](Dice& dice) {
    const AxisMap map = random_map(dice);
    const bool transposed = dice.one_in(2);
    const auto outer = dice.pick<Index>({0, 1, 3, 40});
    const auto inner = dice.pick<Index>({1, 1, 2, 16, 37, 700});
    const auto from =
        dice.reals<T>(outer * (transposed ? map.axis.output : map.axis.input) * inner);
    std::vector<T> got(outer * (transposed ? map.axis.input : map.axis.output) * inner, 99);
    std::vector<T> want = got;
    host::map_axis(map, transposed, outer, inner, from.data(), got.data(),
                   static_cast<int>(dice.between(1, 3)));
    reference::map_axis(map, transposed, outer, inner, from.data(), want.data());
    CHECK(largest_error(got, want) <= sum_tolerance<T>(map.axis.input + map.axis.output));
  });
}

TEMPLATE_TEST_CASE("unfold and fold match their reference", "", float, double) {
  using T = TestType;
  for_each_seed(60, [](Dice& dice) {
    Window window = random_window(dice, 20);
    window.channels = dice.between(1, 7);
    const auto threads = static_cast<int>(dice.between(1, 3));
    auto image = dice.reals<T>(window.batch * window.channels * window.input_cells());
    std::vector<T> columns(window.batch * window.channels * window.taps() * window.output_cells(),
                           99);
    std::vector<T> want = columns;
    host::Columns<T>::unfold(window, image.data(), columns.data(), threads);
    reference::unfold(window, image.data(), want.data());
    CHECK(largest_error(columns, want) == 0);

    columns = dice.reals<T>(std::ssize(columns));
    want = image;
    host::Columns<T>::fold(window, columns.data(), image.data(), threads);
    reference::fold(window, columns.data(), want.data());
    CHECK(largest_error(image, want) <= sum_tolerance<T>(window.taps()));
  });
}

TEMPLATE_TEST_CASE("rows are taken and added by their indices", "", float, double) {
  using T = TestType;
  for_each_seed(40, [](Dice& dice) {
    const host::RowLookup shape{dice.between(1, 50), dice.pick<Index>({1, 5, 64, 300}),
                                dice.between(0, 400)};
    const auto threads = static_cast<int>(dice.between(1, 3));
    std::vector<std::int64_t> indices(shape.picks);
    for (std::int64_t& index : indices) index = dice.between(0, shape.rows - 1);
    auto table = dice.reals<T>(shape.rows * shape.width);
    std::vector<T> rows(shape.picks * shape.width, 99);
    std::vector<T> want_rows = rows;
    std::vector<T> want_table(table.size());
    for (Index i = 0; i < std::ssize(rows); ++i) {
      const Index cell = indices[i / shape.width] * shape.width + i % shape.width;
      want_table[cell] += want_rows[i] = table[cell];
    }
    host::take_rows({shape.rows, shape.width * Index{sizeof(T)}, shape.picks},
                    std::as_bytes(std::span(table)).data(), indices.data(),
                    std::as_writable_bytes(std::span(rows)).data(), threads);
    CHECK(largest_error(rows, want_rows) == 0);
    host::add_rows<T>({1, 1, shape.picks, shape.rows, shape.width}, rows.data(), indices.data(),
                      nullptr, table.data(), threads);
    CHECK(largest_error(table, want_table) == 0);
  });
}
