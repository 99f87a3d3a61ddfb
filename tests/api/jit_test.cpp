#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

using Vector = Tensor<float, 3>;
using Line = Tensor<float, length>;
using Rows = Tensor<float, batch, 3>;
using Labels = Tensor<std::int64_t, batch>;

int count_kernels(const Plan& plan, const std::string& op) {
  return static_cast<int>(std::ranges::count_if(
      plan.kernels, [&](const std::string& line) { return line.find(op) != std::string::npos; }));
}

struct Scaler {
  ETCH_MODULE(Scaler, (Vector, log_scale), (State<Vector>, total));
};

}  // namespace

TEST_CASE("assigned tensors are updated in place, and no others are written or unshared") {
  auto step = jit([](Vector& assigned, Vector& only_read, const Scalar<float>& rate) {
    assigned -= rate * only_read;
  });
  Vector assigned{1, 2, 3};
  Vector only_read{2, 2, 2};
  const Vector twin = only_read;
  const float* memory = assigned.values().data();
  step(assigned, only_read, 0.5);
  CHECK(elements(assigned) == Floats{0, 1, 2});
  CHECK(assigned.values().data() == memory);
  CHECK(only_read.values().data() == twin.values().data());

  const Vector snapshot = assigned;
  step(assigned, only_read, 1);
  CHECK(elements(snapshot) == Floats{0, 1, 2});
  CHECK(elements(assigned) == Floats{-2, -1, 0});
}

TEST_CASE("a tensor passed twice is read as it was, and may be assigned only once") {
  auto step = jit([](Vector& out, const Vector& in) {
    out = out + flip<0>(in);
    return in * 10;
  });
  Vector x{1, 2, 4};
  CHECK(elements(step(x, x)) == Floats{10, 20, 40});
  CHECK(elements(x) == Floats{5, 4, 5});

  auto trade = jit([](Vector& a, Vector& b) { std::swap(a, b); });
  Vector y{7, 8, 9};
  trade(x, y);
  CHECK(elements(x) == Floats{7, 8, 9});
  CHECK(elements(y) == Floats{5, 4, 5});
  CHECK_ERROR(trade(x, x), "passed twice");
  CHECK_ERROR(trade(x, x), "passed twice");
}

TEST_CASE("a tensor that is only assigned takes the size of its new value") {
  auto copy = jit([](Line& out, const Line& in) { out = in * 2; });
  Line out;
  copy(out, Line{1, 2, 3});
  CHECK(elements(out) == Floats{2, 4, 6});
  copy(out, Line{5});
  CHECK(elements(out) == Floats{10});
}

TEST_CASE("a call that throws changes nothing") {
  auto step =
      jit([](Vector& early, Scalar<float>& count, Vector& late, const Rows& x, const Labels& y) {
        early += 1;
        count += 1;
        late += cross_entropy(x + early, cast<std::int64_t>(cast<float>(y) + sum(early) * 0));
      });
  Vector early{1, 2, 3};
  Scalar<float> count;
  Vector late;
  CHECK_ERROR(step(early, count, late, Rows{{1, 2, 3}}, Labels{3}), "label 3");
  CHECK_ERROR(step(early, count, late, Rows{{1, 2, 3}}, Labels{0, 0}), "batch is 1");
  CHECK(elements(early) == Floats{1, 2, 3});
  CHECK(count.item() == 0);
  CHECK(elements(late) == Floats(3, 0));
  step(early, count, late, Rows{{1, 2, 3}}, Labels{2});
  CHECK(elements(early) == Floats{2, 3, 4});
}

TEST_CASE("results stay valid across later calls, and copies of a jit object are independent") {
  auto twice = jit([](const auto& x) { return x + x; });
  std::vector<Line> kept;
  for (const float x : {1.0F, 2.0F, 3.0F, 4.0F}) kept.push_back(twice(Line{x, x}));
  auto copy = twice;
  CHECK(copy(Scalar<double>{4}).item() == 8);
  CHECK(elements(copy(Line{9})) == Floats{18});
  for (std::size_t k = 0; k < kept.size(); ++k)
    CHECK(kept[k](1) == 2.0F * static_cast<float>(k + 1));
}

