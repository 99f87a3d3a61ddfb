#include "support/pytorch.hpp"

using namespace test;

namespace {

using Line = Tensor<float, length>;
using Number = Scalar<float>;
using Steps = Tensor<double, length, batch, 3>;
using Hidden = Tensor<double, batch, 3>;
using Weight = Tensor<double, 3, 3>;

constexpr auto running_total = [](const Number& total, const Number& x) {
  return std::pair{total + x, total};
};

/// A function outside jit and under it.
template <class F, class... Args>
auto both_ways(F f, const Args&... arguments) {
  auto result = jit(f)(arguments...);
  CHECK(largest_error(numbers_in(result), numbers_in(f(arguments...))) < 1e-12);
  return result;
}

}  // namespace

TEST_CASE("scan carries a value, and stacks each step's results") {
  constexpr auto sums = [](const Line& x) {
    return std::pair{scan(running_total, 10, x), scan<Reverse>(running_total, 0, x)};
  };
  const auto [forward, backward] = both_ways(sums, Line{1, 2, 4});
  CHECK(forward.first.item() == 17);
  CHECK(elements(forward.second) == Floats{10, 11, 13});
  CHECK(elements(backward.second) == Floats{6, 4, 0});

  const auto none = both_ways(sums, Line{}).first;
  CHECK(none.first.item() == 10);
  CHECK(none.second.extent(0) == 0);
}

TEST_CASE("scan takes trees, and carries may trade places") {
  constexpr auto shuffle = [](const Line& x, const Tensor<std::int64_t, length, 2>& whole) {
    const auto step = [](const auto& carry, const auto& row) {
      const auto& [a, b, kept] = carry;
      return std::pair{std::tuple{b, a + row.first, kept},
                       std::tuple{row.second, std::array{a, kept}, Number(5)}};
    };
    return scan(step, std::tuple{Number(0), Number(100), eval(sum(x))}, std::pair{x * 2, whole});
  };
  const auto [last, each] =
      both_ways(shuffle, Line{1, 2, 4}, Tensor<std::int64_t, length, 2>{{1, 2}, {3, 4}, {5, 6}});
  CHECK(numbers_in(last) == std::vector<double>{104, 10, 7});
  CHECK(numbers_in(each) == std::vector<double>{1, 2, 3, 4, 5, 6, 0, 100, 2, 7, 7, 7, 5, 5, 5});
}

TEST_CASE("a scan of constants finds its graph in what it captures") {
  constexpr auto powers = [](const Number& base) {
    const auto step = [&](const Number& power, const auto&) {
      return std::pair{power * base, power};
    };
    return scan(step, Number(1), Tensor<float, 4>{}).second;
  };
  CHECK(elements(both_ways(powers, Number(3))) == Floats{1, 3, 9, 27});
}

TEST_CASE("a generator and State go in the carry") {
  struct Noisy {
    ETCH_MODULE(Noisy, (nn::BatchNorm<3, double>, norm), (Rng, rng));
  };
  constexpr auto run = [](const Noisy& start, const Steps& xs) {
    const auto step = [](Noisy own, const Hidden& x) {
      const Hidden y = dropout(own.norm(x, nn::training), 0.5, nn::training(own.rng));
      return std::pair{own, y};
    };
    return scan(step, start, xs);
  };
  Rng rng{4};
  const auto last =
      both_ways(run, nn::init<Noisy>(rng), wave<Steps>("x", {length = 5, batch = 4})).first;
  CHECK(last.rng.draws.item() == 5);
  CHECK(last.norm.num_batches_tracked.item() == 5);
}

TEST_CASE("a loop's gradient is that of its steps written out") {
  using Three = Tensor<double, 3, batch, 3>;
  using Point = std::tuple<Weight, Hidden, Three>;
  static constexpr auto cell = [](const Weight& w, const Hidden& h, const Hidden& x) {
    return Hidden(tanh(linear(h, w) + matmul(x, w)) * sum(w));
  };
  constexpr auto looped = [](const Point& at) {
    const auto step = [&](const Hidden& h, const Hidden& x) {
      return std::pair{cell(std::get<0>(at), h, x), sin(h)};
    };
    const auto [last, each] = scan<Reverse>(step, std::get<1>(at), std::get<2>(at));
    return sum(square(last)) + sum(each);
  };
  constexpr auto written_out = [](const Point& at) {
    auto [w, h, xs] = at;
    const auto [x0, x1, x2] = chunk<0, 3>(xs);
    Scalar<double> total;
    for (const auto& x : {x2, x1, x0}) {
      total += sum(sin(h));
      h = cell(w, h, squeeze<0>(x));
    }
    return sum(square(h)) + total;
  };
  const Point at{wave<Weight>("w"), wave<Hidden>("h", {batch = 2}), wave<Three>("x", {batch = 2})};
  CHECK(largest_error(numbers_in(grad(looped)(at)), numbers_in(grad(written_out)(at))) < 1e-13);
}

