// The device's window ops beside the reference, on seeded random geometries.
#include <etch/kernels/cuda/map_axis.hpp>
#include <etch/kernels/cuda/pool.hpp>
#include <etch/kernels/cuda/rearranged_convolution.hpp>
#include <etch/kernels/host/reference.hpp>

#include "device_arrays.hpp"
#include "kernels/windows.hpp"

using namespace test;

namespace {

/// [batch, rows, columns] with its last two axes swapped.
template <class Values>
Values turned(const Values& from, Index rows, Index columns) {
  Values to(from.size());
  for (Index i = 0; i < std::ssize(from); ++i) {
    to[(i / columns / rows * columns + i % columns) * rows + i / columns % rows] = from[i];
  }
  return to;
}

/// Half of them pad both ends alike, as cuDNN needs.
Window small_window(Dice& dice) {
  for (;;) {
    Window window = random_window(dice, 9);
    window.groups = dice.between(1, 3);
    window.channels = window.groups * dice.between(1, 4);
    window.filters = window.groups * dice.between(1, 4);
    const bool even = dice.one_in(2);
    for (WindowAxis& axis : window.axes) {
      const Index room = axis.input + 2 * axis.padding - axis.span(1);
      if (even && room >= 0) axis.output = room / axis.stride + 1;
    }
    if (window.batch * window.output_cells() * window.weights() < 100'000 &&
        window.batch * window.input_cells() * window.channels < 10'000) {
      return window;
    }
  }
}

/// The input, the weights and the output, all channels-last. Each is also what the other two give.
struct Faces {
  using Doubles = std::vector<double>;

  Window w;
  Doubles given[3];
  Doubles want[3];

  /// Its numbers are eighths, which every type holds exactly.
  explicit Faces(Dice& dice) : w(small_window(dice)) {
    for (int k = 0; k < 3; ++k) {
      want[k] = given[k] = dice.reals<double>(layout(k, false).count());
      for (double& value : given[k]) value = std::round(8 * value) / 8;
    }
    const Doubles weights = as_row_major(given[1], 1);
    reference::input_gradient(w, given[2].data(), weights.data(), want[0].data());
    reference::weight_gradient(w, given[0].data(), given[2].data(), want[1].data());
    reference::convolution(w, given[0].data(), weights.data(), want[2].data());
    want[1] = turned(want[1], w.channels / w.groups, w.taps());
  }

  [[nodiscard]] Layout layout(int k, bool last) const {
    const auto size = std::array{&WindowAxis::input, &WindowAxis::kernel, &WindowAxis::output}[k];
    const Layout sizes{
        5,
        0,
        {k == 1 ? w.filters : w.batch, std::array{w.channels, w.channels / w.groups, w.filters}[k],
         w.axes[0].*size, w.axes[1].*size, w.axes[2].*size}};
    return sizes.dense(last ? channels_last(5) : row_major);
  }

  [[nodiscard]] Doubles as_row_major(const Doubles& values, int k) const {
    const Layout sizes = layout(k, false);
    return turned(values, sizes.strides[1], sizes.sizes[1]);
  }
};

constexpr cuda::Face faces[] = {cuda::Face::input, cuda::Face::weights, cuda::Face::output};

/// The arrays lie in either order, and perhaps one element off their alignment.
template <class T>
void check_face(Dice& dice, const Faces& case_of, int result, bool with_cudnn) {
  Shared<T> arrays[3];
  std::array<cuda::TypedLayout, 3> layouts{};
  bool last[3] = {};
  const Index offset = dice.between(0, 1);
  for (int k = 0; k < 3; ++k) {
    last[k] = !dice.one_in(3);
    arrays[k] = shared<T>(last[k] ? case_of.given[k] : case_of.as_row_major(case_of.given[k], k));
    arrays[k].insert(arrays[k].begin(), offset, T{0});
    layouts[k] = {dtype_of<T>, case_of.layout(k, last[k])};
  }
  cuda::Context own = context();
  if (!with_cudnn) own.dnn = nullptr;
  const cuda::RearrangedConvolution convolution(own, {dtype_of<T>, !dice.one_in(3)}, faces[result],
                                                case_of.w, layouts);
  auto scratch = room(convolution.scratch_bytes());
  convolution.run(
      own, {bytes_of(arrays[0], offset), bytes_of(arrays[1], offset), bytes_of(arrays[2], offset)},
      scratch.data());
  wait();
  const auto& exact = case_of.want[result];
  const auto want = shared<T>(last[result] ? exact : case_of.as_row_major(exact, result));
  CHECK(largest_error(std::span(arrays[result]).subspan(offset), want) == 0);
}

}  // namespace

TEST_CASE("each face of a convolution matches the reference, in any type and order") {
  for_seeds(30, [](Dice& dice) {
    const Faces own(dice);
    for (int result = 0; result < 3; ++result) {
      CAPTURE(result);
      check_face<double>(dice, own, result, true);
      check_face<float>(dice, own, result, dice.one_in(2));
      check_face<etch::bfloat16>(dice, own, result, !dice.one_in(4));
    }
  });
}

