// The one table of element types. All that depends on a type's properties reads them here, so a
// type without a row does not compile, and a kernel that lacks one refuses it.
#pragma once

#include <cstdint>
#include <etch/kernels/real16.hpp>
#include <limits>
#include <type_traits>
#include <utility>

namespace etch {

/// As an option of `nn::Linear` or `nn::Embedding`: its weight has `Bits`, 8 or 4, for each
/// element, and a scale for each 32. It is also the element type of such a weight.
template <int Bits>
struct Quantized {};

}  // namespace etch

namespace etch::detail {

/// First the types that loops compute with, then those that only store reals, and then those whose
/// elements have no bytes of their own.
enum class DType : std::uint8_t { f32, f64, i32, i64, i8, u8, boolean, bf16, f16, q8, q4, count };

constexpr bool is_16_bit(DType type) { return type == DType::bf16 || type == DType::f16; }
constexpr bool is_quantized(DType type) { return type == DType::q8 || type == DType::q4; }

/// The type that arithmetic on these elements has.
constexpr DType computed_type(DType type) { return type >= DType::bf16 ? DType::f32 : type; }

/// An element lies in memory as `S`. Fused kernels compute with it as `C`, and reductions add it up
/// as `A`. `Code` is its kind, by which the file formats know it: NumPy's letter, where there is
/// one.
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
template <> struct ElementType<DType::i8>      : ElementRow<std::int8_t,  std::int8_t,  std::int64_t, 'i'> { static constexpr const char* name = "int8"; };
template <> struct ElementType<DType::u8>      : ElementRow<std::uint8_t, std::uint8_t, std::int64_t, 'u'> { static constexpr const char* name = "uint8"; };
template <> struct ElementType<DType::boolean> : ElementRow<bool,         bool,         std::int64_t, 'b'> { static constexpr const char* name = "bool"; };
template <> struct ElementType<DType::bf16>    : ElementRow<bfloat16,     float,        double,       'B'> { static constexpr const char* name = "bfloat16"; };
template <> struct ElementType<DType::f16>     : ElementRow<float16,      float,        double,       'f'> { static constexpr const char* name = "float16"; };
template <> struct ElementType<DType::q8>      : ElementRow<Quantized<8>, float,        double,       'Q'> { static constexpr const char* name = "quantized8"; };
template <> struct ElementType<DType::q4>      : ElementRow<Quantized<4>, float,        double,       'q'> { static constexpr const char* name = "quantized4"; };
// clang-format on

template <DType Type>
using TypeOf = typename ElementType<Type>::Stored;

/// A row as a value.
struct ElementFacts {
  const char* name;
  char code;
  int size;
  bool floating;  // and so differentiated
  double lowest;  // finite
  double least;   // for a real type, the smallest positive number that has its full precision
  double (*round)(double);
};

template <class T>
constexpr double round_as(double number) {
  return static_cast<double>(static_cast<T>(number));
}

template <class T>
concept RealElement = std::is_floating_point_v<T> || Real16<T>;

template <class T>
concept QuantizedElement = std::is_same_v<T, Quantized<8>> || std::is_same_v<T, Quantized<4>>;

/// What arithmetic on `T` is done in.
template <class T>
using Computed = std::conditional_t<Real16<T> || QuantizedElement<T>, float, T>;

template <DType Type>
constexpr ElementFacts facts_for() {
  using Row = ElementType<Type>;
  using T = std::conditional_t<is_quantized(Type), std::int8_t, TypeOf<Type>>;
  return {Row::name,
          Row::code,
          sizeof(T),
          RealElement<T>,
          static_cast<double>(std::numeric_limits<T>::lowest()),
          static_cast<double>(std::numeric_limits<T>::min()),
          round_as<T>};
}

[[noreturn]] void throw_unsupported_type(DType type);

/// Some of the element types.
template <DType... Types>
struct TypeSet {
  static constexpr ElementFacts facts[sizeof...(Types)] = {facts_for<Types>()...};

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

template <DType End>
using TypesBefore = decltype(type_set_of(std::make_integer_sequence<int, static_cast<int>(End)>{}));

using TableTypes = TypesBefore<DType::count>;

/// The types of plain arrays: all but the quantised ones.
using AllTypes = TypesBefore<DType::q8>;

/// The types that loops compute with.
using ComputedTypes = TypesBefore<DType::bf16>;

/// The types of parameters.
using ParameterTypes = TypeSet<DType::f32, DType::f64, DType::bf16, DType::f16>;

/// The types that a kernel which computes in `float` may read.
using FloatStorage = TypeSet<DType::f32, DType::bf16, DType::f16>;

/// The types that products, windows and random numbers have kernels for.
using RealTypes = TypeSet<DType::f32, DType::f64>;

/// Other integers are scattered as int64.
using ScatteredTypes = TypeSet<DType::f32, DType::f64, DType::i64>;

template <class T>
inline constexpr DType dtype_of = TableTypes::find<T>();

template <class T>
concept Element = AllTypes::has(dtype_of<T>);

/// What a reduction of `T` accumulates in.
template <class T>
using Widened = typename ElementType<dtype_of<T>>::Accumulated;

template <class F>
constexpr auto with_type(DType type, const F& f) {
  return AllTypes::visit(type, f);
}

constexpr const ElementFacts& facts_of(DType type) {
  return TableTypes::facts[static_cast<int>(type)];
}
constexpr bool is_floating(DType type) {
  return TableTypes::facts[static_cast<int>(type)].floating;
}
constexpr int size_of(DType type) { return TableTypes::facts[static_cast<int>(type)].size; }
constexpr const char* name_of(DType type) { return facts_of(type).name; }

/// The element types that an op takes.
enum class Domain : std::uint8_t { any, number, real, boolean, index };

constexpr bool is_in(Domain domain, DType type) {
  switch (domain) {
    case Domain::number: return type != DType::boolean && !is_quantized(type);
    case Domain::real: return is_floating(type);
    case Domain::boolean: return type == DType::boolean;
    case Domain::index: return type == DType::i64;
    case Domain::any: break;
  }
  return true;
}

}  // namespace etch::detail
