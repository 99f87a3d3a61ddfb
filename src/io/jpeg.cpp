#include <csetjmp>
#include <cstdio>
// jpeglib.h needs <cstdio> first.
#include <jpeglib.h>
// jerror.h needs jpeglib.h first.
#include <jerror.h>

#include "pixels.hpp"

namespace etch::detail {
namespace {

/// libjpeg is C, so its errors jump back to `attempt` instead of throwing.
class Decoder {
 public:
  jpeg_decompress_struct state = {};

  Decoder() {
    state.err = jpeg_std_error(&errors_);
    state.client_data = this;
    errors_.error_exit = stop;
    errors_.emit_message = [](j_common_ptr common, int level) {
      // After these warnings it would make the rest of the picture up.
      const int code = common->err->msg_code;
      if (level < 0 &&
          (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE))
        stop(common);
    };
    attempt([&] { jpeg_create_decompress(&state); });
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { jpeg_destroy_decompress(&state); }

  /// `calls` may hold nothing that has a destructor.
  template <class Calls>
  void attempt(const Calls& calls) {
    if (setjmp(way_back_) == 0) {
      calls();
      return;
    }
    if (errors_.msg_code == JWRN_JPEG_EOF) refuse_truncated("its picture ends early");
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    char message[JMSG_LENGTH_MAX];
    errors_.format_message(reinterpret_cast<j_common_ptr>(&state), message);
    refuse_damaged(message);
  }

 private:
  static void stop(j_common_ptr common) {
    std::longjmp(static_cast<Decoder*>(common->client_data)->way_back_, 1);
  }

  jpeg_error_mgr errors_ = {};
  std::jmp_buf way_back_ = {};
};

/// Adobe's programs, which write nearly all such files, store each ink inverted.
void inks_to_light(std::vector<std::uint8_t>& bytes, bool inverted) {
  const auto light = [&](std::uint8_t ink) { return inverted ? ink : 255 - ink; };
  for (std::size_t at = 0; at < bytes.size(); at += 4) {
    for (std::size_t c = 0; c < 3; ++c)
      bytes[at + c] =
          static_cast<std::uint8_t>((light(bytes[at + c]) * light(bytes[at + 3]) + 127) / 255);
    bytes[at + 3] = 255;
  }
}

}  // namespace

Pixels decode_jpeg(Bytes bytes) {
  Decoder decoder;
  jpeg_decompress_struct& state = decoder.state;
  decoder.attempt([&] {
    jpeg_mem_src(&state, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_save_markers(&state, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&state, TRUE);
  });
  Pixels pixels;
  pixels.set_size(state.image_height, state.image_width, bytes.size());
  pixels.allocate();
  for (jpeg_saved_marker_ptr marker = state.marker_list;
       marker != nullptr && pixels.orientation == 1; marker = marker->next) {
    pixels.orientation =
        exif_orientation(std::as_bytes(std::span(marker->data, marker->data_length)));
  }
  const bool inks = state.num_components == 4;
  state.out_color_space = inks ? JCS_CMYK : JCS_EXT_RGBA;
  decoder.attempt([&] {
    jpeg_start_decompress(&state);
    while (state.output_scanline < state.output_height) {
      JSAMPROW row = pixels.bytes.data() + pixels.row_bytes() * state.output_scanline;
      jpeg_read_scanlines(&state, &row, 1);
    }
  });
  if (inks) inks_to_light(pixels.bytes, state.saw_Adobe_marker != 0);
  return pixels;
}

}  // namespace etch::detail
