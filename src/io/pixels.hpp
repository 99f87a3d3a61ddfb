// Decoding and encoding pictures.
#pragma once

#include "content.hpp"

namespace etch::detail {

/// Rows of pixels, whose samples lie together.
struct Pixels {
  Index height = 0;
  Index width = 0;
  Index channels = 4;          // grey; grey and opacity; red, green and blue; or those and opacity
  Index sample_bytes = 1;      // or 2, the high one first
  bool is_plain_grey = false;  // in the file, where `channels` may add a transparent shade
  int orientation = 1;         // as Exif numbers the ways to lie
  std::vector<std::uint8_t> bytes = {};

  /// Refuses a size past the limit, or one that a file of `file_bytes` cannot hold.
  void set_size(Index rows, Index columns, std::size_t file_bytes);
  void allocate() { bytes.resize(static_cast<std::size_t>(height * row_bytes())); }
  [[nodiscard]] Index row_bytes() const { return width * channels * sample_bytes; }
};

Pixels decode_png(Bytes bytes);
Pixels decode_jpeg(Bytes bytes);

/// Of 8-bit pixels with 1, 3 or 4 channels.
std::vector<std::byte> encode_png(const Pixels& pixels);

/// The orientation in Exif data, or 1.
int exif_orientation(Bytes exif);

}  // namespace etch::detail