TEST_CASE("prepare changes no argument") {
  auto step = jit([](Vector& x, Rng& rng) { x += uniform<Vector>(rng); });
  Vector x{1, 2, 3};
  Rng rng{1};
  step.prepare(x, rng);
  CHECK(elements(x) == Floats{1, 2, 3});
  CHECK(rng.draws.item() == 0);
}

TEST_CASE("constants may be made and combined under jit before they meet an argument") {
  auto f = jit([](const Rows& x) {
    Vector offset = ones<Vector>() + Vector{1, 2, 3};
    offset *= offset;
    const Scalar<float> half = 0.5;
    return std::tuple{x * (half + half) + offset, zeros<Vector>(), offset};
  });
  const auto [shifted, none, offset] = f(Rows{{1, 1, 1}});
  CHECK(elements(shifted) == Floats{5, 10, 17});
  CHECK(elements(none) == Floats(3, 0));
  CHECK(elements(offset) == Floats{4, 9, 16});
}

TEST_CASE(
    "pointwise work fuses with reductions and products, and a shared value is computed once") {
  using Matrix = Tensor<float, 40, 48>;
  const Matrix x;
  const Plan reduced = jit([](const Matrix& a) { return sum<1>(square(relu(a * a + 1))); }).plan(x);
  CHECK(reduced.kernels ==
        std::vector<std::string>{"mul add relu mul sum(axes=[1]): float[40, 48] -> float[40, 1]"});
  CHECK(reduced.arena_bytes == 0);

  const Plan product = jit([](const Matrix& a) { return tanh(linear(a, a) + 1); }).plan(x);
  CHECK(product.kernels == std::vector<std::string>{
                               "matmul + add tanh: float[40, 48] float[48, 40] -> float[40, 40]"});
  CHECK(product.arena_bytes == 0);

  const Plan shared = jit([](const Matrix& a) {
                        const auto centred = a - amax<1, keep_dims>(a);
                        return centred * centred;
                      }).plan(x);
  CHECK(count_kernels(shared, "amax") == 1);
  CHECK(shared.kernels.size() == 1);
}

TEST_CASE("between convolutions, data is not copied into another layout") {
  using Images = Tensor<float, batch, 8, 12, 12>;
  using Weight = Tensor<float, 8, 8, 3, 3>;
  auto deep = jit([](const Images& x, const Weight& w) {
    Images h = x;
    for (int layer = 0; layer < 6; ++layer) h = relu(conv2d<Padding<1>>(h, w)) + 1;
    return sum(h);
  });
  const Plan plan = deep.plan(zeros<Images>({batch = 10}), Weight{});
  CHECK(count_kernels(plan, "copy") == 1);
  CHECK(count_kernels(plan, "pack_weights") == 1);
  CHECK(plan.arena_bytes < 3L * 10 * 8 * 12 * 12 * 4);  // two images are alive at a time
}

TEST_CASE("freeze keeps a private copy, computes its part once, and lets State change") {
  constexpr auto scale = [](Scaler& scaler, const Rows& x) {
    scaler.total += sum<0>(x);
    return x * exp(scaler.log_scale) + scaler.total;
  };
  Scaler scaler;
  auto frozen = jit(scale).freeze(scaler);
  scaler.log_scale += 5;
  CHECK(count_kernels(frozen.plan(Rows{}), "exp") == 0);
  CHECK(count_kernels(jit(scale).plan(scaler, Rows{}), "exp") == 1);
  CHECK(elements(frozen(Rows{{1, 2, 3}})) == Floats{2, 4, 6});
  auto copy = frozen;
  CHECK(elements(frozen(Rows{{1, 1, 1}, {0, 0, 0}})) == Floats{3, 4, 5, 2, 3, 4});
  CHECK(elements(copy(Rows{{0, 0, 0}})) == Floats{1, 2, 3});
  CHECK(elements(scaler.total) == Floats(3, 0));
}

TEST_CASE("a bad thread count is refused") {
  CHECK_ERROR(eval(Vector{} + 1, Host{.threads = -2}), "threads is -2");
}
