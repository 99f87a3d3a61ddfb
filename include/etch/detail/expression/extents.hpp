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
  static constexpr dsl::Shape value{sizeof...(E), {dim_of(E)...}};
  using Tags = decltype((TypeList<>{} & ... & tags_of(E)));
};

using InvalidExtents = Extents<Invalid{}>;

template <>
struct Extents<Invalid{}> {
  static constexpr bool valid = false;
  static constexpr dsl::Shape value{};
  using Tags = TypeList<>;
};

/// What else a shape rule or a formula may take from template arguments.
struct Parameter {
  static constexpr bool valid = true;
  using Tags = TypeList<>;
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

template <class Inference, class Known, std::size_t... Axes>
auto extents_from(std::index_sequence<Axes...>)
    -> Extents<extent_from<Inference::outcome.shape.dims[Axes].offset,
                           Inference::outcome.shape.dims[Axes].scale,
                           Inference::outcome.shape.dims[Axes].names, Known>()...>;

/// Applies a shape rule to the values of `Sources`.
template <auto Rule, class... Sources>
struct Infer {
  static constexpr bool asked = (Sources::valid && ...);
  static constexpr dsl::Outcome outcome =
      asked ? within_limits(Rule(Sources::value...)) : dsl::Outcome{};

  static constexpr bool avoids(dsl::ShapeError error) { return outcome.error != error; }

  static constexpr auto extents() {
    static_assert(avoids(dsl::ShapeError::too_large),
                  "etch: an extent of the result passes 2^31 - 1");
    if constexpr (asked && outcome.error == dsl::ShapeError::none) {
      using Known = decltype((TypeList<>{} & ... & typename Sources::Tags{}));
      return decltype(extents_from<Infer, Known>(std::make_index_sequence<outcome.shape.rank>{})){};
    } else {
      return InvalidExtents{};
    }
  }
};

}  // namespace etch::detail
