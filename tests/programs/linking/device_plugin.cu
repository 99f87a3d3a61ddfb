// Built twice by nvcc, with the same names and another NUMBER.
#include <cstdio>
#include <etch/cuda.cuh>
#include <etch/etch.hpp>

using Line = etch::Tensor<float, etch::length>;

auto on_host = etch::jit([](const Line& x) { return sum(x + NUMBER); });
auto on_device = etch::jit([](const Line& x) { return sum(x + NUMBER); }, etch::Cuda{});

struct Scale {
  constexpr auto operator()(const Line& x) const { return sum(x * NUMBER); }
};

/// Prints NUMBER three times.
extern "C" void report() {
  auto named = etch::jit(Scale{}, etch::Cuda{});
  std::printf("%g %g %g\n", on_host(Line{0}).item(), on_device(Line{0}).item(),
              named(Line{1}).item());
}
