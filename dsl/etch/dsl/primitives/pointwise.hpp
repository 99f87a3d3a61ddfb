// The pointwise primitives. `apply` serves scalars and packs. `tangent` multiplies by a diagonal
// matrix, which is its own transpose, so it serves forward and reverse mode and every order.
#pragma once

#include <etch/dsl/primitives/aliases.hpp>
#include <etch/kernels/math.hpp>
#include <numbers>

namespace etch::detail::dsl {

/// `Takes` is the element types of its operands, but for a condition.
template <Domain Takes, Derivative D = Derivative::pointwise>
struct PointwiseOn : Primitive<Kind::pointwise, D> {
  static constexpr Domain domain = Takes;
  static constexpr bool gives_bools = D == Derivative::none;
};

using Pointwise = PointwiseOn<Domain::real>;
using Arithmetic = PointwiseOn<Domain::number>;

template <Domain Takes>
using Predicate = PointwiseOn<Takes, Derivative::none>;

struct Add : Arithmetic {
  static constexpr const char* name = "add";
  static constexpr Linear linear = Linear::in_all;
  ETCH_KERNEL static auto apply(const auto& a, const auto& b) { return math::add(a, b); }
  static constexpr Value tangent(int /*k*/, Value /*a*/, Value /*b*/, Value /*y*/, Value d) {
    return d;
  }
};

struct Sub : Arithmetic {
  static constexpr const char* name = "sub";
  static constexpr Cheap cheap = Cheap::if_one_operand_is_smaller;
  static constexpr Linear linear = Linear::in_all;
  ETCH_KERNEL static auto apply(const auto& a, const auto& b) { return math::subtract(a, b); }
  static constexpr Value tangent(int k, Value /*a*/, Value /*b*/, Value /*y*/, Value d) {
    return k == 0 ? d : -d;
  }
};

struct Mul : Arithmetic {
  static constexpr const char* name = "mul";
  static constexpr Cheap cheap = Cheap::if_one_operand_is_smaller;
  static constexpr Linear linear = Linear::in_each;
  ETCH_KERNEL static auto apply(const auto& a, const auto& b) { return math::multiply(a, b); }
  static constexpr Value tangent(int k, Value a, Value b, Value /*y*/, Value d) {
    return d * (k == 0 ? b : a);
  }
};

struct Div : Pointwise {
  static constexpr const char* name = "div";
  static constexpr Linear linear = Linear::in_first;
  ETCH_KERNEL static auto apply(const auto& a, const auto& b) { return math::divide(a, b); }
  static constexpr Value tangent(int k, Value /*a*/, Value b, Value y, Value d) {
    return k == 0 ? d / b : -(d * (y / b));
  }
};

struct Pow : Pointwise {
  static constexpr const char* name = "pow";
  ETCH_KERNEL static auto apply(const auto& a, const auto& b) { return math::pow(a, b); }
  // x^0 is constant in x, and 0^y in y, though the formulas give 0 times infinity there. The
  // inner choices keep that infinity out of higher derivatives.
  static constexpr Value tangent(int k, Value a, Value b, Value y, Value d) {
    const Value zero = number(a, 0);
    const Value one = number(a, 1);
    if (k == 0) {
      const Value has_inverse = greater_equal(unary<Abs>(a), number(a, facts_of(a.type()).least));
      const Value flat = binary<And>(unary<Not>(has_inverse), equal(b, zero));
      return d * (b * power(select(flat, one, a), b - 1));
    }
    const Value flat = binary<And>(equal(a, zero), greater_equal(b, zero));
    return d * (y * unary<Log>(select(flat, one, a)));
  }
};

/// The derivative for `a`, which is the result unless `loses`. A tie shares it.
constexpr Value share_of_extreme(Value a, Value b, Value loses, Value d) {
  return select(equal(a, b), d * 0.5, zero_where(loses, d));
}

struct Maximum : Arithmetic {
  static constexpr const char* name = "maximum";
  ETCH_KERNEL static auto apply(const auto& a, const auto& b) { return math::maximum(a, b); }
  static constexpr Value tangent(int k, Value a, Value b, Value /*y*/, Value d) {
    return share_of_extreme(a, b, k == 0 ? less(a, b) : less(b, a), d);
  }
};

struct Minimum : Arithmetic {
  static constexpr const char* name = "minimum";
  ETCH_KERNEL static auto apply(const auto& a, const auto& b) { return math::minimum(a, b); }
  static constexpr Value tangent(int k, Value a, Value b, Value /*y*/, Value d) {
    return share_of_extreme(a, b, k == 0 ? less(b, a) : less(a, b), d);
  }
};

struct Neg : Arithmetic {
  static constexpr const char* name = "neg";
  static constexpr Linear linear = Linear::in_all;
  ETCH_KERNEL static auto apply(const auto& x) { return -x; }
  static constexpr Value tangent(Value /*x*/, Value /*y*/, Value d) { return -d; }
};

struct Abs : Arithmetic {
  static constexpr const char* name = "abs";
  ETCH_KERNEL static auto apply(const auto& x) { return math::abs(x); }
  static constexpr Value tangent(Value x, Value /*y*/, Value d) {
    const Value zero = number(x, 0);
    return select(less(x, zero), -d, only_where(greater(x, zero), d));
  }
};

struct Exp : Pointwise {
  static constexpr const char* name = "exp";
  ETCH_KERNEL static auto apply(const auto& x) { return math::exp(x); }
  static constexpr Value tangent(Value /*x*/, Value y, Value d) { return d * y; }
};

struct Log : Pointwise {
  static constexpr const char* name = "log";
  ETCH_KERNEL static auto apply(const auto& x) { return math::log(x); }
  static constexpr Value tangent(Value x, Value /*y*/, Value d) { return d / x; }
};

struct Log1p : Pointwise {
  static constexpr const char* name = "log1p";
  ETCH_KERNEL static auto apply(const auto& x) { return math::log1p(x); }
  static constexpr Value tangent(Value x, Value /*y*/, Value d) { return d / (x + 1); }
};

struct Sqrt : Pointwise {
  static constexpr const char* name = "sqrt";
  ETCH_KERNEL static auto apply(const auto& x) { return math::sqrt(x); }
  static constexpr Value tangent(Value /*x*/, Value y, Value d) { return d / (y * 2); }
};

struct Rsqrt : Pointwise {
  static constexpr const char* name = "rsqrt";
  ETCH_KERNEL static auto apply(const auto& x) { return 1 / math::sqrt(x); }
  // In this order, since y^3 leaves the range of floats long before the whole product does.
  static constexpr Value tangent(Value /*x*/, Value y, Value d) { return d * -0.5 * y * y * y; }
};

struct Sin : Pointwise {
  static constexpr const char* name = "sin";
  ETCH_KERNEL static auto apply(const auto& x) { return math::sin(x); }
  static constexpr Value tangent(Value x, Value /*y*/, Value d) { return d * unary<Cos>(x); }
};

struct Cos : Pointwise {
  static constexpr const char* name = "cos";
  ETCH_KERNEL static auto apply(const auto& x) { return math::cos(x); }
  static constexpr Value tangent(Value x, Value /*y*/, Value d) { return d * -unary<Sin>(x); }
};

struct Atan2 : Pointwise {
  static constexpr const char* name = "atan2";
  ETCH_KERNEL static auto apply(const auto& a, const auto& b) { return math::atan2(a, b); }

