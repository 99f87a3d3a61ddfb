// A primitive's parameters as the one integer that a node has for them, its attribute.
//
// They are an integer, an enumeration or a struct without padding. What fits in a word is the
// attribute itself. Anything longer is a list in the pool, so equal parameters are equal numbers.
#pragma once

#include <bit>
#include <etch/dsl/graph/word_pool.hpp>

namespace etch::detail::dsl {

enum class NoParameters : std::uint8_t {};

/// Parameters of any length, which are in the pool already.
struct List {
  Index id;
};

template <class P>
inline constexpr bool is_pooled = sizeof(P) > sizeof(Index) || std::is_same_v<P, List>;

template <class P>
struct WordsOf {
  static_assert(std::has_unique_object_representations_v<P> && sizeof(P) % sizeof(Index) == 0,
                "parameters must fill whole words, without padding; use Index and WideBool");
  static constexpr int count = sizeof(P) / sizeof(Index);
  Index items[count];
};

template <class P>
constexpr Index store_parameters(WordPool& pool, const P& parameters) {
  if constexpr (!std::is_class_v<P>) {
    return static_cast<Index>(parameters);
  } else {
    const auto words = std::bit_cast<WordsOf<P>>(parameters);
    return words.count == 1 ? words.items[0] : pool.intern(words.items, words.count);
  }
}

template <class P>
constexpr P load_parameters(const Index* pool, Index attribute) {
  if constexpr (!std::is_class_v<P>) {
    return static_cast<P>(attribute);
  } else {
    WordsOf<P> words{{attribute}};
    for (int k = 0; words.count > 1 && k < words.count; ++k)
      words.items[k] = pool[attribute + 1 + k];
    return std::bit_cast<P>(words);
  }
}

}  // namespace etch::detail::dsl
