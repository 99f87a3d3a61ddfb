#include <etch/etch.hpp>
#include <iostream>

// Without `using namespace etch`: the operators and ops are found through their operands.
int main() {
  using Vector = etch::Tensor<float, 3>;
  const auto squares = [](const Vector& x) { return sum(x * x); };
  std::cout << etch::grad(squares)(Vector{1, 2, 3}) << '\n';
}