  // The operands are scaled so that their squares stay in range. At the origin the slope is 0.
  static constexpr Value tangent(int k, Value a, Value b, Value /*y*/, Value d) {
    const Value size = stop_gradient(binary<Maximum>(unary<Abs>(a), unary<Abs>(b)));
    const Value origin = equal(size, number(a, 0));
    const Value scale = select(origin, number(a, 1), size);
    const Value p = a / scale;
    const Value q = b / scale;
    const Value squares = select(origin, number(a, 1), p * p + q * q);
    return d * ((k == 0 ? q : -p) / squares / scale);
  }
};

struct Erf : Pointwise {
  static constexpr const char* name = "erf";
  ETCH_KERNEL static auto apply(const auto& x) { return math::erf(x); }
  static constexpr Value tangent(Value x, Value /*y*/, Value d) {
    return d * (unary<Exp>(-(x * x)) * (2 * std::numbers::inv_sqrtpi));
  }
};

struct Tanh : Pointwise {
  static constexpr const char* name = "tanh";
  ETCH_KERNEL static auto apply(const auto& x) { return math::tanh(x); }
  static constexpr Value tangent(Value /*x*/, Value y, Value d) { return d * (1 - y * y); }
};

struct Sigmoid : Pointwise {
  static constexpr const char* name = "sigmoid";
  ETCH_KERNEL static auto apply(const auto& x) { return math::sigmoid(x); }
  static constexpr Value tangent(Value /*x*/, Value y, Value d) { return d * (y * (1 - y)); }
};

struct Softplus : Pointwise {
  static constexpr const char* name = "softplus";
  template <class V>
  ETCH_KERNEL static auto apply(const V& x) {
    return math::maximum(x, V(0)) + math::log1p(math::exp(-math::abs(x)));
  }
  static constexpr Value tangent(Value x, Value /*y*/, Value d) { return d * unary<Sigmoid>(x); }
};

struct Relu : Arithmetic {
  static constexpr const char* name = "relu";
  static constexpr bool commutes_with_max = true;
  template <class V>
  ETCH_KERNEL static auto apply(const V& x) {
    return math::select(x < V(0), V(0), x);  // NaN passes
  }
  // It tests the result, so that the operand need not be kept.
  static constexpr Value tangent(Value /*x*/, Value y, Value d) {
    return zero_where(less_equal(y, number(y, 0)), d);
  }
};

struct Less : Predicate<Domain::number> {
  static constexpr const char* name = "less";
  ETCH_KERNEL static auto apply(const auto& a, const auto& b) { return a < b; }
};

struct LessEqual : Predicate<Domain::number> {
  static constexpr const char* name = "less_equal";
  ETCH_KERNEL static auto apply(const auto& a, const auto& b) { return a <= b; }
};

struct Equal : Predicate<Domain::any> {
  static constexpr const char* name = "equal";
  ETCH_KERNEL static auto apply(const auto& a, const auto& b) { return a == b; }
};

struct And : Predicate<Domain::boolean> {
  static constexpr const char* name = "and";
  ETCH_KERNEL static auto apply(const auto& a, const auto& b) { return a & b; }
};

struct Or : Predicate<Domain::boolean> {
  static constexpr const char* name = "or";
  ETCH_KERNEL static auto apply(const auto& a, const auto& b) { return a | b; }
};

struct Not : Predicate<Domain::boolean> {
  static constexpr const char* name = "not";
  ETCH_KERNEL static auto apply(const auto& x) { return !x; }
};

struct Select : PointwiseOn<Domain::any> {
  static constexpr const char* name = "where";
  static constexpr Linear linear = Linear::in_all;
  ETCH_KERNEL static auto apply(const auto& condition, const auto& a, const auto& b) {
    return math::select(condition, a, b);
  }
  static constexpr Value tangent(int k, Value condition, Value /*a*/, Value /*b*/, Value /*y*/,
                                 Value d) {
    return k == 1 ? only_where(condition, d) : zero_where(condition, d);
  }
};

/// Every result is converted to its node's type, and every derivative to its value's.
struct Cast : PointwiseOn<Domain::any> {
  static constexpr const char* name = "cast";
  static constexpr Cheap cheap = Cheap::if_it_widens;
  static constexpr Linear linear = Linear::in_all;
  ETCH_KERNEL static auto apply(const auto& x) { return x; }
  static constexpr Value tangent(Value /*x*/, Value /*y*/, Value d) { return d; }
};

}  // namespace etch::detail::dsl
