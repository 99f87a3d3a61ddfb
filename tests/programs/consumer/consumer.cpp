#include <etch/etch.hpp>
#include <iostream>
#if defined(WITH_MPI)
#include <etch/mpi.hpp>
#endif

// A model of any size is beyond the compilers' default limits for constexpr, as this is.
static_assert([] {
  long sum = 0;
  for (long i = 0; i < 400'000; ++i) {
    sum += i;
    sum -= 1;
  }
  return sum > 0;
}());

// Without `using namespace etch`: the operators and ops are found through their operands.
int main() {
  using Vector = etch::Tensor<float, 3>;
  const auto squares = [](const Vector& x) { return sum(x * x); };
  Vector slope =
      etch::grad(squares)(etch::load<Vector>(to_bytes(Vector{1, 2, 3}, etch::Format::npz)));
#if defined(WITH_MPI)
  const etch::mpi::World world;
  etch::mpi::all_reduce_mean(slope);
#endif
  std::cout << slope << '\n';
}
