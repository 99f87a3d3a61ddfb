// Shapes as types, and the way from a shape rule's value back to a type.
#pragma once

#include <etch/detail/expression/tensor_info.hpp>
#include <limits>

namespace etch::detail {

/// The only extent of the result of an op that did not compile. Every op accepts and returns it in
/// silence, so that one mistake gives one error.
struct Invalid {};

template <auto... E>
struct Extents {
  static constexpr bool valid = true;
  static constexpr dsl::Shape value{sizeof...(E), {dim_of<E>()...}};
  using Formulas = FormulasOf<E...>;
};

using InvalidExtents = Extents<Invalid{}>;

template <>
struct Extents<Invalid{}> {
  static constexpr bool valid = false;
  static constexpr dsl::Shape value{};
  using Formulas = TypeList<>;
};

/// The extents that an op takes as template arguments.
template <auto... E>
using ExtentArguments =
    std::conditional_t<sizeof...(E) <= max_rank && (ExtentArgument<decltype(E)> && ...),
                       Extents<as_extent<E>...>, InvalidExtents>;

/// What else a shape rule or a formula may take from template arguments.
struct Parameter {
  static constexpr bool valid = true;
  using Formulas = TypeList<>;
};

template <int... N>
struct Ints : Parameter {
  static constexpr dsl::Numbers value = [] {
    dsl::Numbers numbers{};
    (numbers.push(N), ...);
    return numbers;
  }();
};

constexpr dsl::Outcome within_limits(const dsl::Outcome& outcome) {
  constexpr Index limit = std::numeric_limits<int>::max();
  for (int axis = 0; axis < outcome.shape.rank; ++axis) {
    const dsl::Dim& dim = outcome.shape.dims[axis];
    if (dim.offset > limit || dim.scale > limit) return dsl::refuse(dsl::ShapeError::too_large);
  }
  return outcome;
}

constexpr dsl::Outcome with_new_algebra(dsl::Outcome (*apply)(dsl::Algebra&)) {
  dsl::Outcome outcome{};
  {
    dsl::Algebra algebra;
    outcome = apply(algebra);
  }
  return outcome;
}

/// The source of one extent of a rule's result.
template <class Inference, std::size_t Axis>
struct InferredAxis {
  using Tags = typename Known<typename Inference::Formulas>::Tags;

  static constexpr dsl::Dim in(dsl::Algebra& algebra) {
    return algebra.canonical(Inference::apply(algebra).shape.dims[Axis]);
  }
};

/// Most extents are a number or one name, and need no second run of the rule.
template <class Inference, std::size_t Axis>
constexpr auto inferred_extent() {
  constexpr dsl::Dim dim = Inference::outcome.shape.dims[Axis];
  if constexpr (dim.is_static()) {
    return static_cast<int>(dim.offset);
  } else if constexpr (dim == dsl::named(dim.name(0)) && !dim.has_derived_name()) {
    return Runtime<FormulaFrom<InferredAxis<Inference, Axis>, 0, 1, dim.names>>{};
  } else {
    return extent_from<InferredAxis<Inference, Axis>>();
  }
}

template <class Inference, std::size_t... Axes>
auto extents_from(std::index_sequence<Axes...>) -> Extents<inferred_extent<Inference, Axes>()...>;

/// Applies a shape rule to the values of `Sources`. A rule that computes with extents takes an
/// algebra first.
template <auto Rule, class... Sources>
struct Infer {
  using Formulas = decltype((TypeList<>{} & ... & typename Sources::Formulas{}));

  static constexpr dsl::Outcome apply(dsl::Algebra& algebra) {
    Known<Formulas>::define(algebra);
    if constexpr (requires { Rule(algebra, Sources::value...); }) {
      return within_limits(Rule(algebra, Sources::value...));
    } else {
      return within_limits(Rule(Sources::value...));
    }
  }

  static constexpr bool asked = (Sources::valid && ...);
  static constexpr dsl::Outcome outcome = asked ? with_new_algebra(apply) : dsl::Outcome{};

  static constexpr bool avoids(dsl::ShapeError error) { return outcome.error != error; }

  static constexpr auto extents() {
    static_assert(avoids(dsl::ShapeError::too_large),
                  "etch: an extent of the result passes 2^31 - 1");
    if constexpr (asked && outcome.error == dsl::ShapeError::none) {
      return decltype(extents_from<Infer>(std::make_index_sequence<outcome.shape.rank>{})){};
    } else {
      return InvalidExtents{};
    }
  }
};

}  // namespace etch::detail
