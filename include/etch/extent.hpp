// Extents that are known only at run time, and their sizes.
#pragma once

#include <etch/detail/expression/extent_arithmetic.hpp>
#include <etch/error.hpp>
#include <initializer_list>

namespace etch {

namespace detail {

/// The most run-time names in one tensor's type.
inline constexpr int max_names = 8;

struct NamedSize {
  const Name* name;
  Index value;
};

}  // namespace detail

/// Names an extent: `inline constexpr Runtime<struct Edge> edge;`. Within one call, a name has one
/// size. Extents add, subtract and multiply, and one divided by an `int` rounds down.
template <class Tag>
struct Runtime : detail::ExtentArithmetic {
  /// Gives the name a size, as in `zeros<Images>({batch = 64})`.
  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  constexpr detail::NamedSize operator=(std::int64_t size) const {
    static_assert(detail::Meaning<Tag>::is_tag, "sizes: give each name its size, not a formula");
    return {&detail::tag_name<Tag>, size};
  }
};

namespace detail {
struct Batch;
struct Length;
}  // namespace detail

/// The number of samples.
inline constexpr Runtime<detail::Batch> batch{};
/// The length of a sequence.
inline constexpr Runtime<detail::Length> length{};

/// A formula as a name, for use in a larger one: `named<height / 2> * named<width / 2>`.
template <auto Extent>
inline constexpr auto named = detail::spelled_out<Extent>();

/// Sizes for run-time extents: `{batch = 64, length = 10}`, or `sizes_of(x)`.
class Sizes {
 public:
  constexpr Sizes() = default;
  constexpr Sizes(std::initializer_list<detail::NamedSize> sizes) {
    for (const detail::NamedSize& size : sizes) add(size);
  }

  [[nodiscard]] constexpr const detail::NamedSize* begin() const { return sizes_; }
  [[nodiscard]] constexpr const detail::NamedSize* end() const { return sizes_ + count_; }

  /// Sets one more size. Throws if its name already has a different one.
  constexpr void add(const detail::NamedSize& size) {
    for (const detail::NamedSize& known : *this) {
      if (known.name->id != size.name->id) continue;
      if (known.value != size.value) throw_conflict(known, size);
      return;
    }
    if (count_ == detail::max_names) throw Error("sizes: there are more than 8 names");
    sizes_[count_++] = size;
  }

 private:
  [[noreturn]] static void throw_conflict(const detail::NamedSize& first,
                                          const detail::NamedSize& second);

  detail::NamedSize sizes_[detail::max_names] = {};
  int count_ = 0;
};

}  // namespace etch
