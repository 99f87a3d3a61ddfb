#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace etch {

/// `npy` holds one tensor, and the others a tree.
enum class Format : std::uint8_t { safetensors, npy, npz };

struct LoadOptions {
  /// Loads only the keys that begin with this, and takes it off them.
  std::string prefix = {};
  /// Then gives each key's name in the tree, or an empty one to leave the key out.
  std::function<std::string(std::string)> rename = {};
  /// Lets the tree and the file each have tensors that the other lacks.
  bool partial = false;
};

/// What a load left.
struct LoadReport {
  /// The tensors of the tree that are as they were.
  std::vector<std::string> missing;
  /// The keys of the file that were not loaded.
  std::vector<std::string> unused;
};

}  // namespace etch
