// Device kernels beside the reference or the host's, on seeded random geometries.
#include <etch/kernels/cuda/axis.hpp>
#include <etch/kernels/cuda/convolution.hpp>
#include <etch/kernels/cuda/loop.hpp>
#include <etch/kernels/cuda/matmul.hpp>
#include <etch/kernels/cuda/window.hpp>
#include <etch/kernels/host/axis.hpp>
#include <etch/kernels/host/reference.hpp>

#include "kernels/windows.hpp"

using namespace etch::detail;
using namespace test;

namespace {

using Doubles = std::vector<double>;

/// An allocation of exactly these elements.
template <class T>
class OnDevice {
 public:
  explicit OnDevice(const std::vector<T>& values) : count_(values.size()) {
    cuda::check(cudaMalloc(&data_, std::max<std::size_t>(bytes(), 1)), "cudaMalloc");
    cuda::check(cudaMemcpy(data_, values.data(), bytes(), cudaMemcpyHostToDevice), "cudaMemcpy");
  }
  explicit OnDevice(Index count) : OnDevice(std::vector<T>(count, T{99})) {}
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() { cudaFree(data_); }

  [[nodiscard]] T* data() const { return static_cast<T*>(data_); }
  [[nodiscard]] std::byte* raw() const { return static_cast<std::byte*>(data_); }

  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(count_);
    cuda::check(cudaMemcpy(values.data(), data_, bytes(), cudaMemcpyDeviceToHost), "cudaMemcpy");
    return values;
  }

 private:
  [[nodiscard]] std::size_t bytes() const { return count_ * sizeof(T); }

  void* data_ = nullptr;
  std::size_t count_;
};

using Room = OnDevice<std::byte>;

const cuda::Context& context() {
  static const cuda::Context shared{.blas = cuda::create_blas(), .dnn = cuda::create_dnn()};
  return shared;
}

template <class F>
void for_seeds(int seeds, const F& f) {
  for (int seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    f(dice);
  }
}

/// [batch, rows, columns] with its last two axes swapped.
Doubles turned(const Doubles& from, Index rows, Index columns) {
  Doubles to(from.size());
  for (Index i = 0; i < std::ssize(from); ++i) {
    to[(i / columns / rows * columns + i % columns) * rows + i / columns % rows] = from[i];
  }
  return to;
}

Window small_window(Dice& dice) {
  for (;;) {
    Window window = random_window(dice, 9);
    window.groups = dice.between(1, 3);
    window.channels = window.groups * dice.between(1, 3);
    window.filters = window.groups * dice.between(1, 4);
    if (window.batch * window.output_cells() * window.weights() < 100'000 &&
        window.batch * window.input_cells() * window.channels < 10'000) {
      return window;
    }
  }
}

