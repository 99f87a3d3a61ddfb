// The one table of element types. All that depends on a type's properties reads them here, so a
// type without a row does not compile, and a kernel that lacks one refuses it.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

namespace etch::detail {

enum class DType : std::uint8_t { f32, f64, i32, i64, u8, boolean, count };

/// An element lies in memory as `S`. Fused kernels compute with it as `C`, and reductions add it up
/// as `A`. `Code` is its kind in NumPy's letters, by which the file formats know it.
template <class S, class C, class A, char Code>
struct ElementRow {
  using Stored = S;
  using Computed = C;
  using Accumulated = A;
  static constexpr char code = Code;
};

template <DType Type>
struct ElementType;

// clang-format off
template <> struct ElementType<DType::f32>     : ElementRow<float,        float,        double,       'f'> { static constexpr const char* name = "float"; };
template <> struct ElementType<DType::f64>     : ElementRow<double,       double,       double,       'f'> { static constexpr const char* name = "double"; };
template <> struct ElementType<DType::i32>     : ElementRow<std::int32_t, std::int32_t, std::int64_t, 'i'> { static constexpr const char* name = "int32"; };
template <> struct ElementType<DType::i64>     : ElementRow<std::int64_t, std::int64_t, std::int64_t, 'i'> { static constexpr const char* name = "int64"; };
template <> struct ElementType<DType::u8>      : ElementRow<std::uint8_t, std::uint8_t, std::int64_t, 'u'> { static constexpr const char* name = "uint8"; };
template <> struct ElementType<DType::boolean> : ElementRow<bool,         bool,         std::int64_t, 'b'> { static constexpr const char* name = "bool"; };
// clang-format on

template <DType Type>
using TypeOf = typename ElementType<Type>::Stored;

/// A row as a value.
struct ElementFacts {
  const char* name;
  char code;
  int size;
  bool floating;
  double lowest;  // finite
  double least;   // for a real type, the smallest positive number that has its full precision
  double (*round)(double);
};

template <class T>
constexpr double round_as(double number) {
  return static_cast<double>(static_cast<T>(number));
}

[[noreturn]] void throw_unsupported_type(DType type);

/// Some of the element types.
template <DType... Types>
struct TypeSet {
  static constexpr ElementFacts facts[sizeof...(Types)] = {
      {ElementType<Types>::name, ElementType<Types>::code, sizeof(TypeOf<Types>),
       std::is_floating_point_v<typename ElementType<Types>::Computed>,
       static_cast<double>(std::numeric_limits<TypeOf<Types>>::lowest()),
       static_cast<double>(std::numeric_limits<TypeOf<Types>>::min()), round_as<TypeOf<Types>>}...};

  static constexpr bool has(DType type) { return ((type == Types) || ...); }

  /// The one that is `T`, or else `DType::count`.
  template <class T>
  static constexpr DType find() {
    DType found = DType::count;
    static_cast<void>(((std::is_same_v<T, TypeOf<Types>> && (found = Types, true)) || ...));
    return found;
  }

  /// Calls `f` with a zero of the C++ type that `type` names. Throws if that is not in the set.
  template <class F>
  static constexpr auto visit(DType type, const F& f) {
    return visit_among<Types...>(type, f);
  }

 private:
  template <DType First, DType... Rest, class F>
  static constexpr auto visit_among(DType type, const F& f) {
    if (type == First) return f(TypeOf<First>{});
    if constexpr (sizeof...(Rest) > 0) {
      return visit_among<Rest...>(type, f);
    } else {
      throw_unsupported_type(type);
    }
  }
};

template <int... Numbers>
TypeSet<static_cast<DType>(Numbers)...> type_set_of(std::integer_sequence<int, Numbers...>);

using AllTypes =
    decltype(type_set_of(std::make_integer_sequence<int, static_cast<int>(DType::count)>{}));

/// The types that products, windows and random numbers have kernels for.
using RealTypes = TypeSet<DType::f32, DType::f64>;

/// Other integers are scattered as int64.
using ScatteredTypes = TypeSet<DType::f32, DType::f64, DType::i64>;

template <class T>
inline constexpr DType dtype_of = AllTypes::find<T>();

template <class T>
concept Element = (dtype_of<T> != DType::count);

/// What a reduction of `T` accumulates in.
template <class T>
using Widened = typename ElementType<dtype_of<T>>::Accumulated;

template <class F>
constexpr auto with_type(DType type, const F& f) {
  return AllTypes::visit(type, f);
}

constexpr const ElementFacts& facts_of(DType type) {
  return AllTypes::facts[static_cast<int>(type)];
}
constexpr bool is_floating(DType type) { return AllTypes::facts[static_cast<int>(type)].floating; }
constexpr int size_of(DType type) { return AllTypes::facts[static_cast<int>(type)].size; }
constexpr const char* name_of(DType type) { return facts_of(type).name; }

/// The element types that an op takes.
enum class Domain : std::uint8_t { any, number, real, boolean, index };

constexpr bool is_in(Domain domain, DType type) {
  switch (domain) {
    case Domain::number: return type != DType::boolean;
    case Domain::real: return is_floating(type);
    case Domain::boolean: return type == DType::boolean;
    case Domain::index: return type == DType::i64;
    case Domain::any: break;
  }
  return true;
}

}  // namespace etch::detail
