#include <bit>
#include <etch/kernels/host/clones.hpp>
#include <etch/kernels/math.hpp>
#include <etch/kernels/random.hpp>

#include "support/dice.hpp"

using namespace etch::detail;
using namespace test;

namespace {

template <class T>
struct Arguments {
  std::vector<T> x;
  std::vector<T> y;
  T* results;
};

template <class F, class T>
struct Map {
  template <int Bytes>
  ETCH_INLINE static void run(const Arguments<T>& arguments) {
    using L = math::Lanes<Bytes / sizeof(T), Bytes>;
    for (std::size_t i = 0; i < arguments.x.size(); i += L::count) {
      math::store(arguments.results + i,
                  F::apply(math::load<L>(&arguments.x[i]), math::load<L>(&arguments.y[i])));
    }
  }
};

/// Edge cases, then ordinary values, then values of every magnitude.
template <class T>
std::vector<T> samples(Dice& dice, double low, double high) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values;
  for (const T edge : {T(0), T(1), T(2), T(0.5), Limits::infinity(), Limits::quiet_NaN(),
                       Limits::max(), Limits::min(), Limits::denorm_min(), Limits::epsilon()}) {
    values.insert(values.end(), {edge, -edge});
  }
  while (values.size() < 12'000) values.push_back(static_cast<T>(dice.real(low, high)));
  while (values.size() < 16'000) values.push_back(static_cast<T>(dice.real(-2, 2)));
  while (values.size() < 20'480) {
    const auto exponent = dice.between(Limits::min_exponent - Limits::digits, Limits::max_exponent);
    values.push_back(std::ldexp(static_cast<T>(dice.real()), static_cast<int>(exponent)));
  }
  return values;
}

/// The same function on a long double is the reference.
template <class F, class T>
void check_accuracy(const char* name, double low, double high) {
  for_each_seed(1, [&](Dice& dice) {
    Arguments<T> arguments{samples<T>(dice, low, high), samples<T>(dice, -20, 20), nullptr};
    std::rotate(arguments.y.begin(), arguments.y.begin() + 3, arguments.y.end());
    std::vector<T> results(arguments.x.size());
    arguments.results = results.data();
    host::clones<Map<F, T>, Arguments<T>>.active()(arguments);

    long double worst = 0;
    T worst_at = 0;
    for (std::size_t i = 0; i < results.size(); ++i) {
      const auto want = F::template apply<long double>(arguments.x[i], arguments.y[i]);
      const auto rounded = static_cast<T>(want);
      if (results[i] == rounded || (std::isnan(results[i]) && std::isnan(rounded))) continue;
      const long double unit = std::abs(rounded) - std::nextafter(std::abs(rounded), T(-1));
      const long double error = std::abs(results[i] - want) / unit;
      if (error <= worst) continue;
      worst = std::isnan(error) ? INFINITY : error;
      worst_at = arguments.x[i];
    }
    CAPTURE(name, worst_at);
    CHECK(worst <= 4);
  });
}

#define FUNCTION(Name, call)                                              \
  struct Name {                                                           \
    template <class V>                                                    \
    ETCH_INLINE static V apply(const V& x, [[maybe_unused]] const V& y) { \
      return call;                                                        \
    }                                                                     \
  }

FUNCTION(Sqrt, math::sqrt(x));
FUNCTION(Exp, math::exp(x));
FUNCTION(Log, math::log(x));
FUNCTION(Log1p, math::log1p(x));
FUNCTION(Sin, math::sin(x));
FUNCTION(Cos, math::cos(x));
FUNCTION(Tanh, math::tanh(x));
FUNCTION(Sigmoid, math::sigmoid(math::maximum(x, V(-87))));  // it may give 0 for a subnormal
FUNCTION(Erf, math::erf(x));
FUNCTION(Pow, math::pow(x, y));
FUNCTION(Atan2, math::atan2(x, y));
FUNCTION(Remainder, math::remainder(x, y));
FUNCTION(FloorDivide, math::floor_divide(x, y));

/// The scalar function is the reference, down to the sign of a zero.
template <class F, class T>
void check_exact() {
  for_each_seed(2, [&](Dice& dice) {
    Arguments<T> arguments{samples<T>(dice, -1e4, 1e4), samples<T>(dice, -20, 20), nullptr};
    auto& [x, y, results] = arguments;
    for (std::size_t i = 20; i < 420; ++i) {  // each pair of edge cases
      x[i] = x[i / 20 - 1];
      y[i] = y[i % 20];
    }
    for (std::size_t i = 420; i < 4000; ++i) {  // multiples of the divisor, and their neighbours
      const T multiple = y[i] * std::round(std::ldexp(x[i], static_cast<int>(i % 55) - 13));
      x[i] = i % 3 == 0 ? multiple : std::nextafter(multiple, i % 3 == 1 ? 0 : 2 * multiple);
    }
    std::vector<T> got(x.size());
    results = got.data();
    host::clones<Map<F, T>, Arguments<T>>.active()(arguments);
    int wrong = 0;
    for (std::size_t i = 0; i < got.size(); ++i) {
      const T want = F::apply(x[i], y[i]);
      const bool same = std::isnan(want)
                            ? std::isnan(got[i])
                            : got[i] == want && std::signbit(got[i]) == std::signbit(want);
      if (!same && ++wrong == 1) UNSCOPED_INFO(x[i] << " and " << y[i] << " give " << got[i]);
    }
    CHECK(wrong == 0);
  });
}

}  // namespace

TEMPLATE_TEST_CASE("the vector maths is within 4 units in the last place", "", float, double) {
  using T = TestType;
  const double limit = math::Constants<T>::exp_limit + 5;
  check_accuracy<Sqrt, T>("sqrt", 0, 100);
  check_accuracy<Exp, T>("exp", -limit, limit);
  check_accuracy<Log, T>("log", 0, 10);
  check_accuracy<Log1p, T>("log1p", -1, 10);
  check_accuracy<Sin, T>("sin", -math::Constants<T>::sine_limit, math::Constants<T>::sine_limit);
  check_accuracy<Cos, T>("cos", -100, 100);
  check_accuracy<Tanh, T>("tanh", -22, 22);
  check_accuracy<Sigmoid, T>("sigmoid", -87, 100);
  check_accuracy<Erf, T>("erf", -7, 7);
  check_accuracy<Pow, T>("pow", 0, 50);
  check_accuracy<Atan2, T>("atan2", -20, 20);
}

TEMPLATE_TEST_CASE("vectors give the remainders and quotients that scalars do", "", float, double) {
  check_exact<Remainder, TestType>();
  check_exact<FloorDivide, TestType>();
}

TEST_CASE("Philox gives its authors' known answers") {
  constexpr RandomBits zeros = philox(0, {0, 0});
  CHECK(zeros.low == 0xe169c58d6627e8d5);
  CHECK(zeros.high == 0x9b00dbd8bc57ac4c);
  constexpr RandomBits digits_of_pi =
      philox(0x299f31d0a4093822, {0x85a308d3243f6a88, 0x0370734413198a2e});
  CHECK(digits_of_pi.low == 0x94fdccebd16cfe09);
  CHECK(digits_of_pi.high == 0x24126ea15001e420);
}
