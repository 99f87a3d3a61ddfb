#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

using Block = Tensor<float, length>;

constexpr auto reverse = [](const Block& in, Block& out) { out = flip<0>(in) * 2; };

}  // namespace

TEST_CASE("a view is read and written in the caller's memory, and no further") {
  auto step = jit(reverse);
  const std::array<float, 3> in{1, 2, 3};
  Floats out(5, 9);
  step(view<Block>(in), view<Block>(std::span(out).subspan(1), {length = 3}));
  CHECK(out == Floats{9, 6, 4, 2, 9});
}

TEST_CASE("a view may be both input and output, or overlap another") {
  auto step = jit(reverse);
  Floats memory{1, 2, 3, 4};
  const auto block = view<Block>(memory);
  step(block, block);
  CHECK(memory == Floats{8, 6, 4, 2});
  step(view<Block>({memory.data(), 3}), view<Block>({memory.data() + 1, 3}));
  CHECK(memory == Floats{8, 8, 12, 16});

  Block tensor{1, 2, 3};
  step(view<Block>(tensor.values()), tensor);
  CHECK(elements(tensor) == Floats{6, 4, 2});

  auto both = jit([](Block& a, Block& b) { a += 1, b += 2; });
  CHECK_ERROR(both(view<Block>(memory), view<Block>(memory)), "share memory");
}

TEST_CASE("results, frozen arguments and tensors made from a view are copies") {
  Floats memory{1, 2};
  const Block result = jit([](const auto& x) { return x; })(view<Block>(memory));
  auto frozen = jit([](const Block& x) { return x + 1; }).freeze(view<Block>(memory));
  const Block copy = view<Block>(memory);
  memory = {7, 7};
  CHECK(elements(result) == Floats{1, 2});
  CHECK(elements(frozen()) == Floats{2, 3});
  CHECK(elements(copy) == Floats{1, 2});
}

TEST_CASE("a view's sizes must fit its memory and the call") {
  Floats memory(6, 1);
  CHECK_ERROR(view<Block>(memory, {length = 7}), "view: the shape is [length], here [7], but 6");
  CHECK_ERROR((view<Tensor<float, batch, 4>>(memory)), "6 elements");
  CHECK_ERROR(jit(reverse)(Block{1, 2}, view<Block>(memory)), "length is 2");
  CHECK(memory == Floats(6, 1));
}

TEST_CASE("kernels stay within views of any length and alignment") {
  using Rows = Tensor<float, batch, 3>;
  auto step = jit([](Rows& x, Scalar<float>& total) {
    total = sum(matmul(transpose(x), x));
    x = tanh(x) + sum<0>(x);
  });
  for (int rows = 0; rows < 40; ++rows) {
    Floats memory(3 * rows + 1, 0.5F);
    float total = -1;
    step(view<Rows>(std::span(memory).subspan(1)), view<Scalar<float>>({&total, 1}));
    CHECK(total == 2.25F * static_cast<float>(rows));
    CHECK(memory.front() == 0.5F);
    CHECK((rows == 0 || memory.back() == Approx(std::tanh(0.5) + 0.5 * rows)));
  }
}
