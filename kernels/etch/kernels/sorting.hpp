// The order that every back end sorts in.
#pragma once

#include <bit>
#include <etch/kernels/axis_map.hpp>
#include <limits>
#include <type_traits>

namespace etch::detail {

struct SortShape {
  AxisShape lines;
  Index kept;  // the positions that each line gives
  bool descending;
};

template <class T>
using SortKey = std::conditional_t<sizeof(T) <= 4, std::uint32_t, std::uint64_t>;

/// Keys rise in the order that is wanted. Zeros of both signs have one key, as have all NaNs.
template <class T>
ETCH_KERNEL SortKey<T> sort_key(T x, bool descending) {
  using Key = SortKey<T>;
  constexpr Key sign = Key{1} << (std::numeric_limits<Key>::digits - 1);
  Key key = ~Key{0};
  if constexpr (std::is_integral_v<T>) {
    key = static_cast<Key>(x) ^ sign;
  } else if (x == x) {
    const auto bits = std::bit_cast<Key>(x);
    key = bits > sign ? ~bits : bits | sign;
  }
  return descending ? ~key : key;
}

}  // namespace etch::detail
