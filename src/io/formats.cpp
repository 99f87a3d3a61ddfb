#include "formats.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "../sizes.hpp"

namespace etch::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "files are written as memory lies");

double half_value(std::uint64_t bits) {
  const auto exponent = static_cast<int>(bits >> 10U & 31U);
  const auto fraction = static_cast<double>(bits & 1023U);
  const double size = exponent == 0   ? std::ldexp(fraction, -24)
                      : exponent < 31 ? std::ldexp(fraction + 1024, exponent - 25)
                      : fraction == 0 ? INFINITY
                                      : NAN;
  return bits >> 15U != 0 ? -size : size;
}

template <class T>
T value_of(std::uint64_t bits, StoredType type) {
  if constexpr (std::is_floating_point_v<T>) {
    if (type.size == 8) return static_cast<T>(std::bit_cast<double>(bits));
    if (type.size == 2 && type.kind == 'f') return static_cast<T>(half_value(bits));
    return std::bit_cast<float>(static_cast<std::uint32_t>(type.kind == 'B' ? bits << 16U : bits));
  } else {
    const int spare = type.kind == 'i' ? 64 - 8 * type.size : 0;
    return static_cast<T>(static_cast<std::int64_t>(bits << spare) >> spare);
  }
}

/// Where the element that comes `at` in row-major order lies in column-major order.
Index column_major_place(Index at, const std::vector<Index>& shape) {
  Index place = 0;
  for (std::size_t axis = shape.size(); axis-- > 0; at /= shape[axis])
    place = place * shape[axis] + at % shape[axis];
  return place;
}

}  // namespace

StoredType stored_type(DType type) {
  return {is_floating(type)        ? 'f'
          : type == DType::boolean ? 'b'
          : type == DType::u8      ? 'u'
                                   : 'i',
          size_of(type)};
}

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

void Stored::set_elements(Bytes elements) {
  check_length(bytes(), elements.size());
  read = [elements](std::byte* to) { std::ranges::copy(elements, to); };
}

void check_length(std::uint64_t promised, std::uint64_t found) {
  const std::string size = std::to_string(promised) + " bytes";
  if (found < promised)
    refuse_truncated("its header promises " + size + ", and " + std::to_string(found) + " follow");
  if (found > promised)
    refuse_damaged("it holds more than the " + size + " that its header promises");
}

bool widens_to(StoredType from, DType to) {
  const StoredType wanted = stored_type(to);
  if (wanted.kind == 'f') return (from.kind == 'f' || from.kind == 'B') && from.size <= wanted.size;
  return from == wanted ||
         (wanted.kind == 'i' && (from.kind == 'i' || from.kind == 'u') && from.size < wanted.size);
}

void decode(const Stored& stored, DType type, std::byte* to) {
  const bool turned = stored.column_major && stored.shape.size() > 1;
  if (stored.type == stored_type(type) && type != DType::boolean && !turned &&
      (!stored.big_endian || stored.type.size == 1)) {
    stored.read(to);
    return;
  }
  std::vector<std::byte> raw(stored.bytes());
  stored.read(raw.data());
  const auto size = static_cast<std::size_t>(stored.type.size);
  with_type(type, [&]<class T>(T) {
    for (Index i = 0; i < std::ssize(raw) / stored.type.size; ++i) {
      const auto place = static_cast<std::size_t>(turned ? column_major_place(i, stored.shape) : i);
      reinterpret_cast<T*>(to)[i] =
          value_of<T>(read_number(raw, place * size, size, stored.big_endian), stored.type);
    }
  });
}

std::vector<Index> extents_of(const NamedTensor& tensor) {
  std::vector<Index> extents(static_cast<std::size_t>(tensor.info->shape.rank));
  int axis = 0;
  for (Index& extent : extents) extent = extent_at(*tensor.info, tensor.handle->sizes, axis++);
  return extents;
}

Bytes elements_of(const NamedTensor& tensor) {
  return {static_cast<const std::byte*>(read_data(*tensor.handle, *tensor.info)),
          static_cast<std::size_t>(element_count(*tensor.info, tensor.handle->sizes) *
                                   size_of(tensor.info->type))};
}

std::vector<Stored> parse_arrays(Bytes bytes) {
  if (is_safetensors(bytes)) return parse_safetensors(bytes);
  if (as_text(bytes).starts_with("PK")) return parse_npz(bytes);
  if (may_be_idx(bytes)) return {parse_idx(bytes)};
  if (!as_text(bytes).starts_with(npy_magic))
    refuse_as_other(bytes, "a safetensors, npy, npz or IDX");
  Stored stored;
  const std::size_t header = parse_npy_header(bytes, stored);
  if (!stored.flaw.empty()) throw Refusal(stored.flaw);
  stored.set_elements(bytes.subspan(header));
  return {stored};
}

}  // namespace etch::detail
