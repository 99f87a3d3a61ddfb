// Saving trees.
#pragma once

#include <etch/detail/tree.hpp>
#include <string>
#include <vector>

namespace etch {

namespace detail {

struct NamedTensor {
  std::string name;
  const Handle* handle;
  const TensorInfo* info;
};

/// `path` with one more level: "blocks.0" and "conv" give "blocks.0.conv".
std::string child_path(const std::string& path, Key key);

struct NameCollector {
  std::vector<NamedTensor>& tensors;
  const std::string& parent;

  template <class T>
  void operator()(Key key, const T& tree) const {
    const std::string path = child_path(parent, key);
    if constexpr (is_tensor<T>) {
      tensors.push_back({path, &Access::handle(tree), &info_for<T>()});
    } else {
      const NameCollector inner{tensors, path};
      for_each_child(inner, tree);
    }
  }
};

void save_safetensors(const std::string& path, const std::vector<NamedTensor>& tensors);

}  // namespace detail

/// Writes a tree as safetensors, with the names and layouts of PyTorch's `state_dict`. A lone
/// tensor is named "tensor". If it throws, a file that was there is still whole.
template <class Tree>
void save(const std::string& path, const Tree& tree) {
  if constexpr (Expression<Tree> && !detail::is_tensor<Tree>) {
    save(path, eval(tree));
  } else if constexpr (decltype(detail::check_tree<detail::FlawOf<Tree>>())::value) {
    std::vector<detail::NamedTensor> tensors;
    detail::NameCollector{tensors, ""}({detail::is_tensor<Tree> ? "tensor" : ""}, tree);
    detail::save_safetensors(path, tensors);
  }
}

}  // namespace etch
