#include <etch/cuda.cuh>
#include <iostream>

int main() {
  using Vector = etch::Tensor<float, 3>;
  const auto squares = [](const Vector& x) { return sum(x * x); };
  std::cout << etch::jit(etch::grad(squares), etch::Cuda{})(Vector{1, 2, 3}) << '\n';
}
