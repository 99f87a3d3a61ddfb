// Run-time extents as types. A formula is a tag, or one of the four templates below over formulas.
#pragma once

#include <etch/detail/expression/names.hpp>
#include <etch/dsl/graph/algebra.hpp>

namespace etch::detail {

template <Index N>
struct Int;
template <class A, class B>
struct Plus;
template <class A, class B>
struct Times;
template <class A, class Divisor>
struct DividedBy;

/// A formula's tags, and its `Dim`.
template <class Tag>
struct Meaning {
  using Tags = TypeList<Tag>;
  static constexpr bool is_tag = true;
  static constexpr dsl::Dim in(dsl::Algebra& /*algebra*/) { return dsl::named(tag_name<Tag>.id); }
};

template <class... Parts>
struct Composite {
  using Tags = decltype((TypeList<>{} & ... & typename Meaning<Parts>::Tags{}));
  static constexpr bool is_tag = false;
};

template <Index N>
struct Meaning<Int<N>> : Composite<> {
  static constexpr dsl::Dim in(dsl::Algebra& /*algebra*/) { return dsl::fixed(N); }
};

template <class A, class B>
struct Meaning<Plus<A, B>> : Composite<A, B> {
  static constexpr dsl::Dim in(dsl::Algebra& algebra) {
    const dsl::Dim a = Meaning<A>::in(algebra);
    return algebra.add(a, Meaning<B>::in(algebra));
  }
};

template <class A, class B>
struct Meaning<Times<A, B>> : Composite<A, B> {
  static constexpr dsl::Dim in(dsl::Algebra& algebra) {
    const dsl::Dim a = Meaning<A>::in(algebra);
    return algebra.multiply(a, Meaning<B>::in(algebra));
  }
};

template <class A, Index N>
struct Meaning<DividedBy<A, Int<N>>> : Composite<A> {
  static constexpr dsl::Dim in(dsl::Algebra& algebra) {
    return algebra.divide(Meaning<A>::in(algebra), N);
  }
};

/// A source of an extent has `Tags` and `in`, as a `Meaning` does. These read what it defines.
template <class Source>
constexpr dsl::Dim dim_from() {
  dsl::Algebra algebra;
  return Source::in(algebra);
}

template <class Source>
constexpr dsl::Definition definition_from(dsl::NameId name) {
  dsl::Algebra algebra;
  Source::in(algebra);
  return algebra.definitions().of(name);
}

/// A null pointer to the formula of a `Dim` whose names the source knows.
template <class Source, Index Offset, Index Scale, Index Names>
constexpr auto formula_pointer();

template <class Source, Index Offset, Index Scale, Index Names>
using FormulaFrom =
    std::remove_pointer_t<decltype(formula_pointer<Source, Offset, Scale, Names>())>;

template <class Source, Index Offset, Index Scale, Index Names>
constexpr auto formula_pointer() {
  if constexpr (Names == 0) {
    return static_cast<Int<Offset>*>(nullptr);
  } else if constexpr (Offset != 0) {
    return static_cast<Plus<FormulaFrom<Source, 0, Scale, Names>, Int<Offset>>*>(nullptr);
  } else if constexpr (Scale != 1) {
    return static_cast<Times<Int<Scale>, FormulaFrom<Source, 0, 1, Names>>*>(nullptr);
  } else if constexpr (Names > dsl::name_mask) {
    return static_cast<Times<FormulaFrom<Source, 0, 1, (Names & dsl::name_mask)>,
                             FormulaFrom<Source, 0, 1, (Names >> dsl::name_bits)>>*>(nullptr);
  } else if constexpr (!dsl::is_derived(Names)) {
    return find_tag<Names>(typename Source::Tags{});
  } else {
    constexpr dsl::Definition own = definition_from<Source>(Names);
    using A = FormulaFrom<Source, own.left.offset, own.left.scale, own.left.names>;
    using B = FormulaFrom<Source, own.right.offset, own.right.scale, own.right.names>;
    using Other =
        std::conditional_t<own.operation == dsl::Operation::product, Times<A, B>, DividedBy<A, B>>;
    return static_cast<
        std::conditional_t<own.operation == dsl::Operation::sum, Plus<A, B>, Other>*>(nullptr);
  }
}

template <class Source>
struct Simplified {
  static constexpr dsl::Dim dim = dim_from<Source>();
  using Formula = FormulaFrom<Source, dim.offset, dim.scale, dim.names>;
};

template <int Size>
struct DefinitionWords {
  Index words[Size];
};

/// What a list of formulas brings to a shape rule or a graph.
template <class List>
struct Known;

template <class... Formulas>
struct Known<TypeList<Formulas...>> : Composite<Formulas...> {
  static constexpr void define([[maybe_unused]] dsl::Algebra& algebra) {
    (Meaning<Formulas>::in(algebra), ...);
  }

  /// How many words their definitions take.
  static constexpr int size() {
    if constexpr ((Meaning<Formulas>::is_tag && ...)) {
      return 0;
    } else {
      dsl::Algebra algebra;
      define(algebra);
      return algebra.definitions().size;
    }
  }
};

template <class List>
constexpr auto write_definitions() {
  DefinitionWords<Known<List>::size()> result{};
  {
    dsl::Algebra algebra;
    Known<List>::define(algebra);
    for (int k = 0; k < algebra.definitions().size; ++k)
      result.words[k] = algebra.definitions().words[k];
  }
  return result;
}

template <class List>
ETCH_LOCAL inline constexpr auto definition_words = write_definitions<List>();

template <class List>
constexpr dsl::Definitions definitions_of() {
  if constexpr (constexpr int size = Known<List>::size(); size > 0) {
    return {definition_words<List>.words, size};
  } else {
    return {};
  }
}

}  // namespace etch::detail
