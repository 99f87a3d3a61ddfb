// Saving trees.
#pragma once

#include <etch/detail/files.hpp>
#include <etch/detail/tree/leaves.hpp>

namespace etch {

/// Writes a tree with the names and layouts of PyTorch's `state_dict`: as npy or npz if the name
/// ends so, and otherwise as safetensors. A lone tensor is named "tensor". If it throws, or the
/// program is killed, a file that was there is still whole.
template <class Tree>
void save(const detail::Path& path, const Tree& tree) {
  using namespace detail;
  save_tensors(path, names_in<Owned<Tree>>(recast<Owned<Tree>>(tree)));
}

/// The content of the file that `save` would write.
template <class Tree>
std::vector<std::byte> to_bytes(const Tree& tree, Format format = Format::safetensors) {
  using namespace detail;
  return encode_tensors(format, names_in<Owned<Tree>>(recast<Owned<Tree>>(tree)));
}

}  // namespace etch
