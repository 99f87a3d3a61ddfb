#pragma once

#include <etch/tensor.hpp>

namespace etch {

/// A tensor in a module that is saved but never differentiated, such as a running mean. What a
/// function assigns to it reaches the caller, through the transforms too.
template <class X>
class State : public X {
 public:
  using X::X;
  constexpr State() = default;
  constexpr State(const X& value) : X(value) { detach(); }

  template <class Y>
    requires(std::is_convertible_v<const Y&, X> && !std::is_same_v<Y, State>)
  constexpr State& operator=(const Y& value) {
    X::operator=(X(value));
    detach();
    return *this;
  }

 private:
  constexpr void detach() {
    detail::Handle& handle = detail::Access::handle(static_cast<X&>(*this));
    if (__builtin_is_constant_evaluated() && handle.node != detail::dsl::no_node) {
      handle.node = detail::dsl::stop_gradient({handle.graph, handle.node}).id;
    }
  }
};

}  // namespace etch