AxisShape random_lines(Dice& dice) {
  const auto side = [&] { return dice.pick<Index>({1, 1, 3, 10, 37}); };
  const AxisShape shape{side(), 1, side()};
  const Index longest = 30'000 / (shape.outer * shape.inner);
  return {shape.outer, std::min(longest, dice.pick<Index>({1, 3, 7, 40, 300, 2500, 30'000})),
          shape.inner};
}

}  // namespace

TEST_CASE("each face of a convolution matches the reference, in both ways and in any blocks") {
  int with_cudnn = 0;
  for_seeds(40, [&](Dice& dice) {
    Window w = small_window(dice);
    const bool even = dice.one_in(2);
    for (WindowAxis& axis : w.axes) {
      const Index room = axis.input + 2 * axis.padding - axis.span(1);
      if (even && room >= 0) axis.output = room / axis.stride + 1;
    }
    const Index counts[] = {w.batch * w.output_cells() * w.filters,
                            w.batch * w.input_cells() * w.channels, w.weights()};
    const Doubles y = dice.reals<double>(counts[0]);
    const Doubles x = dice.reals<double>(counts[1]);
    const Doubles k = dice.reals<double>(counts[2]);
    Doubles want[] = {y, x, k};
    const Doubles last_x = turned(x, w.channels, w.input_cells());
    const Doubles last_y = turned(y, w.filters, w.output_cells());
    reference::convolution(w, last_x.data(), k.data(), want[0].data());
    reference::input_gradient(w, last_y.data(), k.data(), want[1].data());
    reference::weight_gradient(w, last_x.data(), last_y.data(), want[2].data());
    want[0] = turned(want[0], w.output_cells(), w.filters);
    want[1] = turned(want[1], w.input_cells(), w.channels);

    for (const int number : {0, 1, 2}) {
      CAPTURE(number);
      const auto face = static_cast<cuda::Face>(number);
      const Index budget = cuda::matmul_scratch_bytes() + dice.pick<Index>({4000, 20'000, 1 << 20});
      for (const auto& way : {cuda::plan_with_unfold(DType::f64, face, w, budget),
                              cuda::plan_with_cudnn(context(), DType::f64, face, w, 1 << 20)}) {
        if (!way) continue;
        with_cudnn += way->scratch_bytes() <= 1 << 20 ? 1 : 0;
        const OnDevice<double> arrays[] = {OnDevice(y), OnDevice(x), OnDevice(k)};
        const Room scratch(way->scratch_bytes());
        way->run(context(), {arrays[1].data(), arrays[2].data(), arrays[0].data()}, scratch.raw());
        CHECK(largest_error(arrays[number].read(), want[number]) < 1e-11);
      }
    }
  });
  CHECK((context().dnn == nullptr || with_cudnn > 10));
}

TEST_CASE("max pooling and its transpose match the reference") {
  for_seeds(40, [](Dice& dice) {
    Window w = small_window(dice);
    w.batch *= std::exchange(w.channels, 1);  // then both layouts are one
    w.ignores_nan = dice.one_in(2);
    Doubles x = dice.reals<double>(w.batch * w.input_cells());
    for (double& value : x) value = dice.one_in(30) ? NAN : std::round(4 * value);
    const Doubles y = dice.reals<double>(w.batch * w.output_cells());
    std::vector<Choice> choices(y.size());
    Doubles maxima = y;
    Doubles placed = x;
    reference::pool_choose(w, x.data(), choices.data(), maxima.data());
    reference::pool_place(w, y.data(), choices.data(), placed.data());

    const OnDevice image(x);
    const OnDevice values(y);
    const OnDevice chosen(std::vector<Choice>(y.size(), 99));
    const OnDevice largest(y);
    cuda::Windows<double>::choose(context(), w, image.data(), chosen.data(), largest.data());
    CHECK(largest_error(chosen.read(), choices) == 0);
    CHECK(largest_error(largest.read(), maxima) == 0);
    cuda::Windows<double>::place(context(), w, values.data(), chosen.data(), image.data());
    CHECK(largest_error(image.read(), placed) == 0);
  });
}

TEST_CASE("sums, argmax and running totals are right along any axis", "[reduces]") {
  for_seeds(40, [](Dice& dice) {
    const AxisShape s = random_lines(dice);
    CAPTURE(s.outer, s.size, s.inner);
    const Index lines = s.outer * s.inner;
    Doubles x = dice.reals<double>(lines * s.size);
    for (double& value : x) value = std::round(300 * value);
    const OnDevice input(x);

    Doubles sums(lines);
    for (Index i = 0; i < std::ssize(x); ++i)
      sums[i / s.inner / s.size * s.inner + i % s.inner] += x[i];
    using Role = LoopOperand::Role;
    const LoopShape shape{{3, {s.outer, s.size, s.inner}, 2},
                          2,
                          {{Role::input, DType::f64, Reducer::none, {s.size * s.inner, s.inner, 1}},
                           {Role::output, DType::f64, Reducer::sum, {s.inner, 0, 1}}}};
    const OnDevice<double> totals(lines);
    const Room room(std::max(cuda::argmax_scratch_bytes(s), cuda::cumsum_scratch_bytes));
    std::byte* const data[] = {input.raw(), totals.raw()};
    cuda::run_loop(nullptr, {cuda::plan_loop(shape), data, room.raw(), nullptr, nullptr});
    CHECK(totals.read() == sums);

    const bool reverse = dice.one_in(2);
    Doubles running = x;
    host::cumsum(DType::f64, s, reverse, x.data(), running.data(), 1);
    const OnDevice output(x);
    cuda::cumsum(context(), DType::f64, s, reverse, input.data(), output.data(), room.raw());
    CHECK(largest_error(output.read(), running) == 0);

    for (double& value : x) value = dice.one_in(2000) ? NAN : value;
    std::vector<Index> places(lines);
    host::argmax(DType::f64, s, x.data(), places.data(), 1);
    const OnDevice odd(x);
    const OnDevice<Index> found(lines);
    cuda::argmax(context(), DType::f64, s, odd.raw(), found.raw(), room.raw());
    CHECK(found.read() == places);
  });
}

TEST_CASE("scattered values are added in the order of their picks") {
  for_seeds(16, [](Dice& dice) {
    const Lookup shape{{dice.between(1, 3), dice.between(1, 40), dice.between(1, 3)},
                       dice.pick<Index>({0, 5, 33, 2000})};
    const AxisShape& s = shape.table;
    const Doubles values = dice.reals<double>(s.outer * shape.picks * s.inner);
    std::vector<Index> indices(values.size());
    for (Index& index : indices) index = dice.between(0, s.size - 1);
    Doubles want(s.outer * s.size * s.inner);
    host::scatter<true>(DType::f64, s, shape.picks, values.data(), indices.data(), want.data(), 1);
    const OnDevice<double> table(std::ssize(want));
    cuda::scatter(context(), DType::f64, shape, true, OnDevice(values).data(),
                  OnDevice(indices).data(), table.data(),
                  Room(cuda::scatter_scratch_bytes(shape)).raw());
    CHECK(table.read() == want);
  });
}

TEST_CASE("offsets beyond 2^31 elements are right") {
  constexpr Index far = (Index{1} << 31) + 5;
  void* memory = nullptr;
  cuda::check(cudaMalloc(&memory, far + 3), "cudaMalloc");
  const std::unique_ptr<void, cudaError_t (*)(void*)> owner(memory, cudaFree);
  const OnDevice<std::uint8_t> near(std::vector<std::uint8_t>{1, 2, 3, 40, 50, 60});
  const auto loop = [](Reducer reducer, std::byte* from, Index from_stride, std::byte* to,
                       Index to_stride) {
    const LoopShape shape{{2, {2, 3}, reducer == Reducer::none ? 0U : 1U},
                          2,
                          {{LoopOperand::Role::input, DType::u8, Reducer::none, {from_stride, 1}},
                           {LoopOperand::Role::output, DType::u8, reducer, {to_stride, 1}}}};
    std::byte* const data[] = {from, to};
    cuda::run_loop(nullptr, {cuda::plan_loop(shape), data, nullptr, nullptr, nullptr});
  };
  loop(Reducer::none, near.raw(), 3, static_cast<std::byte*>(memory), far);
  loop(Reducer::sum, static_cast<std::byte*>(memory), far, near.raw(), 0);
  cuda::gather(context(), DType::u8, {{1, far + 3, 1}, 1}, memory,
               OnDevice(std::vector{far + 2}).data(), near.data() + 3);
  CHECK(near.read() == std::vector<std::uint8_t>{41, 52, 63, 60, 50, 60});
}
