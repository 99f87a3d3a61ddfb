// Results from PyTorch, and the inputs and weights that fixtures/make_pytorch.py gives it.
#pragma once

#include <fstream>
#include <iterator>
#include <numeric>

#include "dice.hpp"
#include "tensors.hpp"

namespace test {

using namespace etch;

inline std::vector<double> expected(const std::string& name) {
  std::ifstream file(ETCH_FIXTURES "/pytorch.txt");
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(name + ' ')) continue;
    std::istringstream numbers(line.substr(name.size()));
    return {std::istream_iterator<double>(numbers), {}};
  }
  FAIL("PyTorch has no " << name);
  return {};
}

template <class X>
X wave(const std::string& name, const Sizes& sizes = {}) {
  X x = zeros<X>(sizes);
  const double phase = std::accumulate(name.begin(), name.end(), 0);
  double i = 0;
  for (double& element : x.mutable_values()) {
    element = 0.5 * std::sin(phase + i * i * 0.37);
    ++i;
  }
  return x;
}

/// Calls `f(name, tensor)` for each tensor of a module.
template <class F>
struct Named {
  F f;
  std::string parent;

  template <class T>
  void operator()(detail::Key key, T& tree) {
    Named inner{f, detail::child_path(parent, key)};
    if constexpr (detail::is_tensor<T>) {
      f(inner.parent, tree);
    } else {
      detail::for_each_child(inner, tree);
    }
  }
};

template <class Module>
Module filled(const Sizes& sizes = {}) {
  Rng rng;
  auto module = nn::init<Module>(rng, sizes);
  const auto fill = []<class X>(const std::string& name, X& x) {
    if constexpr (!detail::is_state<X>) x = wave<X>(name, sizes_of(x));
  };
  Named<decltype(fill)>{fill, ""}({}, module);
  return module;
}

/// The numbers of a tree, as doubles.
template <class Tree>
std::vector<double> numbers_in(const Tree& tree) {
  std::vector<double> all;
  for_each_tensor(
      [&](const auto& x) { all.insert(all.end(), x.values().begin(), x.values().end()); }, tree);
  return all;
}

inline void check_numbers(const std::string& name, const std::vector<double>& got) {
  CAPTURE(name);
  const std::vector<double> want = expected(name);
  REQUIRE(got.size() == want.size());
  CHECK(largest_error(got, want) < 1e-11);
}

/// A tree or an expression against PyTorch's result of that name.
template <class X>
void check_against(const std::string& name, const X& got) {
  if constexpr (Expression<X>) {
    check_numbers(name, numbers_in(eval(got)));
  } else {
    check_numbers(name, numbers_in(got));
  }
}

}  // namespace test
