// Between a picture's rows of pixels and a tensor's planes.
#include <etch/data/image.hpp>
#include <utility>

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

Pixels decode_picture(const Content& content) {
  const std::vector<std::byte> start = content.read(0, signature_bytes);
  const bool is_png = as_text(start).starts_with("\x89PNG");
  if (!is_png && !as_text(start).starts_with("\xff\xd8"))
    refuse_as_other(as_text(start), "a PNG or JPEG");
  const std::vector<std::byte> file = content.read(0, content.size());
  content.check_unchanged();
  return is_png ? decode_png(file) : decode_jpeg(file);
}

unsigned whole_sample(const std::uint8_t* bytes) { return bytes[0] * 256U + bytes[1]; }

/// The high bytes of a 16-bit photo are the same photo, but those of labels are zeros. Black and
/// white count for neither, since a map of labels has them as "background" and "ignore".
void check_survives_in_8_bits(const Pixels& pixels) {
  if (pixels.sample_bytes == 1 || !pixels.is_plain_grey) return;
  Index lost = 0;
  Index kept = 0;
  for (Index k = 0; k < pixels.height * pixels.width; ++k) {
    const unsigned sample = whole_sample(pixels.bytes.data() + 2 * pixels.channels * k);
    if (sample != 0 && sample != 0xffff) ++(sample < 256 ? lost : kept);
  }
  if (lost == 0 || lost < kept) return;
  throw Refusal(
      "its 16-bit samples are mostly below 256, as labels are, and would become 0 in 8 bits; "
      "load them whole with load_image<1, std::int32_t>");
}

/// By the weights of ITU-R BT.601, in units of 2^-16.
unsigned grey_of(unsigned red, unsigned green, unsigned blue) {
  return (19595 * red + 38470 * green + 7471 * blue + 32768) >> 16U;
}

/// How a picture's stored pixels lie once it is upright. The start and the steps are in bytes.
struct Upright {
  Index height, width;
  Index start, step_down, step_right;
};

Upright upright(const Pixels& pixels) {
  const int way = pixels.orientation;
  const bool last_column_first = way == 2 || way == 3 || way == 7 || way == 8;
  const bool last_row_first = way == 3 || way == 4 || way == 6 || way == 7;
  Upright view{pixels.height, pixels.width, 0, pixels.row_bytes(),
               pixels.channels * pixels.sample_bytes};
  if (last_row_first) {
    view.start += (view.height - 1) * view.step_down;
    view.step_down *= -1;
  }
  if (last_column_first) {
    view.start += (view.width - 1) * view.step_right;
    view.step_right *= -1;
  }
  if (way >= 5) {
    std::swap(view.height, view.width);
    std::swap(view.step_down, view.step_right);
  }
  return view;
}

/// A one-byte `T` takes the high byte of a 16-bit sample, and a wider one takes all of it.
template <class T>
void write_planes(const Pixels& pixels, const Upright view, Index channels, T* planes) {
  const Index sample_bytes = pixels.sample_bytes;
  const bool whole = sample_bytes == 2 && sizeof(T) > 1;
  const bool has_colour = pixels.channels >= 3;
  const bool has_opacity = pixels.channels % 2 == 0;
  const Index last = pixels.channels - 1;
  const unsigned opaque = whole ? 0xffff : 0xff;
  const Index area = view.height * view.width;
  const std::uint8_t* first = pixels.bytes.data() + view.start;
  for (Index y = 0; y < view.height; ++y) {
    for (Index x = 0; x < view.width; ++x) {
      const auto sample = [&](Index channel) -> unsigned {
        const std::uint8_t* bytes =
            first + (y * view.step_down + x * view.step_right + channel * sample_bytes);
        return whole ? whole_sample(bytes) : bytes[0];
      };
      T* to = planes + y * view.width + x;
      if (channels == 1) {
        *to = static_cast<T>(has_colour ? grey_of(sample(0), sample(1), sample(2)) : sample(0));
        continue;
      }
      for (Index c = 0; c < 3; ++c) to[c * area] = static_cast<T>(sample(has_colour ? c : 0));
      if (channels == 4) to[3 * area] = static_cast<T>(has_opacity ? sample(last) : opaque);
    }
  }
}

}  // namespace

void Pixels::set_size(Index rows, Index columns, std::size_t file_bytes) {
  check_size(rows, columns);
  if (std::cmp_greater(rows * columns / 8 / Index{max_inflation}, file_bytes))
    refuse_truncated("it cannot hold the picture that its header promises");
  height = rows;
  width = columns;
}

void read_image(const Source& source, Handle& handle, const TensorInfo& info) {
  with_content("load_image", source, [&](const Content& content) {
    const Pixels pixels = decode_picture(content);
    if (info.type == DType::u8) check_survives_in_8_bits(pixels);
    const Upright view = upright(pixels);
    handle.sizes[0] = view.height;
    handle.sizes[1] = view.width;
    ComputedTypes::visit(info.type, [&]<class T>(T) {
      write_planes(pixels, view, info.shape.dims[0].offset,
                   static_cast<T*>(fresh_data(handle, info)));
    });
  });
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
    Pixels pixels{height, width, channels};
    pixels.allocate();
    Index at = 0;
    for (std::uint8_t& value : pixels.bytes) {
      value = planes[at % channels * height * width + at / channels];
      ++at;
    }
    const std::vector<std::byte> content = encode_png(pixels);
    AtomicFile file(path.text);
    file.write(content);
    file.commit();
  });
}

}  // namespace etch::detail
