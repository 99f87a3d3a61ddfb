#include <etch/cuda.cuh>
#include <iostream>
#if defined(WITH_MPI)
#include <etch/mpi.hpp>
#endif

int main() {
  using Vector = etch::Tensor<float, 3>;
  const auto squares = [](const Vector& x) { return sum(x * x); };
#if defined(WITH_MPI)
  if (etch::mpi::World().size() != 1) return 1;
#endif
  std::cout << etch::jit(etch::grad(squares), etch::Cuda{})(Vector{1, 2, 3}) << '\n';
}
