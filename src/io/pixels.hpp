// Decoding and encoding pictures.
#pragma once

#include "content.hpp"

namespace etch::detail {

/// Rows of red, green, blue and opacity.
struct Pixels {
  Index height = 0;
  Index width = 0;
  int orientation = 1;  // as Exif numbers the ways to lie
  std::vector<std::uint8_t> bytes;

  /// Refuses a size past the limit, or one that a file of `file_bytes` cannot hold.
  void allocate(Index rows, Index columns, std::size_t file_bytes);
};

Pixels decode_png(Bytes bytes);
Pixels decode_jpeg(Bytes bytes);

/// Of rows with 1, 3 or 4 channels.
std::vector<std::byte> encode_png(const std::vector<std::uint8_t>& bytes, Index channels,
                                  Index height, Index width);

/// The orientation in the body of an Exif marker, or 1.
int exif_orientation(Bytes marker);

}  // namespace etch::detail
