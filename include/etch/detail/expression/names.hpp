// The name that a run-time extent takes from its tag.
#pragma once

#include <etch/dsl/graph/opcodes.hpp>
#include <etch/dsl/graph/shape.hpp>
#include <utility>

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
  Name name{static_cast<dsl::NameId>(hash % (dsl::derived_bit - 1)) + 1, {}};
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

template <class... A, class... B>
TypeList<A..., B...> operator&(TypeList<A...>, TypeList<B...>);

/// The tag in a list that has this name.
template <dsl::NameId Id, class First, class... Rest>
constexpr auto find_tag(TypeList<First, Rest...> /*tags*/) {
  if constexpr (tag_name<First>.id == Id) {
    return static_cast<First*>(nullptr);
  } else {
    return find_tag<Id>(TypeList<Rest...>{});
  }
}

}  // namespace etch::detail
