// Pictures in and out.
#pragma once

#include <etch/detail/files.hpp>

namespace etch {

namespace detail {

struct Height;
struct Width;

void read_image(const Source& source, Handle& handle, const TensorInfo& info);
void write_image(const Path& path, const Handle& handle, const TensorInfo& info);

}  // namespace detail

namespace data {

/// The extents of a picture.
inline constexpr Runtime<detail::Height> height{};
inline constexpr Runtime<detail::Width> width{};

/// Grey with 1 channel, red, green and blue with 3, and also opacity with 4.
template <int Channels = 3, class T = std::uint8_t>
using Image = Tensor<T, Channels, height, width>;

/// Reads a PNG or a JPEG, from a file or from bytes. A photo is turned upright as its camera noted.
/// Of a 16-bit sample, `uint8_t` takes the high byte, and any wider `T` the whole number.
template <int Channels = 3, class T = std::uint8_t>
[[nodiscard]] Image<Channels, T> load_image(const detail::Source& source) {
  static_assert(Channels == 1 || Channels == 3 || Channels == 4,
                "load_image: there are 1, 3 or 4 channels");
  static_assert(detail::Element<T> && (sizeof(T) >= 4 || std::is_same_v<T, std::uint8_t>),
                "load_image: the elements are uint8_t, or for whole 16-bit samples int32_t, "
                "int64_t, float or double");
  Image<Channels, T> image;
  detail::read_image(source, detail::Access::handle(image), detail::info_for<Image<Channels, T>>());
  return image;
}

/// Writes [channels, height, width] as a PNG, as safely as `save` does.
template <Expression X>
void save_image(const detail::Path& path, const X& pixels) {
  static_assert(X::rank == 3 && std::is_same_v<typename X::Element, std::uint8_t>,
                "save_image: it needs uint8_t elements in [channels, height, width]");
  const auto image = eval(pixels);
  detail::write_image(path, detail::Access::handle(image), detail::info_for<X>());
}

}  // namespace data

}  // namespace etch
