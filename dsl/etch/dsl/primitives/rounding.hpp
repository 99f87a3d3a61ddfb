// The pointwise primitives that round.
#pragma once

#include <etch/dsl/primitives/pointwise.hpp>

namespace etch::detail::dsl {

/// A function of steps, whose slope is 0 wherever it has one.
template <Domain Takes>
struct Stepped : PointwiseOn<Takes, Derivative::none> {
  static constexpr bool gives_bools = false;
};

struct Floor : Stepped<Domain::real> {
  static constexpr const char* name = "floor";
  ETCH_KERNEL static auto apply(const auto& x) { return math::floor(x); }
};

struct Round : Stepped<Domain::real> {
  static constexpr const char* name = "round";
  ETCH_KERNEL static auto apply(const auto& x) { return math::round(x); }
};

struct FloorDivide : Stepped<Domain::number> {
  static constexpr const char* name = "floor_divide";
  ETCH_KERNEL static auto apply(const auto& a, const auto& b) { return math::floor_divide(a, b); }
};

struct Remainder : Arithmetic {
  static constexpr const char* name = "remainder";
  ETCH_KERNEL static auto apply(const auto& a, const auto& b) { return math::remainder(a, b); }
  static constexpr Value tangent(int k, Value a, Value b, Value /*y*/, Value d) {
    return k == 0 ? d : -(d * binary<FloorDivide>(a, b));
  }
};

}  // namespace etch::detail::dsl
