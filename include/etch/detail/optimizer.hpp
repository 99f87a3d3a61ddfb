// What the optimizers share.
#pragma once

#include <etch/detail/leaves.hpp>
#include <etch/module.hpp>
#include <etch/ops/pointwise.hpp>

namespace etch::detail {

template <class Module, class Given>
constexpr auto check_step() {
  constexpr bool same = std::is_same_v<Owned<Given>, Owned<Module>>;
  constexpr bool writable = !same || refers_to_writable<Given>;
  static_assert(same, "step: the parameters are not of the type that the optimizer was made for");
  static_assert(writable, "step: it needs the parameters themselves, not const and not a copy");
  return std::bool_constant<(same && writable)>{};
}

}  // namespace etch::detail
