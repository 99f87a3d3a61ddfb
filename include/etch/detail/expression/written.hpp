// Extents as template arguments: an `int`, a `Runtime` of a formula, or a written formula.
//
// An operator's result has a type that cannot depend on its operands' values. So the numbers of
// `(height + 1) / 2` must be in its value, and nvcc mishandles class types there. It is therefore
// an enumeration, whose type names one formula `x`, and whose value holds `m * ((k * x + a) / b) +
// c`.
#pragma once

#include <etch/detail/expression/formulas.hpp>
#include <etch/detail/trace/advice.hpp>

namespace etch {

template <class Tag>
struct Runtime;

}  // namespace etch

namespace etch::detail {

template <class X>
struct Derived {
  // NOLINTNEXTLINE(performance-enum-size)
  enum class Extent : std::int64_t {};

  friend constexpr X* inner_formula(Extent /*extent*/) { return nullptr; }
};

template <class X>
constexpr X* inner_formula(Runtime<X> /*extent*/) {
  return nullptr;
}

template <class E>
concept RuntimeExtent = requires(E extent) { inner_formula(extent); };

template <RuntimeExtent E>
using InnerFormula = std::remove_pointer_t<decltype(inner_formula(E{}))>;

/// The numbers around `x`.
struct Coefficients {
  Index m = 1;
  Index c = 0;
  Index k = 1;
  Index a = 0;
  Index b = 1;

  friend constexpr bool operator==(const Coefficients&, const Coefficients&) = default;

  constexpr dsl::Dim around(dsl::Algebra& algebra, const dsl::Dim& x) const {
    const dsl::Dim quotient = algebra.divide(x * dsl::fixed(k) + dsl::fixed(a), b);
    return algebra.canonical(quotient * dsl::fixed(m) + dsl::fixed(c));
  }

  /// Each is a signed digit of the value. Without a divisor, only two are needed, and `x + c` is
  /// the number `c`, as compilers print it.
  [[nodiscard]] constexpr Index encode() const {
    if (b == 1) return c + (m - 1) * (Index{1} << 32);
    Index code = 0;
    const Index digits[] = {m, c, k, a, b};
    for (int i = 4; i >= 0; --i) code = code * (Index{1} << bits[i]) + digits[i];
    return code + divided;
  }

  static constexpr Coefficients decode(Index code) {
    const auto take = [&code](int width) {
      const Index radix = Index{1} << width;
      const Index rest = floor_div(code + radix / 2, radix);
      return std::exchange(code, rest) - rest * radix;
    };
    if (code < divided) {
      const Index c = take(32);
      return {code + 1, c};
    }
    code -= divided;
    return {take(bits[0]), take(bits[1]), take(bits[2]), take(bits[3]), code};
  }

  [[nodiscard]] constexpr bool fit() const {
    const auto has_room = [](Index digit, int width) {
      return digit >= -(Index{1} << (width - 1)) && digit < Index{1} << (width - 1);
    };
    if (b == 1) return has_room(c, 32) && has_room(m, 31);
    return has_room(m, bits[0]) && has_room(c, bits[1]) && has_room(k, bits[2]) &&
           has_room(a, bits[3]) && has_room(b, bits[4]);
  }

