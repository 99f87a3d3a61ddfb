// The element types, as values and as C++ types.
#pragma once

#include <cstdint>
#include <type_traits>

namespace etch::detail {

enum class DType : std::uint8_t { f32, f64, i32, i64, u8, boolean };

template <class T>
concept Element =
    std::is_same_v<T, float> || std::is_same_v<T, double> || std::is_same_v<T, std::int32_t> ||
    std::is_same_v<T, std::int64_t> || std::is_same_v<T, std::uint8_t> || std::is_same_v<T, bool>;

template <class T>
inline constexpr DType dtype_of = std::is_same_v<T, double>         ? DType::f64
                                  : std::is_same_v<T, std::int32_t> ? DType::i32
                                  : std::is_same_v<T, std::int64_t> ? DType::i64
                                  : std::is_same_v<T, std::uint8_t> ? DType::u8
                                  : std::is_same_v<T, bool>         ? DType::boolean
                                                                    : DType::f32;

/// Calls `f` with a zero of the C++ type that `type` names.
template <class F>
constexpr auto with_type(DType type, const F& f) {
  switch (type) {
    case DType::f64: return f(double{});
    case DType::i32: return f(std::int32_t{});
    case DType::i64: return f(std::int64_t{});
    case DType::u8: return f(std::uint8_t{});
    case DType::boolean: return f(bool{});
    case DType::f32: break;
  }
  return f(float{});
}

template <DType Type>
using TypeOf = std::conditional_t<
    Type == DType::f32, float,
    std::conditional_t<
        Type == DType::f64, double,
        std::conditional_t<
            Type == DType::i32, std::int32_t,
            std::conditional_t<Type == DType::i64, std::int64_t,
                               std::conditional_t<Type == DType::u8, std::uint8_t, bool>>>>>;

constexpr bool is_floating(DType type) { return type == DType::f32 || type == DType::f64; }

constexpr int size_of(DType type) {
  if (type == DType::f64 || type == DType::i64) return 8;
  return type == DType::f32 || type == DType::i32 ? 4 : 1;
}

constexpr const char* name_of(DType type) {
  constexpr const char* names[] = {"float", "double", "int32", "int64", "uint8", "bool"};
  return names[static_cast<int>(type)];
}

}  // namespace etch::detail
