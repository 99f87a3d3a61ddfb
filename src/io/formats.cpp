#include "formats.hpp"

#include <algorithm>

#include "../tensor/sizes.hpp"

namespace etch::detail {

StoredType stored_type(DType type) { return {facts_of(type).code, size_of(type)}; }

std::size_t Stored::bytes() const {
  Index count = 1;  // of the axes that are not empty, so that no product of extents overflows
  for (const Index extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(count, std::max<Index>(extent, 1), &count) ||
        count > max_elements) {
      throw Refusal("its header claims more than the limit of 2^48 elements");
    }
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : static_cast<std::size_t>(count * type.size);
}

void Stored::set_elements(const Content& content, std::size_t at, std::size_t count) {
  check_length(bytes(), count);
  open = [&content, at, end = at + count] {
    return [&content, next = at, end](std::span<std::byte> to) mutable {
      to = to.first(std::min(to.size(), end - next));
      content.read(next, to);
      next += to.size();
      return to.size();
    };
  };
}

void check_length(std::uint64_t promised, std::uint64_t found) {
  const std::string size = std::to_string(promised) + " bytes";
  if (found < promised)
    refuse_truncated("its header promises " + size + ", and " + std::to_string(found) + " follow");
  if (found > promised)
    refuse_damaged("it holds more than the " + size + " that its header promises");
}

std::vector<Index> extents_of(const NamedTensor& tensor) {
  std::vector<Index> extents(static_cast<std::size_t>(tensor.info->shape.rank));
  int axis = 0;
  for (Index& extent : extents) extent = extent_at(*tensor.info, tensor.handle->sizes, axis++);
  return extents;
}

Bytes elements_of(const NamedTensor& tensor) {
  return {static_cast<const std::byte*>(read_data(*tensor.handle, *tensor.info)),
          static_cast<std::size_t>(bytes_of(*tensor.handle, *tensor.info))};
}

std::vector<Stored> parse_arrays(const Content& content) {
  const std::vector<std::byte> start = content.read(0, signature_bytes);
  if (is_safetensors(start)) return parse_safetensors(content);
  if (as_text(start).starts_with("PK")) return parse_npz(content);
  if (may_be_idx(start)) return {parse_idx(content)};
  if (!as_text(start).starts_with(npy_magic))
    refuse_as_other(as_text(start), "a safetensors, npy, npz or IDX");
  Stored stored;
  const std::size_t header = parse_npy_header(content.read(0, max_npy_header), stored);
  if (!stored.flaw.empty()) throw Refusal(stored.flaw);
  stored.set_elements(content, header, content.size() - header);
  return {stored};
}

}  // namespace etch::detail
