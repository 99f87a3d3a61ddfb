// libpng's full interface, since its simplified one corrects gamma and so changes the samples.
#include <png.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "pixels.hpp"

namespace etch::detail {
namespace {

/// libpng is C, so its errors jump back to `attempt` instead of throwing.
class Codec {
 public:
  png_structp png = nullptr;
  png_infop info = nullptr;

  /// Reads `file`.
  explicit Codec(Bytes file) : unread_(file) {
    create(png_create_read_struct_2);
    png_set_read_fn(png, this, read);
  }

  /// Appends to `file`.
  explicit Codec(std::vector<std::byte>* file) : written_(file) {
    create(png_create_write_struct_2);
    png_set_write_fn(png, this, write, [](png_structp) {});
  }

  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { destroy(); }

  /// `calls` may hold nothing that has a destructor.
  template <class Calls>
  void attempt(const Calls& calls) {
    const bool failed = !succeeds(calls);
    if (out_of_memory_) throw std::bad_alloc();  // even if libpng went on without some chunk
    if (!failed) return;
    if (ended_early_) refuse_truncated("its picture ends early");
    if (written_ == nullptr) refuse_damaged(message_);
    throw Refusal(message_);
  }

 private:
  template <class Calls>
  bool succeeds(const Calls& calls) {
    if (setjmp(png_jmpbuf(png)) != 0) return false;
    calls();
    return true;
  }

  void create(decltype(png_create_read_struct_2)* create_struct) {
    png = create_struct(
        PNG_LIBPNG_VER_STRING, this, stop, [](png_structp, png_const_charp /*warning*/) {}, this,
        allocate, [](png_structp, png_voidp memory) { std::free(memory); });
    info = png_create_info_struct(png);
    if (info == nullptr) {
      destroy();
      throw std::bad_alloc();
    }
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // etch limits the area instead
  }

  void destroy() {
    if (written_ == nullptr) png_destroy_read_struct(&png, &info, nullptr);
    if (written_ != nullptr) png_destroy_write_struct(&png, &info);
  }

  static Codec& owner(png_structp png) { return *static_cast<Codec*>(png_get_mem_ptr(png)); }

  static void stop(png_structp png, png_const_charp message) {
    std::snprintf(owner(png).message_, sizeof message_, "%s", message);
    png_longjmp(png, 1);
  }

  static png_voidp allocate(png_structp png, png_alloc_size_t size) {
    void* memory = std::malloc(size);
    if (memory == nullptr) owner(png).out_of_memory_ = true;
    return memory;
  }

  static void read(png_structp png, png_bytep to, std::size_t count) {
    Codec& codec = owner(png);
    codec.ended_early_ = count > codec.unread_.size();
    if (codec.ended_early_) png_longjmp(png, 1);
    std::copy_n(codec.unread_.data(), count, reinterpret_cast<std::byte*>(to));
    codec.unread_ = codec.unread_.subspan(count);
  }

  static void write(png_structp png, png_bytep from, std::size_t count) {
    Codec& codec = owner(png);
    const Bytes bytes = std::as_bytes(std::span(from, count));
    try {
      codec.written_->insert(codec.written_->end(), bytes.begin(), bytes.end());
    } catch (const std::bad_alloc&) {
      codec.out_of_memory_ = true;
    }
    if (codec.out_of_memory_) png_longjmp(png, 1);
  }

  Bytes unread_;
  std::vector<std::byte>* written_ = nullptr;
  bool ended_early_ = false;
  bool out_of_memory_ = false;
  char message_[256] = {};
};

}  // namespace

Pixels decode_png(Bytes bytes) {
  Codec codec(bytes);
  png_structp png = codec.png;
  png_infop info = codec.info;
  codec.attempt([&] {
    // Of the optional chunks, libpng interprets only tRNS, and keeps eXIf as it is stored.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS,
                                reinterpret_cast<png_const_bytep>("eXIf"), 1);
    png_set_chunk_malloc_max(png, std::max(png_get_chunk_malloc_max(png), bytes.size()));
    png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    png_read_info(png, info);
  });
  Pixels pixels;
  pixels.set_size(png_get_image_height(png, info), png_get_image_width(png, info), bytes.size());
  pixels.is_plain_grey = png_get_color_type(png, info) == PNG_COLOR_TYPE_GRAY;
  int passes = 0;
  codec.attempt([&] {
    png_set_expand(png);  // a palette to its colours, fewer bits to 8, and tRNS to opacity
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
  });
  pixels.channels = png_get_channels(png, info);
  pixels.sample_bytes = png_get_bit_depth(png, info) / 8;
  pixels.allocate();
  codec.attempt([&] {
    for (int pass = 0; pass < passes; ++pass) {
      for (Index y = 0; y < pixels.height; ++y)
        png_read_row(png, pixels.bytes.data() + y * pixels.row_bytes(), nullptr);
    }
    png_read_end(png, info);  // eXIf may follow the pixels
  });
  png_unknown_chunkp exif = nullptr;
  if (png_get_unknown_chunks(png, info, &exif) > 0)
    pixels.orientation = exif_orientation(std::as_bytes(std::span(exif->data, exif->size)));
  return pixels;
}

std::vector<std::byte> encode_png(const Pixels& pixels) {
  std::vector<std::byte> file;
  Codec codec(&file);
  codec.attempt([&] {
    const int colour_type = pixels.channels == 1   ? PNG_COLOR_TYPE_GRAY
                            : pixels.channels == 3 ? PNG_COLOR_TYPE_RGB
                                                   : PNG_COLOR_TYPE_RGBA;
    png_set_IHDR(codec.png, codec.info, static_cast<png_uint_32>(pixels.width),
                 static_cast<png_uint_32>(pixels.height), 8, colour_type, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_sRGB(codec.png, codec.info, PNG_sRGB_INTENT_PERCEPTUAL);
    png_write_info(codec.png, codec.info);
    for (Index y = 0; y < pixels.height; ++y)
      png_write_row(codec.png, pixels.bytes.data() + y * pixels.row_bytes());
    png_write_end(codec.png, nullptr);
  });
  return file;
}

}  // namespace etch::detail
