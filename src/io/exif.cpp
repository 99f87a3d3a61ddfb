// Exif data is a TIFF file, whose first directory has entries of 12 bytes: a tag, a type, a count
// and a value. "Exif" and two zeros come first in a JPEG, and in some programs' PNGs.
#include "pixels.hpp"

namespace etch::detail {

int exif_orientation(Bytes exif) {
  constexpr std::uint64_t orientation_tag = 0x112;
  constexpr std::uint64_t long_type = 4;
  const Bytes tiff = exif.size() >= 6 && as_text(exif).starts_with("Exif") ? exif.subspan(6) : exif;
  const bool big_endian = as_text(tiff).starts_with("MM");
  if (!big_endian && !as_text(tiff).starts_with("II")) return 1;
  const auto number = [&](std::size_t at, std::size_t size) {
    return at + size <= tiff.size() ? read_number(tiff, at, size, big_endian) : 0;
  };
  const std::size_t directory = number(4, 4);
  for (std::size_t k = 0; k < number(directory, 2); ++k) {
    const std::size_t entry = directory + 2 + 12 * k;
    const std::uint64_t value = number(entry + 8, number(entry + 2, 2) == long_type ? 4 : 2);
    if (number(entry, 2) == orientation_tag && value >= 1 && value <= 8)
      return static_cast<int>(value);
  }
  return 1;
}

}  // namespace etch::detail
