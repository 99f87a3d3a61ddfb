// A group's space is the shape that it loops over. It has no axis of size 1. Each member has the
// same elements in the same row-major order, though some of the axes may be joined there.
//
// These functions read shapes in place, as lists of three words for each axis. In constant
// evaluation, making a `Shape` would cost more than all they do.
#pragma once

#include <etch/dsl/graph/word_pool.hpp>

namespace etch::detail::dsl {

class Spaces {
 public:
  /// How large a space is.
  struct Size {
    double weight;  // its elements, if each run-time name counts as 1
    Index names;    // 0 if it is static, and otherwise equal for spaces that grow alike
  };

  constexpr explicit Spaces(WordPool& pool) : pool_(pool) {}

  /// A node's shape without its axes of size 1.
  constexpr ListId of(ListId shape) {
    if (shape == empty_list) return shape;
    const int slot = shape % cached;
    if (known_[slot].shape != shape) {
      const ListId space = without(shape, 0);
      known_[slot] = {shape, space};
    }
    return known_[slot].space;
  }

  /// The axes of a space that are left when these are reduced.
  constexpr ListId without(ListId shape, AxisSet axes) {
    const Index* words = pool_.words.data + shape;
    Index items[3 * max_rank];
    int count = 0;
    for (int at = 1; at < words[0]; at += 3, axes >>= 1) {
      if ((axes & 1) != 0 || (words[at] == 1 && words[at + 2] == 0)) continue;
      items[count++] = words[at];
      items[count++] = words[at + 1];
      items[count++] = words[at + 2];
    }
    return count == words[0] ? shape : pool_.intern(items, count);
  }

  /// The axes of the space of `frame` along which `shape` is stretched when it is broadcast there.
  [[nodiscard]] constexpr AxisSet stretched(ListId shape, ListId frame) const {
    if (shape == frame) return 0;
    const Index* own = pool_.words.data + shape;
    const Index* whole = pool_.words.data + frame;
    AxisSet axes = 0;
    AxisSet bit = 1;
    for (Index at = 1, own_at = 1 + own[0] - whole[0]; at < whole[0]; at += 3, own_at += 3) {
      if (whole[at] == 1 && whole[at + 2] == 0) continue;
      if (own_at < 1 || (own[own_at] == 1 && own[own_at + 2] == 0)) axes |= bit;
      bit <<= 1;
    }
    return axes;
  }

  /// Whether splitting some axes of the space `coarse` gives `fine`. If so, `axes` of the first
  /// become those of the second.
  [[nodiscard]] constexpr bool splits(ListId coarse, ListId fine, AxisSet& axes) const {
    const Index* joined = pool_.words.data + coarse;
    const Index* parts = pool_.words.data + fine;
    if (joined[0] >= parts[0]) return false;
    AxisSet split_axes = 0;
    int part = 1;
    for (int at = 1; at < joined[0]; at += 3) {
      const Dim wanted{joined[at], joined[at + 1], joined[at + 2]};
      for (Dim covered = fixed(1); covered != wanted; part += 3) {
        if (part > parts[0] || wanted.is(0)) return false;
        covered = covered * Dim{parts[part], parts[part + 1], parts[part + 2]};
        if (contains(axes, at / 3)) split_axes |= 1U << part / 3;
      }
    }
    if (part < parts[0]) return false;
    axes = split_axes;
    return true;
  }

  constexpr Size size(ListId space) {
    const int slot = space % cached;
    if (measured_[slot].space == space + 1) return measured_[slot].size;
    const Index* words = pool_.words.data + space;
    Size size{1, 0};
    for (int at = 1; at < words[0]; at += 3) {
      size.weight *= static_cast<double>(words[at + 2] == 0 ? words[at] : words[at + 1]);
      size.names += words[at + 2] / max_rank + words[at + 2] % max_rank;
    }
    measured_[slot] = {space + 1, size};
    return size;
  }

  [[nodiscard]] constexpr int rank(ListId space) const {
    return static_cast<int>(pool_.words.data[space] / 3);
  }

 private:
  static constexpr int cached = 251;
  struct Known {
    ListId shape;
    ListId space;
  };
  struct Measured {
    ListId space;  // plus 1, so that 0 is none
    Size size;
  };

  WordPool& pool_;
  Known known_[cached] = {};
  Measured measured_[cached] = {};
};

}  // namespace etch::detail::dsl
