// From an array's elements as a file stores them to a tensor's.
#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <memory>

#include "formats.hpp"

namespace etch::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "files are written as memory lies");

/// Elements are converted in pieces of this many, which stay in cache.
constexpr std::size_t piece_elements = 1 << 14;

float half_value(std::uint16_t bits) {
  const std::uint32_t size = bits & 0x7fffU;
  const std::uint32_t exponent = size >> 10U;
  // The exponent's bias goes from 15 to 127, and that of an infinity or a NaN stays all ones.
  const std::uint32_t shift = exponent == 31 ? 255 - 31 : 127 - 15;
  const std::uint32_t magnitude =
      exponent == 0 ? std::bit_cast<std::uint32_t>(static_cast<float>(size) * 0x1p-24F)
                    : (size << 13U) + (shift << 23U);
  return std::bit_cast<float>(magnitude | (bits & 0x8000U) << 16U);
}

float bfloat_value(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }

/// Writes `value_of` each `Raw` in `from`.
template <class Raw, class T, class ValueOf = std::identity>
void convert_each(Bytes from, T* to, const ValueOf& value_of = {}) {
  for (std::size_t k = 0; k < from.size() / sizeof(Raw); ++k) {
    Raw raw;
    std::memcpy(&raw, &from[k * sizeof raw], sizeof raw);
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 is a number here.
    to[k] = static_cast<T>(value_of(raw));
  }
}

template <class T>
void convert(Bytes from, StoredType type, T* to) {
  using std::uint16_t;
  if (type.kind == 'b')
    return convert_each<std::uint8_t>(from, to, [](std::uint8_t raw) { return raw != 0; });
  if (type == StoredType{'u', 1}) return convert_each<std::uint8_t>(from, to);
  if constexpr (sizeof(T) > 1) {
    if (type == StoredType{'u', 2}) return convert_each<uint16_t>(from, to);
    if (type == StoredType{'u', 4}) return convert_each<std::uint32_t>(from, to);
    if (type == StoredType{'i', 1}) return convert_each<std::int8_t>(from, to);
    if (type == StoredType{'i', 2}) return convert_each<std::int16_t>(from, to);
    if (type == StoredType{'i', 4}) return convert_each<std::int32_t>(from, to);
  }
  if constexpr (std::is_floating_point_v<T>) {
    if (type == StoredType{'B', 2})
      return convert_each<uint16_t>(from, to, [](uint16_t raw) { return bfloat_value(raw); });
    if (type == StoredType{'f', 2})
      return convert_each<uint16_t>(from, to, [](uint16_t raw) { return half_value(raw); });
    if (type == StoredType{'f', 4}) return convert_each<float>(from, to);
  }
  convert_each<T>(from, to);  // nothing else widens to T
}

/// Where the element that comes `at` in column-major order lies in row-major order.
Index row_major_place(Index at, const std::vector<Index>& shape) {
  Index place = 0;
  for (const Index extent : shape) {
    place = place * extent + at % extent;
    at /= extent;
  }
  return place;
}

/// The binary digits of an integer type, without its sign.
int digits_of(StoredType type) {
  return type.kind == 'b' ? 1 : 8 * type.size - (type.kind == 'i' ? 1 : 0);
}

}  // namespace

bool widens_to(StoredType from, DType to) {
  if (from.kind == 'f' || from.kind == 'B') return is_floating(to) && from.size <= size_of(to);
  return with_type(to, [&]<class T>(T) {
    return digits_of(from) <= std::numeric_limits<T>::digits &&
           (from.kind != 'i' || std::is_signed_v<T>);
  });
}

void decode(const Stored& stored, DType type, std::byte* to) {
  const Reader read = stored.open();
  const std::size_t bytes = stored.bytes();
  std::size_t done = 0;
  const auto fill = [&](std::span<std::byte> piece) {
    const std::size_t got = read(piece);
    done += got;
    if (got < piece.size()) check_length(bytes, done);
  };
  const auto size = static_cast<std::size_t>(stored.type.size);
  const bool turned = stored.column_major && stored.shape.size() > 1;
  const bool swapped = stored.big_endian && size > 1;
  if (stored.type == stored_type(type) && type != DType::boolean && !turned && !swapped) {
    fill({to, bytes});
  }
  std::vector<std::byte> piece;
  while (done < bytes) {
    const auto first = static_cast<Index>(done / size);
    piece.resize(std::min(bytes - done, piece_elements * size));
    fill(piece);
    for (std::size_t at = 0; swapped && at < piece.size(); at += size)
      std::ranges::reverse(std::span(piece).subspan(at, size));
    with_type(type, [&]<class T>(T) {
      T* elements = reinterpret_cast<T*>(to);
      if (!turned) return convert(piece, stored.type, elements + first);
      const auto count = static_cast<Index>(piece.size() / size);
      const auto values = std::make_unique<T[]>(piece.size() / size);
      convert(piece, stored.type, values.get());
      for (Index k = 0; k < count; ++k)
        elements[row_major_place(first + k, stored.shape)] = values.get()[k];
    });
  }
  std::byte more[1];  // a compressed stream checks its sum only when it is read past its end
  check_length(bytes, done + read(more));
}

}  // namespace etch::detail
