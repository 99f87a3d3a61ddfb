// The checks of this folder's programs, which depend on nothing else in the tests.
#pragma once

#include <algorithm>
#include <cmath>
#include <etch/etch.hpp>
#include <iostream>
#include <vector>

inline int failures = 0;

inline void expect(bool holds, int line = __builtin_LINE()) {
  if (holds) return;
  std::cerr << "line " << line << " fails\n";
  ++failures;
}

/// The elements are these, in row-major order, to four decimals.
template <etch::Expression X>
void expect(const X& x, const std::vector<double>& want, int line = __builtin_LINE()) {
  const auto got = etch::eval(x);
  const auto close = [](double a, double b) { return std::abs(a - b) < 1e-4; };
  const bool holds = std::ranges::equal(got.values(), want, close);
  if (!holds) std::cerr << got << '\n';
  expect(holds, line);
}

bool throws(const auto& action) {
  try {
    action();
  } catch (const etch::Error&) {
    return true;
  }
  return false;
}

inline int run(void (*checks)()) try {
  checks();
  return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
