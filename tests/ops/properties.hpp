// The properties that every op must have, on plain lists of numbers.
#pragma once

#include <etch/extent.hpp>
#include <functional>
#include <vector>

namespace test {

/// The elements of all the tensors of a tree, in order.
using Numbers = std::vector<double>;

/// A point `x`, three directions from it, and a cotangent `c`.
struct Probe {
  etch::Sizes sizes;
  Numbers x, u, v, w, c;
};

/// With e(x) = sum(c f(x)^2) / 2, whose Hessian is H. Squaring gives linear ops one too.
struct Derivatives {
  Numbers value;
  Numbers pushed;           // the Jacobian times u
  Numbers pulled;           // c times the Jacobian
  Numbers slope;            // of e, along u
  Numbers forward_forward;  // u H v
  Numbers forward_reverse;  // these three are H u
  Numbers reverse_forward;
  Numbers reverse_reverse;
  Numbers third_forward;  // the slope of u H v along w
  Numbers third_reverse;  // the gradient of u H v
};

struct Subject {
  const char* name;
  int order;
  bool on_host;
  std::function<std::pair<std::size_t, std::size_t>(const etch::Sizes&)> counts;  // in and out
  std::function<Numbers(const Probe&)> lazily;
  std::function<Derivatives(const Probe&)> in_double;
  std::function<Derivatives(const Probe&)> in_float;  // the value and `pulled` alone
};

void check_properties(const Subject& op);

}  // namespace test
