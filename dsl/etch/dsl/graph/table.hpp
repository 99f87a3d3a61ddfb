#pragma once

namespace etch::detail::dsl {

/// An array with a fixed capacity, for what there is one of for each node.
///
/// In constant evaluation the compilers pay only for the part that is used. And g++ evaluates
/// `table.data[i].member` about twice as fast as the same through a pointer or a reference, with a
/// thirtieth of the garbage. So the hot loops spell each access out, or copy an item to a local.
template <class T, int Capacity>
struct Table {
  int size = 0;
#if defined(__NVCC__)
  T data[Capacity];  // its front end would write every zero
#else
  T data[Capacity] = {};  // clang would otherwise visit every item
#endif

  constexpr Table() {}  // NOLINT(modernize-use-equals-default): that would zero the items.
};

}  // namespace etch::detail::dsl
