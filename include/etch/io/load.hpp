// Loading trees. The source is a file's name, or a contiguous range of its bytes. Its content says
// whether it is safetensors, npy, npz or IDX.
#pragma once

#include <etch/detail/files.hpp>
#include <etch/detail/tree/leaves.hpp>

namespace etch {

/// Replaces a tree's tensors by those of the same names. A lone tensor takes the file's only one.
/// If it throws, the tree is as it was.
template <int = 0, class Tree>  // the `int` keeps `load<Tree>` from meaning this one
LoadReport load(const detail::Source& source, Tree&& tree, const LoadOptions& options = {}) {
  using namespace detail;
  static_assert(refers_to_writable<Tree>,
                "load: it needs the tree itself, not const and not a copy");
  return load_tensors(source, names_in(tree), options, is_tensor<std::remove_cvref_t<Tree>>);
}

/// A tensor or a tree of type `Tree`. Run-time extents take their sizes from the file.
template <class Tree>
[[nodiscard]] Tree load(const detail::Source& source, const LoadOptions& options = {}) {
  Tree tree;
  load(source, tree, options);
  return tree;
}

/// The tensor that has exactly this key.
template <Expression X, std::convertible_to<std::string_view> Text>
[[nodiscard]] X load(const detail::Source& source, const Text& key) {
  X tensor;
  detail::load_key(source, key, detail::Access::handle(tensor), detail::info_for<X>());
  return tensor;
}

}  // namespace etch
