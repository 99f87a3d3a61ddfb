// From an array's elements as a file stores them to a tensor's.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>

#include "formats.hpp"
#include "quantized.hpp"

namespace etch::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "files are written as memory lies");

/// Elements are converted in pieces of this many, which stay in cache.
constexpr std::size_t piece_elements = 1 << 14;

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
  if (type == StoredType{'i', 1}) return convert_each<std::int8_t>(from, to);
  if constexpr (sizeof(T) > 1) {
    if (type == StoredType{'u', 2}) return convert_each<uint16_t>(from, to);
    if (type == StoredType{'u', 4}) return convert_each<std::uint32_t>(from, to);
    if (type == StoredType{'i', 2}) return convert_each<std::int16_t>(from, to);
    if (type == StoredType{'i', 4}) return convert_each<std::int32_t>(from, to);
  }
  if constexpr (RealElement<T>) {
    const auto as_float = [](auto raw) { return static_cast<float>(raw); };
    if (type == StoredType{'B', 2}) return convert_each<bfloat16>(from, to, as_float);
    if (type == StoredType{'f', 2}) return convert_each<float16>(from, to, as_float);
    if (type == StoredType{'f', 4}) return convert_each<float>(from, to);
    if (type == StoredType{'f', 8}) return convert_each<double>(from, to);
  }
  convert_each<T>(from, to);  // nothing else loads as T
}

/// Rounding must not make an infinity of a number.
void check_fits_float16(const Stored& stored, Bytes piece) {
  std::vector<double> values(piece.size() / static_cast<std::size_t>(stored.type.size));
  convert(piece, stored.type, values.data());
  for (const double value : values) {
    if (std::isfinite(value) && std::isinf(static_cast<float>(float16(value))))
      throw Refusal(quote(stored.key) + " holds " + std::to_string(value) +
                    ", which is too large for float16; use bfloat16");
  }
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

bool loads_as(StoredType from, DType to) {
  const bool rounds = computed_type(to) != to;
  if (from.kind == 'f' || from.kind == 'B' || from.kind == 'Q' || from.kind == 'q')
    return rounds || (is_floating(to) && from.size <= size_of(to));
  if (is_quantized(to)) return false;
  return with_type(to, [&]<class T>(T) {
    return digits_of(from) <= std::numeric_limits<T>::digits &&
           (from.kind != 'i' || std::is_signed_v<T>);
  });
}

void decode(const Stored& stored, DType type, std::byte* to) {
  if (stored.scales) return decode_quantized(stored, type, to);
  if (is_quantized(type)) return decode_and_quantize(stored, type, to);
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
      const auto count = static_cast<Index>(piece.size() / size);
      if (type == DType::f16) check_fits_float16(stored, piece);
      if (!turned) return convert(piece, stored.type, elements + first);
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
