// The run-time errors of ops whose headers only declare them.
#include <etch/ops/dropout.hpp>
#include <sstream>

namespace etch::detail {

void dropout_needs_a_probability_from_0_to_1(double p) {
  throw Error("dropout: the probability is " + std::to_string(p) + ", but must be from 0 to 1");
}

void refuse_number(long double number, DType type) {
  std::ostringstream text;
  text.precision(std::numeric_limits<std::uint64_t>::digits10 + 1);
  text << "the number " << number << " does not fit the element type " << name_of(type)
       << "; use cast<T>(x) for a wider one";
  throw Error(text.str());
}

}  // namespace etch::detail
