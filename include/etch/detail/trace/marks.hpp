// Reading and setting a tensor's `dsl::Mark`.
#pragma once

#include <etch/detail/expression/make.hpp>

namespace etch::detail {

/// Numbers and lazy expressions have none.
template <class X>
constexpr dsl::Mark mark_of(const X& x) {
  if constexpr (requires { requires Expression<X> && std::is_base_of_v<TensorOf<X>, X>; }) {
    return Access::handle(x).current_mark();
  } else {
    return dsl::reached;
  }
}

template <class X, class Y>
constexpr dsl::Mark mark_of_sum(const X& x, const Y& y) {
  const dsl::Mark second = mark_of(y);
  if (second == dsl::reached) return second;
  const dsl::Mark first = mark_of(x);
  if (first == dsl::reached || first == second || second == dsl::unreached) return first;
  if (first == dsl::unreached) return second;
  return dsl::join_marks(Access::handles(x)->graph, first, second);
}

template <class X>
constexpr X& with_mark(X& x, dsl::Mark mark) {
  Access::handles(x)->mark = mark;
  return x;
}

}  // namespace etch::detail
