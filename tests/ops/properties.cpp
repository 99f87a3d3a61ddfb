#include "properties.hpp"

#include <numeric>

#include "support/dice.hpp"

namespace test {
namespace {

constexpr double step = 1e-6;

double dot(const Numbers& a, const Numbers& b) {
  REQUIRE(a.size() == b.size());
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// The largest difference, as a share of the largest wanted value or of 1.
double error(const Numbers& got, const Numbers& want) {
  double peak = 1;
  for (const double value : want) peak = std::max(peak, std::abs(value));
  return largest_error(got, want) / peak;
}

/// The central difference of one of an op's results along a direction.
Numbers difference(const Subject& op, const Probe& at, const Numbers& direction,
                   Numbers Derivatives::* result) {
  const auto shifted = [&](double by) {
    Probe probe = at;
    for (std::size_t i = 0; i < probe.x.size(); ++i) probe.x[i] += by * direction[i];
    return op.in_double(probe).*result;
  };
  Numbers slopes = shifted(step);
  const Numbers behind = shifted(-step);
  for (std::size_t i = 0; i < slopes.size(); ++i) slopes[i] = (slopes[i] - behind[i]) / (2 * step);
  return slopes;
}

Probe draw(const Subject& op, Dice& dice, Index samples) {
  const etch::Sizes sizes{etch::batch = samples, etch::length = dice.between(4, 9)};
  const auto [in, out] = op.counts(sizes);
  const auto reals = [&](std::size_t count) {  // floats, so that both types get the same point
    const std::vector<float> values = dice.reals<float>(static_cast<Index>(count));
    return Numbers(values.begin(), values.end());
  };
  return {sizes, reals(in), reals(in), reals(in), reals(in), reals(out)};
}

void check_at(const Subject& op, const Probe& probe) {
  const Derivatives d = op.in_double(probe);
  REQUIRE(std::isfinite(dot(d.value, d.value)));
  REQUIRE(dot(d.pulled, d.pulled) > 0);
  CHECK(error(op.lazily(probe), d.value) < 1e-13);
  const Derivatives single = op.in_float(probe);
  CHECK(error(single.value, d.value) < 1e-5);
  CHECK(error(single.pulled, d.pulled) < 1e-5);

  CHECK(error(d.pushed, difference(op, probe, probe.u, &Derivatives::value)) < 1e-7);
  CHECK(error({dot(d.pulled, probe.u)}, {dot(d.pushed, probe.c)}) < 1e-12);

  CHECK(error(d.forward_forward, difference(op, probe, probe.v, &Derivatives::slope)) < 1e-6);
  CHECK(error({dot(d.forward_reverse, probe.v)}, d.forward_forward) < 1e-11);
  CHECK(error(d.reverse_forward, d.forward_reverse) < 1e-11);
  CHECK(error(d.reverse_reverse, d.forward_reverse) < 1e-11);

  if (op.order < 3) return;
  CHECK(std::abs(d.third_forward.at(0)) > 0);
  CHECK(error(d.third_forward, difference(op, probe, probe.w, &Derivatives::forward_forward)) <
        1e-6);
  CHECK(error({dot(d.third_reverse, probe.w)}, d.third_forward) < 1e-11);
}

}  // namespace

void check_properties(const Subject& op) {
  INFO(op.name);
  const auto check = [&](Dice& dice) { check_at(op, draw(op, dice, dice.pick<Index>({1, 2, 5}))); };
  if (op.on_host) for_each_seed(3, check);
  for (int seed = 0; !op.on_host && seed < 3; ++seed) {
    Dice own(seed);
    check(own);
  }
  Dice dice(0);
  const Probe empty = draw(op, dice, 0);
  CHECK(op.in_double(empty).value.size() == empty.c.size());
}

}  // namespace test
