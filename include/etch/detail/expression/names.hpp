// How run-time extents are spelled as template arguments, and what `Dim` each one means.
#pragma once

#include <etch/detail/trace/advice.hpp>
#include <etch/dsl/graph/opcodes.hpp>
#include <etch/dsl/graph/shape.hpp>
#include <utility>

namespace etch {
template <class Tag>
struct Runtime;
}

namespace etch::detail {

using dsl::TypeList;

struct Name {
  dsl::NameId id;
  char text[32];  // the tag's own name with a small first letter, cut to fit
};

constexpr Name read_name(const char* signature) {
  const char* begin = signature;
  while (*begin++ != '=') {
  }
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a, over the qualified name
  const char* last_word = begin;
  for (const char* c = begin; *c != ']' && *c != ';' && *c != 0; ++c) {
    if (*c == ':' || *c == ' ') last_word = c + 1;
    hash = (hash ^ static_cast<unsigned char>(*c)) * 0x100000001b3;
  }
  Name name{static_cast<dsl::NameId>(hash % dsl::name_mask) + 1, {}};
  for (int i = 0; i < 31 && last_word[i] != ']' && last_word[i] != ';' && last_word[i] != 0; ++i) {
    const bool lowers = i == 0 && last_word[i] >= 'A' && last_word[i] <= 'Z';
    name.text[i] = static_cast<char>(lowers ? last_word[i] - 'A' + 'a' : last_word[i]);
  }
  return name;
}

template <class Tag>
constexpr Name name_from_signature() {
  return read_name(__PRETTY_FUNCTION__);
}

template <class Tag>
inline constexpr Name tag_name = name_from_signature<Tag>();

/// `scale * (product of the tags' sizes) + offset`, such as `batch * 64` or `length - 2`. The
/// numbers must be in the value, and nvcc mishandles class types there, so it is an enumeration.
template <class... Tags>
struct Derived {
  // NOLINTNEXTLINE(performance-enum-size)
  enum class Extent : std::int64_t {};
  friend constexpr TypeList<Tags...> tags_of(Extent /*extent*/) { return {}; }
};

inline constexpr Index scale_unit = Index{1} << 32;

template <class Tag>
constexpr TypeList<Tag> tags_of(Runtime<Tag> /*extent*/) {
  return {};
}
constexpr TypeList<> tags_of(int /*extent*/) { return {}; }

template <class E>
concept RuntimeExtent = !std::is_convertible_v<E, int> && requires(E extent) { tags_of(extent); };

template <class... Tags>
constexpr dsl::Dim product_of(TypeList<Tags...> /*tags*/) {
  return (dsl::fixed(1) * ... * dsl::named(tag_name<Tags>.id));
}

template <class E>
constexpr dsl::Dim dim_of(E extent) {
  if constexpr (!RuntimeExtent<E>) {
    return dsl::fixed(extent);
  } else if constexpr (std::is_enum_v<E>) {
    const Index scale = (static_cast<Index>(extent) + scale_unit / 2) / scale_unit;
    return {static_cast<Index>(extent) - scale * scale_unit, scale,
            product_of(tags_of(extent)).names};
  } else {
    return product_of(tags_of(extent));
  }
}

template <class... A, class... B>
TypeList<A..., B...> operator&(TypeList<A...>, TypeList<B...>);

/// The tag in a list that has this name.
template <dsl::NameId Id, class First, class... Rest>
constexpr auto find_tag(TypeList<First, Rest...> /*tags*/) {
  if constexpr (tag_name<First>.id == Id) {
    return TypeList<First>{};
  } else {
    return find_tag<Id>(TypeList<Rest...>{});
  }
}

/// The tags of a product of names, in the product's order.
template <Index Names, class Known>
constexpr auto factors_of() {
  if constexpr (Names <= 0) {
    return TypeList<>{};
  } else {
    return decltype(find_tag < Names & dsl::name_mask > (Known{}) &
                    factors_of<(Names >> dsl::name_bits), Known>()){};
  }
}

template <class... Tags>
constexpr auto derived_extent(TypeList<Tags...> /*tags*/, const dsl::Dim& dim) {
  if (dim.names <= 0 || dim.scale < 0) {
    advice::a_runtime_extent_may_only_be_shifted_scaled_or_multiplied_by_two_other_names();
  }
  return static_cast<typename Derived<Tags...>::Extent>(dim.scale * scale_unit + dim.offset);
}

template <class Tag>
constexpr Runtime<Tag> plain_extent(TypeList<Tag> /*tag*/) {
  return {};
}

/// The template argument that means a `Dim`.
template <Index Offset, Index Scale, Index Names, class Known>
constexpr auto extent_from() {
  if constexpr (Names == 0) {
    return static_cast<int>(Offset);
  } else if constexpr (Offset == 0 && Scale == 1 && Names <= dsl::name_mask) {
    return plain_extent(factors_of<Names, Known>());
  } else {
    return derived_extent(factors_of<Names, Known>(), {Offset, Scale, Names});
  }
}

// These are found through `Derived`, and through the base class of `Runtime`.
struct ExtentArithmetic {};

template <RuntimeExtent A, RuntimeExtent B>
constexpr auto operator*(A a, B b) {
  using Known = decltype(tags_of(a) & tags_of(b));
  return derived_extent(factors_of<product_of(Known{}).names, Known>(), dim_of(a) * dim_of(b));
}
template <RuntimeExtent E>
constexpr auto operator*(E extent, int factor) {
  return derived_extent(tags_of(extent), dim_of(extent) * dsl::fixed(factor));
}
template <RuntimeExtent E>
constexpr auto operator+(E extent, int shift) {
  return derived_extent(tags_of(extent), dim_of(extent) + dsl::fixed(shift));
}
template <RuntimeExtent E>
constexpr auto operator*(int factor, E extent) {
  return extent * factor;
}
template <RuntimeExtent E>
constexpr auto operator+(int shift, E extent) {
  return extent + shift;
}
template <RuntimeExtent E>
constexpr auto operator-(E extent, int shift) {
  return extent + -shift;
}

}  // namespace etch::detail
