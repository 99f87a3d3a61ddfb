#include <algorithm>
#include <array>
#include <bit>
#include <cctype>

#include "atomic_file.hpp"
#include "formats.hpp"
#include "quantized.hpp"

namespace etch::detail {
namespace {

Format format_of(std::string path) {
  for (char& c : path) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return path.ends_with(".npy")   ? Format::npy
         : path.ends_with(".npz") ? Format::npz
                                  : Format::safetensors;
}

bool is_omitted(const NamedTensor& tensor) {
  if (!tensor.usual) return false;
  const auto usual =
      std::bit_cast<std::array<std::byte, sizeof(double)>>(static_cast<double>(*tensor.usual));
  std::size_t k = 0;
  return std::ranges::all_of(elements_of(tensor),
                             [&](std::byte b) { return b == usual[k++ % usual.size()]; });
}

void write(Format format, NamedTensors given, const Sink& sink) {
  std::erase_if(given, is_omitted);
  if (format == Format::npy && given.size() == 1 && is_quantized(given[0].info->type))
    throw Refusal("npy cannot hold a quantised tensor; use npz or safetensors");
  PlainTensors plain(given);
  if (format != Format::safetensors) plain.widen_bfloat16();
  const NamedTensors& tensors = plain.tensors;
  if (format == Format::safetensors) write_safetensors(tensors, sink);
  if (format == Format::npz) write_npz(tensors, sink);
  if (format != Format::npy) return;
  if (tensors.size() != 1) {
    throw Refusal("npy holds one tensor, and the tree has " + std::to_string(tensors.size()) +
                  "; use npz or safetensors");
  }
  const std::string header = npy_header(tensors[0]);
  sink(std::as_bytes(std::span(header)));
  sink(elements_of(tensors[0]));
}

}  // namespace

std::string child_path(const std::string& path, Key key) {
  const std::string name = key.number >= 0 ? std::to_string(key.number) : key.name;
  return path.empty() ? name : path + "." + name;
}

void save_tensors(const Path& path, const NamedTensors& tensors) {
  naming("save", path.text, [&] {
    AtomicFile file(path.text);
    write(format_of(path.text), tensors, [&](Bytes bytes) { file.write(bytes); });
    file.commit();
  });
}

std::vector<std::byte> encode_tensors(Format format, const NamedTensors& tensors) {
  return naming("to_bytes", [&] {
    std::vector<std::byte> all;
    write(format, tensors, [&](Bytes bytes) { all.insert(all.end(), bytes.begin(), bytes.end()); });
    return all;
  });
}

}  // namespace etch::detail
