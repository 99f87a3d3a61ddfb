#include <png.h>

#include "pixels.hpp"

namespace etch::detail {
namespace {

struct Png : png_image {
  Png() : png_image{} { version = PNG_IMAGE_VERSION; }
  Png(const Png&) = delete;
  Png& operator=(const Png&) = delete;
  ~Png() { png_image_free(this); }
};

}  // namespace

Pixels decode_png(Bytes bytes) {
  Png png;
  const auto check = [&](int succeeded) {
    if (succeeded != 0) return;
    if (as_text(bytes).rfind("IEND") == std::string_view::npos)
      refuse_truncated("its picture ends early");
    refuse_damaged(png.message);
  };
  check(png_image_begin_read_from_memory(&png, bytes.data(), bytes.size()));
  Pixels pixels;
  pixels.allocate(png.height, png.width, bytes.size());
  png.format = PNG_FORMAT_RGBA;
  png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;  // or 16 bits would count as linear light
  check(png_image_finish_read(&png, nullptr, pixels.bytes.data(), 0, nullptr));
  return pixels;
}

std::vector<std::byte> encode_png(const std::vector<std::uint8_t>& bytes, Index channels,
                                  Index height, Index width) {
  Png png;
  png.width = static_cast<png_uint_32>(width);
  png.height = static_cast<png_uint_32>(height);
  png.format = channels == 1 ? PNG_FORMAT_GRAY : channels == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_RGBA;
  png_alloc_size_t size = 2 * bytes.size() + 1024;
  std::vector<std::byte> file(size);
  if (png_image_write_to_memory(&png, file.data(), &size, 0, bytes.data(), 0, nullptr) == 0)
    throw Refusal(png.message);
  file.resize(size);
  return file;
}

}  // namespace etch::detail
