// Built twice, with the same names and another NUMBER.
#include <bit>
#include <cstdio>
#include <etch/etch.hpp>

using Line = etch::Tensor<float, etch::length>;

auto predict = etch::jit([](const Line& x) { return sum(x + NUMBER); });

struct Loss {
  constexpr auto operator()(const Line& x) const { return sum(x * NUMBER); }
};

/// Prints NUMBER twice, and then a checksum of results that contraction would change.
extern "C" void report() {
  const Line x = etch::arange<Line>({etch::length = 999}) * 0.0123 - 6;
  const Line y = tanh(x) * exp(x) + log(x * x + 0.3) * erf(x);
  std::uint32_t checksum = 0;
  for (const float value : y.values())
    checksum = checksum * 31 + std::bit_cast<std::uint32_t>(value);
  std::printf("%g %g %u\n", predict(Line{0}).item(), etch::grad(Loss{})(Line{0})(0), checksum);
}
