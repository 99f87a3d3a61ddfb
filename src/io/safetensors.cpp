// A safetensors file is the length of a JSON header as 8 little-endian bytes, that header, and then
// the tensors' elements without gaps.
#include <algorithm>
#include <bit>
#include <etch/io/save.hpp>
#include <nlohmann/json.hpp>

#include "atomic_file.hpp"

namespace etch::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

const char* stored_name(DType type) {
  constexpr const char* names[] = {"F32", "F64", "I32", "I64", "U8", "BOOL"};
  return names[static_cast<int>(type)];
}

std::size_t bytes_of(const NamedTensor& tensor) {
  return static_cast<std::size_t>(element_count(*tensor.info, tensor.handle->sizes) *
                                  size_of(tensor.info->type));
}

}  // namespace

std::string child_path(const std::string& path, Key key) {
  const std::string name = key.number >= 0 ? std::to_string(key.number) : key.name;
  return path.empty() ? name : path + "." + name;
}

void save_safetensors(const std::string& path, const std::vector<NamedTensor>& tensors) {
  // With the widest types first, every tensor is aligned to its elements.
  std::vector<NamedTensor> ordered = tensors;
  std::ranges::stable_sort(ordered, std::greater{},
                           [](const NamedTensor& tensor) { return size_of(tensor.info->type); });

  nlohmann::ordered_json header = {{"__metadata__", {{"format", "pt"}}}};
  std::size_t offset = 0;
  for (const NamedTensor& tensor : ordered) {
    std::vector<Index> shape(static_cast<std::size_t>(tensor.info->shape.rank));
    int axis = 0;
    for (Index& extent : shape) extent = extent_at(*tensor.info, tensor.handle->sizes, axis++);
    header[tensor.name] = {{"dtype", stored_name(tensor.info->type)},
                           {"shape", shape},
                           {"data_offsets", {offset, offset + bytes_of(tensor)}}};
    offset += bytes_of(tensor);
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');

  AtomicFile file(path);
  const std::uint64_t length = text.size();
  file.write(&length, sizeof length);
  file.write(text.data(), text.size());
  for (const NamedTensor& tensor : ordered) {
    file.write(read_data(*tensor.handle, *tensor.info), bytes_of(tensor));
  }
  file.commit();
}

}  // namespace etch::detail
