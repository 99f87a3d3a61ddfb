// Between a picture's rows of pixels and a tensor's planes.
#include <etch/data/image.hpp>

#include "atomic_file.hpp"
#include "pixels.hpp"

namespace etch::detail {
namespace {

constexpr Index max_pixels = Index{1} << 28;

void check_size(Index rows, Index columns) {
  if (rows * columns <= max_pixels) return;
  throw Refusal("a picture of " + std::to_string(columns) + " by " + std::to_string(rows) +
                " passes the limit of 2^28 pixels");
}

Pixels decode_picture(Bytes bytes) {
  if (as_text(bytes).starts_with("\x89PNG")) return decode_png(bytes);
  if (as_text(bytes).starts_with("\xff\xd8")) return decode_jpeg(bytes);
  refuse_as_other(bytes, "a PNG or JPEG");
}

/// By the weights of ITU-R BT.601, in units of 2^-16.
std::uint8_t grey_of(const std::uint8_t* pixel) {
  return static_cast<std::uint8_t>(
      (19595 * pixel[0] + 38470 * pixel[1] + 7471 * pixel[2] + 32768) >> 16);
}

}  // namespace

void Pixels::allocate(Index rows, Index columns, std::size_t file_bytes) {
  check_size(rows, columns);
  if (std::cmp_greater(rows * columns / 8 / Index{max_inflation}, file_bytes))
    refuse_truncated("it cannot hold the picture that its header promises");
  height = rows;
  width = columns;
  bytes.resize(static_cast<std::size_t>(4 * rows * columns));
}

void read_image(const Source& source, Handle& handle, const TensorInfo& info) {
  const Pixels pixels =
      naming("load_image", source, [&] { return decode_picture(Content(source).bytes()); });
  const int way = pixels.orientation;
  const bool swaps = way >= 5;
  const bool last_column_first = way == 2 || way == 3 || way == 7 || way == 8;
  const bool last_row_first = way == 3 || way == 4 || way == 6 || way == 7;
  const Index height = handle.sizes[0] = swaps ? pixels.width : pixels.height;
  const Index width = handle.sizes[1] = swaps ? pixels.height : pixels.width;
  const Index channels = info.shape.dims[0].offset;
  auto* planes = static_cast<std::uint8_t*>(fresh_data(handle, info));
  for (Index y = 0; y < height; ++y) {
    for (Index x = 0; x < width; ++x) {
      Index row = swaps ? x : y;
      Index column = swaps ? y : x;
      if (last_row_first) row = pixels.height - 1 - row;
      if (last_column_first) column = pixels.width - 1 - column;
      const std::uint8_t* pixel = pixels.bytes.data() + 4 * (row * pixels.width + column);
      for (Index c = 0; c < channels; ++c)
        planes[(c * height + y) * width + x] = channels == 1 ? grey_of(pixel) : pixel[c];
    }
  }
}

void write_image(const Path& path, const Handle& handle, const TensorInfo& info) {
  naming("save_image", path.text, [&] {
    const Index channels = extent_at(info, handle.sizes, 0);
    const Index height = extent_at(info, handle.sizes, 1);
    const Index width = extent_at(info, handle.sizes, 2);
    if (channels < 1 || channels == 2 || channels > 4 || height == 0 || width == 0) {
      throw Refusal("the shape is " + shape_text(info, handle.sizes) +
                    ", but a picture has 1, 3 or 4 channels and some pixels");
    }
    check_size(height, width);
    const auto* planes = static_cast<const std::uint8_t*>(read_data(handle, info));
    std::vector<std::uint8_t> rows(static_cast<std::size_t>(channels * height * width));
    Index at = 0;
    for (std::uint8_t& value : rows) {
      value = planes[at % channels * height * width + at / channels];
      ++at;
    }
    const std::vector<std::byte> content = encode_png(rows, channels, height, width);
    AtomicFile file(path.text);
    file.write(content.data(), content.size());
    file.commit();
  });
}

}  // namespace etch::detail
