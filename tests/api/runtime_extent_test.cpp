#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

using Rows = Tensor<float, batch, 2>;
using Signal = Tensor<float, length>;
using Sequences = Tensor<float, batch, length, 2>;

}  // namespace

TEST_CASE("ops carry, broadcast over, reduce and contract run-time extents") {
  const Rows x{{1, 2}, {3, 4}, {5, 6}};
  CHECK(has_type<Rows>(x - mean<0>(x)));
  CHECK(elements(x - mean<0>(x)) == Floats{-2, -2, 0, 0, 2, 2});
  CHECK(elements(matmul(transpose(x), x)) == Floats{35, 44, 44, 56});
  CHECK(has_type<Tensor<float, batch, batch>>(matmul(x, transpose(x))));
  STATIC_REQUIRE(std::is_same_v<Tensor<float, extent_of<Rows, 0>, extent_of<Rows, -1>>, Rows>);
}

TEST_CASE("run-time extents multiply, and come apart again") {
  const Floats numbers{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  const Sequences x(numbers, {batch = 2, length = 3});
  const Tensor flat = reshape<batch * length, 2>(x);
  CHECK(has_type<Tensor<float, length * batch, 2>>(flatten<0, 1>(x)));
  CHECK(has_type<Tensor<float, batch, length * 2>>(flatten<1>(x)));
  CHECK(flat.extent(0) == 6);
  const Sequences back = reshape<batch, length, 2>(flat);
  CHECK(back.extent(1) == 3);
  CHECK(elements(back) == numbers);
}

TEST_CASE("run-time extents shift by a constant") {
  const Signal x{1, 2, 4, 8};
  CHECK(has_type<Tensor<float, length - 1>>(slice<0, 1>(x)));
  CHECK(elements(slice<0, 1>(x) - slice<0, 0, -1>(x)) == Floats{1, 2, 4});
  CHECK(has_type<Signal>(concat(slice<0, -1>(x), slice<0, 0, -1>(x))));
  CHECK(elements(concat(slice<0, -1>(x), slice<0, 0, -1>(x))) == Floats{8, 1, 2, 4});

  const Tensor<float, 1, 1, 2> taps{{{10, 1}}};
  const auto causal = conv1d<PadBefore<1>>(reshape<1, 1, length>(x), taps);
  CHECK(has_type<Tensor<float, 1, 1, length>>(causal));
  CHECK(elements(causal) == Floats{1, 12, 24, 48});
  CHECK_ERROR(eval(slice<0, 5>(x)), "slice: with length = 4, the input is too short");
  CHECK_ERROR(eval(slice<0, -5>(x)), "slice: with length = 4");
  CHECK_ERROR(eval(conv1d<Dilation<9>>(reshape<1, 1, length>(x), taps)), "conv: with length = 4");
}

TEST_CASE("the call checks that the sizes of one name match") {
  CHECK_ERROR(eval(Rows{{1, 2}} + Rows{{1, 2}, {3, 4}}),
              "batch is 1 in one tensor and 2 in another");
}

TEST_CASE("a static extent converts to a run-time one") {
  const Tensor<float, 3, 2> fixed{{1, 2}, {3, 4}, {5, 6}};
  const Rows x = fixed;
  CHECK(x.extent(0) == 3);
  CHECK(x.values().data() == fixed.values().data());
  auto average = jit([](const Rows& rows) { return mean<0>(rows); });
  CHECK(elements(average(fixed * 2)) == Floats{6, 8});
  auto inside = jit([](const Tensor<float, 3, 2>& rows) { return mean<0>(Rows(rows)); });
  CHECK(elements(inside(fixed)) == Floats{3, 4});
}

TEST_CASE("empty tensors work") {
  const Rows none;
  CHECK(elements(exp(none)).empty());
  CHECK(elements(sum<0>(none)) == Floats{0, 0});
  CHECK(elements(matmul(transpose(none), none)) == Floats(4, 0));
  CHECK(std::isnan(mean(none).item()));
  CHECK(elements(softmax<0>(none)).empty());
  CHECK_ERROR(eval(amax<0>(none)), "with batch = 0, the axis has no elements");
}

TEST_CASE("sizes_of works with and without jit") {
  constexpr auto like = [](const Sequences& x, Rng& rng) {
    return ones<Signal>(sizes_of(x)) + 0 * normal<Signal>(rng, sizes_of(x));
  };
  const auto x = zeros<Sequences>({batch = 2, length = 3});
  Rng rng{1};
  CHECK(elements(like(x, rng)) == Floats(3, 1));
  CHECK(elements(jit(like)(x, rng)) == Floats(3, 1));
}

TEST_CASE("sizes_of joins the sizes of several tensors, which must agree") {
  using Rows = Tensor<float, batch>;
  constexpr auto both = [](const Rows& x, const Signal& y) {
    return arange<Tensor<float, batch + length>>(sizes_of(x, y));
  };
  const Rows rows{7, 7};
  const auto signal = zeros<Signal>({length = 1});
  CHECK(elements(both(rows, signal)) == Floats{0, 1, 2});
  CHECK(elements(jit(both)(rows, signal)) == Floats{0, 1, 2});
  CHECK_ERROR(sizes_of(rows, Rows{1, 2, 3}), "batch");
}

TEST_CASE("a name that only an option has is not taken for 0") {
  using Line = Tensor<float, 4>;
  constexpr auto tail = [](const Line& x) { return eval(slice<0, length>(x)); };
  CHECK_ERROR(tail(Line{}), "length has no size");
  CHECK_ERROR(jit(tail)(Line{}), "length has no size");
  auto sized = jit([](const Line& x, const Signal& /*sizes*/) { return slice<0, length>(x); });
  CHECK(elements(sized(Line{1, 2, 3, 4}, zeros<Signal>({length = 3}))) == Floats{4});
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__clang__)  // ASan ends the program instead
TEST_CASE("a call that runs out of memory does not spoil smaller ones") {
  using Line = Tensor<float, batch>;
  auto outer = jit([](const Line& x) { return sum(cumsum<0>(unsqueeze<1>(x) * x)); });
  CHECK_ERROR(outer(zeros<Line>({batch = 1 << 23})), "out of memory");
  CHECK(outer(Line{1, 2}).item() == 12);
}
#endif

TEST_CASE("a large softmax and layer norm, which run in bands, give each row what it gets alone") {
  using Rows = Tensor<float, batch, 1001>;
  auto step = jit([](const Rows& x) { return softmax(layer_norm(x) * 3); }, Host{.threads = 2});
  Rng rng{1};
  const Rows x = normal<Rows>(rng, {batch = 613});
  const Rows all = step(x);
  for (const std::size_t row : {0, 300, 612}) {
    const auto row_of = [&](const Rows& rows) {
      return Rows(rows.values().subspan(row * 1001, 1001));
    };
    CHECK(distance(step(row_of(x)), row_of(all)) < 1e-6);
  }
}
