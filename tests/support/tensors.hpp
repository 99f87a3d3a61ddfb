#pragma once

#include <catch2/catch.hpp>
#include <etch/etch.hpp>
#include <sstream>
#include <vector>

namespace test {

template <etch::Expression X>
auto elements(const X& x) {
  const auto tensor = etch::eval(x);
  return std::vector<typename X::Element>(tensor.values().begin(), tensor.values().end());
}

template <etch::Expression X>
std::string text(const X& x) {
  std::ostringstream stream;
  stream << x;
  return stream.str();
}

/// The largest difference between two tensors of one type, or NaN.
template <etch::Expression A, etch::Expression B>
double distance(const A& a, const B& b) {
  const auto first = elements(a);
  const auto second = elements(b);
  REQUIRE(first.size() == second.size());
  double largest = 0;
  for (std::size_t i = 0; i < first.size(); ++i) {
    const double difference = std::abs(static_cast<double>(first[i] - second[i]));
    if (!(difference <= largest)) largest = difference;
    if (std::isnan(largest)) break;
  }
  return largest;
}

template <class Want, class Got>
constexpr bool has_type(const Got& /*x*/) {
  return std::is_same_v<Want, decltype(etch::Tensor(std::declval<Got>()))>;
}

using Floats = std::vector<float>;
using Integers = std::vector<std::int64_t>;

}  // namespace test

#define CHECK_ERROR(expression, words)                                                  \
  CHECK_THROWS_MATCHES(expression, etch::Error,                                         \
                       Catch::Predicate<etch::Error>([&](const etch::Error& e) {        \
                         return std::string(e.what()).find(words) != std::string::npos; \
                       }))
