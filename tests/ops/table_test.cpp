// Compiles the rows of the table whose numbers leave ETCH_PART when divided by ETCH_PARTS.
#include "table.hpp"

#include <catch2/catch.hpp>

#include "properties.hpp"
#include "support/executor.hpp"

namespace test {
namespace {

/// A tree from its elements; or of zeros, if there are none.
template <class Tree>
Tree tree_of(const Numbers& numbers, const Sizes& sizes) {
  Tree tree;
  auto next = numbers.begin();
  const auto fill = [&]<class X>(X& x) {
    x = zeros<X>(sizes);
    for (auto& element : x.mutable_values()) {
      if (next != numbers.end()) element = static_cast<typename X::Element>(*next++);
    }
  };
  for_each_parameter(fill, tree);
  return tree;
}

// Each function captures, so that the transforms do not also compile themselves for use outside
// jit.
template <class R, class T>
struct Op {
  using X = typename R::template Point<T>;
  using Y = decltype(eval(R::apply(std::declval<X>())));

  struct First {
    constexpr std::pair<Y, X> operator()(const X& x, const Y& c) const {
      return vjp([&c](const X& at) { return static_cast<void>(c), R::apply(at); }, x, c);
    }
  };

  struct All {
    constexpr auto operator()(const X& x, const X& u, const X& v, const X& w, const Y& c) const {
      const auto f = [&c](const X& at) { return static_cast<void>(c), R::apply(at); };
      const auto e = [&](const X& at) { return sum(c * square(Y(f(at)))) / 2; };
      const auto slope = [&](const X& at) { return jvp(e, at, u).second; };
      const auto forward_forward = [&](const X& at) { return jvp(slope, at, v).second; };
      const auto reverse_reverse = [&](const X& at) { return vjp(grad(e), at, u).second; };
      std::pair<Scalar<T>, X> third;
      if constexpr (R::order == 3) {
        third = {jvp(forward_forward, x, w).second, vjp(reverse_reverse, x, v).second};
      }
      return std::tuple{jvp(f, x, u),
                        vjp(f, x, c).second,
                        jvp(slope, x, v),
                        jvp(grad(e), x, u).second,
                        grad(slope)(x),
                        reverse_reverse(x),
                        third};
    }
  };
};

template <class R>
Subject subject(const R& row) {
  using Wide = Op<R, double>;
  using Narrow = Op<R, float>;
  using X = typename Wide::X;
  using Y = typename Wide::Y;
  const auto counts = [](const Sizes& sizes) {
    return std::pair{numbers_of(tree_of<X>({}, sizes)).size(), numbers_of(zeros<Y>(sizes)).size()};
  };
  const auto lazily = [](const Probe& p) {
    return numbers_of(eval(R::apply(tree_of<X>(p.x, p.sizes)), TestExecutor{}));
  };
  const auto in_double = [all = jit(typename Wide::All{}, TestExecutor{})](const Probe& p) mutable {
    const auto point = [&](const Numbers& numbers) { return tree_of<X>(numbers, p.sizes); };
    const auto [pushed, pulled, slopes, forward_reverse, reverse_forward, reverse_reverse, third] =
        all(point(p.x), point(p.u), point(p.v), point(p.w), tree_of<Y>(p.c, p.sizes));
    return Derivatives{numbers_of(pushed.first),    numbers_of(pushed.second),
                       numbers_of(pulled),          numbers_of(slopes.first),
                       numbers_of(slopes.second),   numbers_of(forward_reverse),
                       numbers_of(reverse_forward), numbers_of(reverse_reverse),
                       numbers_of(third.first),     numbers_of(third.second)};
  };
  const auto in_float = [first = jit(typename Narrow::First{}, TestExecutor{})](
                            const Probe& p) mutable {
    const auto [value, pulled] =
        first(tree_of<typename Narrow::X>(p.x, p.sizes), tree_of<typename Narrow::Y>(p.c, p.sizes));
    Derivatives results;
    results.value = numbers_of(value);
    results.pulled = numbers_of(pulled);
    return results;
  };
  return {row.name,  R::order, std::is_same_v<TestExecutor, Host>, counts, lazily,
          in_double, in_float};
}

TEST_CASE("each op has the properties of its derivatives, part " + std::to_string(ETCH_PART)) {
  table([](auto number, const auto& row) {
    if constexpr (number() % ETCH_PARTS == ETCH_PART) {
      CAPTURE(number());
      check_properties(subject(row));
    }
  });
}

}  // namespace
}  // namespace test