TEST_CASE("unfolding is right in any blocks, and cuDNN serves where it can") {
  int with_cudnn = 0;
  for_seeds(30, [&](Dice& dice) {
    const Faces own(dice);
    for (int result = 0; result < 3; ++result) {
      CAPTURE(result);
      with_cudnn +=
          context().dnn != nullptr && cuda::plan_with_cudnn(context(), {DType::bf16, true},
                                                            faces[result], own.w, 1 << 28)
              ? 1
              : 0;
      const Index budget = cuda::Matmul::most_scratch_bytes() + dice.pick<Index>({4000, 20'000});
      const auto way = cuda::plan_with_unfold(DType::f64, faces[result], own.w, budget);
      Shared<double> arrays[3];
      for (int k = 0; k < 3; ++k) arrays[k] = shared<double>(own.as_row_major(own.given[k], k));
      auto scratch = room(way->scratch_bytes());
      way->run(context(), {arrays[0].data(), arrays[1].data(), arrays[2].data()}, scratch.data());
      wait();
      CHECK(largest_error(arrays[result], own.as_row_major(own.want[result], result)) == 0);
    }
  });
  CHECK((context().dnn == nullptr || with_cudnn > 10));
}

TEST_CASE("max pooling and its transposes match the reference, in either order") {
  for_seeds(120, [](Dice& dice) {
    Window w = small_window(dice);
    w.ignores_nan = dice.one_in(2);
    const bool in_blocks = dice.one_in(2);
    const bool adaptive = !in_blocks && dice.one_in(4);
    for (WindowAxis& axis : w.axes) {
      const auto stride = dice.pick<Index>({1, 2, 2, 3});
      if (in_blocks)
        axis = {axis.input, ceil_div(axis.input - dice.between(0, 1), stride),
                dice.between(1, stride), stride};
      if (adaptive)
        axis = {
            axis.input, axis.output, std::min(axis.input, ceil_div(axis.input, axis.output) + 1),
            1,          1,           0,
            true};
    }
    auto x = dice.reals<float>(w.batch * w.input_cells() * w.channels);
    for (float& value : x) value = dice.one_in(30) ? NAN : std::round(4 * value);
    const auto y = dice.reals<float>(w.batch * w.output_cells() * w.channels);
    std::vector<Choice> choices(y.size());
    auto maxima = y;
    auto picked = y;
    auto placed = x;
    reference::pool_choose(w, x.data(), choices.data(), maxima.data());
    reference::pool_pick(w, x.data(), choices.data(), picked.data());
    reference::pool_place(w, y.data(), choices.data(), placed.data());

    const cuda::PoolShape shape{w, dice.one_in(2)};
    const auto as_given = [&](const auto& values, Index cells) {
      return shape.channels_last ? values : turned(values, cells, w.channels);
    };
    auto image = shared<float>(as_given(x, w.input_cells()));
    const auto values = shared<float>(as_given(y, w.output_cells()));
    Shared<Choice> chosen(y.size(), 99);
    Shared<float> results[] = {values, values};
    cuda::MaxPool<float>::choose(context(), shape, image.data(), chosen.data(), results[0].data());
    cuda::MaxPool<float>::pick(context(), shape, image.data(), chosen.data(), results[1].data());
    cuda::MaxPool<float>::place(context(), shape, values.data(), chosen.data(), image.data());
    wait();
    CHECK(largest_error(chosen, as_given(choices, w.output_cells())) == 0);
    CHECK(largest_error(results[0], as_given(maxima, w.output_cells())) == 0);
    CHECK(largest_error(results[1], as_given(picked, w.output_cells())) == 0);
    CHECK(largest_error(image, as_given(placed, w.input_cells())) == 0);
  });
}

TEST_CASE("each map along an axis, and its transpose, matches the reference") {
  using Rule = AxisMap::Rule;
  for_seeds(90, [](Dice& dice) {
    AxisMap map{static_cast<Rule>(dice.between(0, 8)),
                {dice.pick<Index>({4, 9, 32, 700}), dice.between(1, 40)}};
    map.axis.adaptive = map.rule <= Rule::padded_average;
    if (map.rule >= Rule::reflect) {
      map.axis.padding = dice.between(0, 3);
      map.axis.output = map.axis.input + map.axis.padding + dice.between(0, 3);
    }
    const MappedLines lines{map, dice.one_in(2), dice.between(1, 6), dice.pick<Index>({1, 3, 8})};
    const Index cells[] = {map.axis.input, map.axis.output};
    const auto from = shared<float>(
        dice.reals<float>(lines.outer * cells[lines.transposed ? 1 : 0] * lines.inner));
    std::vector<float> want(lines.outer * cells[lines.transposed ? 0 : 1] * lines.inner);
    reference::map_axis(map, lines.transposed, lines.outer, lines.inner, from.data(), want.data());
    const auto table = shared<std::byte>(cuda::MapAxis<float>::table_of(lines));
    Shared<float> to(want.size(), 99);
    cuda::MapAxis<float>::run(context(), lines, table.data(), from.data(), to.data());
    wait();
    CHECK(largest_error(to, want) < 2e-6);
  });
}
