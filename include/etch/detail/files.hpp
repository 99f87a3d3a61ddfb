// Declares the compiled code that reads and writes files.
#pragma once

#include <etch/detail/tree/tree.hpp>
#include <etch/io/options.hpp>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

namespace etch::detail {

/// A file's name, given as a string or as a `std::filesystem::path`.
struct Path {
  std::string text;

  template <class Text>
    requires std::is_constructible_v<std::string, const Text&>
  Path(const Text& name) : text(std::string(name)) {}
};

/// A file by its name, or its content in memory.
struct Source {
  std::string path;
  std::span<const std::byte> bytes;
  bool in_memory = false;

  template <class Text>
    requires std::is_constructible_v<std::string, const Text&>
  Source(const Text& name) : path(std::string(name)) {}

  template <std::ranges::contiguous_range Bytes, class Byte = std::ranges::range_value_t<Bytes>>
    requires(sizeof(Byte) == 1 && !std::is_constructible_v<std::string, const Bytes&>)
  Source(const Bytes& content) : bytes(std::as_bytes(std::span(content))), in_memory(true) {}
};

struct NamedTensor {
  std::string name;
  Handle* handle;
  const TensorInfo* info;
  /// If it has one, `save` leaves it out while each element is that. `load` then fills it so, if
  /// the file has the last tensor before it that has none. It is 0, or for doubles also 1.
  std::optional<int> usual = {};
};

using NamedTensors = std::vector<NamedTensor>;

/// `path` with one more level: "blocks.0" and "conv" give "blocks.0.conv".
std::string child_path(const std::string& path, Key key);

struct NameCollector {
  NamedTensors& tensors;
  const std::string& parent;

  template <class T>
  void operator()(Key key, const T& tree) const {
    const std::string path = child_path(parent, key);
    if constexpr (is_tensor<T>) {
      // Whoever holds a const tree only reads through its handles.
      tensors.push_back({path, const_cast<Handle*>(&Access::handle(tree)), &info_for<T>()});
    } else {
      const NameCollector inner{tensors, path};
      for_each_child(inner, tree);
      if constexpr (requires { T::etch_usual_values_of_last; }) {
        auto next = tensors.end() - std::ssize(T::etch_usual_values_of_last);
        for (const int usual : T::etch_usual_values_of_last) (next++)->usual = usual;
      }
    }
  }
};

/// Appends a tree's tensors, with their paths below `root`.
template <class Tree>
void add_names(NamedTensors& tensors, const char* root, const Tree& tree) {
  if constexpr (decltype(check_tree<FlawOf<Tree>>())::value)
    NameCollector{tensors, ""}({root}, tree);
}

/// A lone tensor is named "tensor".
template <class Tree>
NamedTensors names_in(const Tree& tree) {
  NamedTensors tensors;
  add_names(tensors, is_tensor<Tree> ? "tensor" : "", tree);
  return tensors;
}

/// In the format that the name ends in, which is safetensors unless it is .npy or .npz.
void save_tensors(const Path& path, const NamedTensors& tensors);
std::vector<std::byte> encode_tensors(Format format, const NamedTensors& tensors);

/// Each changes its handles only once all has been read.
LoadReport load_tensors(const Source& source, const NamedTensors& tensors,
                        const LoadOptions& options, bool lone);
void load_key(const Source& source, std::string_view key, Handle& handle, const TensorInfo& info);

}  // namespace etch::detail