 private:
  static constexpr Index divided = Index{1} << 62;
  static constexpr int bits[] = {14, 12, 8, 14, 14};
};

/// An extent as coefficients around a product of names.
struct ExtentSpelling {
  Coefficients numbers;
  Index names;
};

constexpr ExtentSpelling spelling_of(const dsl::Algebra& algebra, const dsl::Dim& dim) {
  if (dsl::is_derived(dim.name(0)) && dim.name(1) == 0) {
    const dsl::Definition own = algebra.definitions().of(dim.names);
    if (own.operation == dsl::Operation::quotient) {
      return {{dim.scale, dim.offset, own.left.scale, own.left.offset, own.right.offset},
              own.left.names};
    }
  }
  return {{dim.scale, dim.offset}, dim.names};
}

template <class Source>
constexpr ExtentSpelling spelling_from() {
  dsl::Algebra algebra;
  return spelling_of(algebra, Source::in(algebra));
}

/// The one template argument that ops give for a source's extent. It is what a user would write,
/// where that can be written.
template <class Source>
constexpr auto extent_from() {
  constexpr ExtentSpelling spelling = spelling_from<Source>();
  if constexpr (spelling.names == 0) {
    return static_cast<int>(spelling.numbers.c);
  } else if constexpr (spelling.numbers == Coefficients{} || !spelling.numbers.fit()) {
    return Runtime<typename Simplified<Source>::Formula>{};
  } else {
    using X = FormulaFrom<Source, 0, 1, spelling.names>;
    return static_cast<typename Derived<X>::Extent>(spelling.numbers.encode());
  }
}

template <RuntimeExtent E>
constexpr Coefficients coefficients_of(E extent) {
  if constexpr (std::is_enum_v<E>) {
    return Coefficients::decode(static_cast<Index>(extent));
  } else {
    return {};
  }
}

/// The source of a run-time extent.
template <auto E>
struct Written {
  using X = InnerFormula<decltype(E)>;
  using Tags = typename Meaning<X>::Tags;

  static constexpr dsl::Dim in(dsl::Algebra& algebra) {
    return coefficients_of(E).around(algebra, Meaning<X>::in(algebra));
  }
};

/// Whether an extent is more than an `int` or one name.
template <class E>
inline constexpr bool is_formula = false;
template <RuntimeExtent E>
inline constexpr bool is_formula<E> = std::is_enum_v<E> || !Meaning<InnerFormula<E>>::is_tag;

/// What may stand for an extent where a layer or an option takes one.
template <class E>
concept ExtentArgument = RuntimeExtent<E> || std::is_integral_v<E> || std::is_enum_v<E>;

template <auto E>
constexpr auto canonical_extent() {
  if constexpr (is_formula<decltype(E)>) {
    return extent_from<Written<E>>();
  } else if constexpr (!ExtentArgument<decltype(E)> || RuntimeExtent<decltype(E)>) {
    return E;
  } else {
    constexpr bool fits = static_cast<decltype(E)>(static_cast<int>(E)) == E;
    static_assert(fits, "etch: an extent passes 2^31 - 1");
    return static_cast<int>(E);
  }
}

/// Equal extents give one value of one type.
template <auto E>
inline constexpr auto as_extent = canonical_extent<E>();

/// Through this, clang prints the formula itself, and not how it was reached.
template <class Formula>
constexpr auto runtime_of() {
  return Runtime<Formula>{};
}

/// The same as a `Runtime`, whose type spells all of the formula.
template <auto E>
constexpr auto spelled_out() {
  if constexpr (is_formula<std::remove_cv_t<decltype(as_extent<E>)>>) {
    return runtime_of<typename Simplified<Written<E>>::Formula>();
  } else {
    return as_extent<E>;
  }
}

template <auto E>
constexpr dsl::Dim dim_of() {
  if constexpr (is_formula<decltype(E)>) {
    return Simplified<Written<E>>::dim;
  } else if constexpr (RuntimeExtent<decltype(E)>) {
    return dsl::named(tag_name<InnerFormula<decltype(E)>>.id);
  } else {
    return dsl::fixed(as_extent<E>);
  }
}

/// A list of an extent's formula, or of none if it is static.
template <auto E>
constexpr auto formula_list() {
  if constexpr (RuntimeExtent<decltype(spelled_out<E>())>) {
    return TypeList<InnerFormula<decltype(spelled_out<E>())>>{};
  } else {
    return TypeList<>{};
  }
}

template <auto... E>
using FormulasOf = decltype((TypeList<>{} & ... & formula_list<E>()));

}  // namespace etch::detail
