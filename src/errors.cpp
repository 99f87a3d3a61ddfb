// The run-time errors of ops whose headers only declare them.
#include <etch/ops/dropout.hpp>

namespace etch::detail {

void dropout_needs_a_probability_from_0_to_1(double p) {
  throw Error("dropout: the probability is " + std::to_string(p) + ", but must be from 0 to 1");
}

}  // namespace etch::detail
