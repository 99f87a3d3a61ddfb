// Takes rows from sequences and stacks results, for `scan` and `vmap` outside `jit`.
#include <algorithm>
#include <etch/detail/tree/rows.hpp>
#include <ranges>

namespace etch::detail {
namespace {

Index extent_of_leaf(const LeafRef& leaf, int axis) {
  return extent_at(*leaf.info, leaf.handle->sizes, axis);
}

std::string leaf_text(const LeafRef& leaf) { return shape_text(*leaf.info, leaf.handle->sizes); }

Index bytes_of(const LeafRef& leaf) {
  return element_count(*leaf.info, leaf.handle->sizes) * size_of(leaf.info->type);
}

/// Sets the sizes of the names that `from` has too.
void copy_sizes(const LeafRef& from, const LeafRef& to) {
  for (int k = 0; k < to.info->name_count; ++k) {
    const int own = from.info->find(to.info->names[k]->id);
    if (own < from.info->name_count) to.handle->sizes[k] = from.handle->sizes[own];
  }
}

}  // namespace

Index count_rows(LeafSpan sequences) {
  for (const LeafRef& leaf : sequences) {
    if (extent_of_leaf(leaf, 0) == extent_of_leaf(sequences[0], 0)) continue;
    throw Error("scan or vmap: axis 0 differs between " + leaf_text(sequences[0]) + " and " +
                leaf_text(leaf));
  }
  return sequences.empty() ? 0 : extent_of_leaf(sequences[0], 0);
}

void take_row(LeafSpan sequences, Index row, LeafSpan each) {
  for (std::size_t k = 0; k < each.size(); ++k) {
    *each[k].handle = {};
    copy_sizes(sequences[k], each[k]);
    const Index bytes = bytes_of(each[k]);
    const auto* all =
        static_cast<const std::byte*>(read_data(*sequences[k].handle, *sequences[k].info));
    std::copy_n(all + row * bytes, bytes,
                static_cast<std::byte*>(fresh_data(*each[k].handle, *each[k].info)));
  }
}

void size_stacks(LeafSpan stacks, std::initializer_list<LeafSpan> others) {
  for (const LeafRef& stack : stacks) {
    for (const LeafSpan tree : std::views::reverse(others)) {
      for (const LeafRef& from : std::views::reverse(tree)) copy_sizes(from, stack);
    }
    fresh_data(*stack.handle, *stack.info);
  }
}

void put_row(LeafSpan each, Index row, LeafSpan stacks) {
  for (std::size_t k = 0; k < each.size(); ++k) {
    for (int axis = 0; axis < each[k].info->shape.rank; ++axis) {
      if (extent_of_leaf(each[k], axis) == extent_of_leaf(stacks[k], axis + 1)) continue;
      throw Error("scan or vmap: a step gives " + leaf_text(each[k]) + ", which is no row of " +
                  type_text(*stacks[k].info) + " = " + leaf_text(stacks[k]) +
                  "; within a call, a name has one size");
    }
    const Index bytes = bytes_of(each[k]);
    if (bytes == 0) continue;
    std::copy_n(
        static_cast<const std::byte*>(read_data(*each[k].handle, *each[k].info)), bytes,
        static_cast<std::byte*>(write_data(*stacks[k].handle, *stacks[k].info)) + row * bytes);
  }
}

}  // namespace etch::detail