TEST_CASE("a carry that the loss does not reach has no derivative, finite or not") {
  constexpr auto loss = [](const std::pair<Line, Number>& at) {
    const auto step = [&](const std::pair<Number, Number>& carry, const Number& x) {
      return std::pair{std::pair{carry.first + x, sqrt(carry.second * x * at.second)},
                       std::tuple<>{}};
    };
    return scan(step, std::pair{Number(0), Number(0)}, at.first).first.first;
  };
  const auto slopes = grad(loss)(std::pair{Line{0, 2}, Number(1)});
  CHECK(numbers_in(slopes) == std::vector<double>{1, 1, 0});
}

TEST_CASE("a check that fails in a late step changes nothing") {
  auto step = jit([](Tensor<float, 2>& total, const Tensor<float, 3, 2>& table,
                     const Tensor<std::int64_t, length>& rows) {
    const auto add = [&](const Tensor<float, 2>& sum, const Scalar<std::int64_t>& row) {
      return std::pair{sum + embedding(row, table), std::tuple<>{}};
    };
    total = scan(add, total, rows).first;
  });
  Tensor<float, 2> total{1, 1};
  const auto table = arange<Tensor<float, 3, 2>>();
  step(total, table, Tensor<std::int64_t, length>{2, 1});
  CHECK_ERROR(step(total, table, Tensor<std::int64_t, length>{0, 1, 3}), "embedding: index 3");
  CHECK(elements(total) == Floats{7, 9});
}

TEST_CASE("a frozen loop still follows the number of its steps") {
  auto count =
      jit([](const Number& start, const Line& x) {
        return scan([](const Number& n, const Number&) { return std::pair{n + 1, std::tuple<>{}}; },
                    start, x)
            .first;
      }).freeze(Number(10));
  CHECK(count(Line{0, 0, 0}).item() == 13);
  CHECK(count(Line{0}).item() == 11);
}

TEST_CASE("a plan lists a loop's body, which has only what the results need") {
  auto last = jit([](const Line& x) {
    const auto step = [](const std::pair<Number, Number>& carry, const Number& each) {
      return std::pair{std::pair{carry.first * each, cos(carry.second)}, sin(each)};
    };
    return scan(step, std::pair{Number(1), Number(1)}, x).first.first;
  });
  CHECK(last.plan(Line{1, 2}).kernels ==
        std::vector<std::string>{"scan: float[2] -> float[]\n    mul: -> float[]"});
}

namespace {

using Wide = Tensor<double, batch, 48>;

/// With several threads, each may take some rows through all the steps.
template <class Mix>
void check_on_threads(Mix /*mix*/) {
  using Long = Tensor<double, length, batch, 48>;
  using Point = std::tuple<Tensor<double, 48, 48>, Wide, Long>;
  constexpr auto run = [](const Point& point) {
    const auto loss = [&point](const Point& at) {
      const auto step = [&](const Wide& h, const Wide& x) {
        const Wide next = tanh(linear(Mix{}(h), std::get<0>(at)) / 9 + x * std::get<1>(point));
        return std::pair{next, sum<1>(next)};
      };
      const auto [last, each] = scan(step, std::get<1>(at), std::get<2>(at));
      return sum(sin(last)) + sum(square(each));
    };
    return value_and_grad(loss)(point);
  };
  auto alone = jit(run, Host{1});
  auto together = jit(run, Host{3});
  for (const int rows : {7, 2, 1, 12}) {
    const Sizes sizes{length = 40, batch = rows};
    const Point at{wave<Tensor<double, 48, 48>>("w"), wave<Wide>("h", sizes),
                   wave<Long>("x", sizes)};
    CHECK(largest_error(numbers_in(together(at)), numbers_in(alone(at))) < 1e-8);
  }
}

}  // namespace

TEST_CASE("a loop gives the same on several threads, whether or not its rows meet") {
  check_on_threads([](const Wide& h) { return roll<1, 5>(h) / extent_value<double, 0>(h); });
  check_on_threads([](const Wide& h) { return h - mean<0, keep_dims>(h); });
  check_on_threads([](const Wide& h) { return flip<0>(h); });
  check_on_threads([](const Wide& h) { return h * slice<0, 0, 1>(h); });
  check_on_threads(
      [](const Wide& h) { return h * sum<1, keep_dims>(slice<1, batch, batch + 2>(h)); });
  check_on_threads([](const Wide& h) { return matmul(matmul(h, transpose(h)), h) / 99; });
}
