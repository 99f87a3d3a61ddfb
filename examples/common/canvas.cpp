#include "canvas.hpp"

#include <algorithm>
#include <etch/data/image.hpp>

namespace {

constexpr std::uint8_t background = 32;

/// Each octal digit of a glyph is one row of three dots, from the top.
constexpr std::string_view alphabet = "0123456789ABCDEGHIKLNOPRSTUV-";
constexpr unsigned glyphs[alphabet.size()] = {
    075557, 026227, 071747, 071717, 055711, 074717, 074757, 071122, 075757, 075717,
    025755, 065656, 034443, 065556, 074647, 034553, 055755, 072227, 055655, 044447,
    065555, 025552, 065644, 065655, 034216, 072222, 055557, 055552, 000700};

}  // namespace

Canvas::Canvas(std::size_t width, std::size_t height)
    : width_(width), height_(height), planes_(3 * width * height, background) {}

void Canvas::square(std::size_t x, std::size_t y, std::size_t side, Colour colour) {
  for (std::size_t row = y; row < y + side; ++row) {
    for (std::size_t c = 0; c < 3; ++c)
      std::fill_n(&planes_[(c * height_ + row) * width_ + x], side, colour[c]);
  }
}

void Canvas::image(std::size_t x, std::size_t y, std::span<const std::uint8_t> grey) {
  for (std::size_t i = 0; i < grey.size(); ++i) {
    square(x + i % image_side * zoom, y + i / image_side * zoom, zoom, {grey[i], grey[i], grey[i]});
  }
}

void Canvas::text(std::size_t x, std::size_t y, std::string_view letters, Colour colour) {
  for (const char letter : letters) {
    const unsigned glyph = glyphs[alphabet.find(letter)];
    for (std::size_t i = 0; i < 15; ++i) {
      if ((glyph >> (14 - i) & 1U) != 0) square(x + i % 3 * dot, y + i / 3 * dot, dot, colour);
    }
    x += 4 * dot;
  }
}

void Canvas::write_png(const std::string& path) const {
  using namespace etch::data;
  save_image(path, Image<>(planes_, {height = static_cast<std::int64_t>(height_),
                                     width = static_cast<std::int64_t>(width_)}));
}

void write_grid(const std::string& path, std::span<const std::uint8_t> images,
                std::size_t columns) {
  const std::size_t count = images.size() / image_size;
  Canvas canvas(columns * Canvas::cell + Canvas::margin,
                count / columns * Canvas::cell + Canvas::margin);
  for (std::size_t k = 0; k < count; ++k) {
    canvas.image(Canvas::margin + k % columns * Canvas::cell,
                 Canvas::margin + k / columns * Canvas::cell,
                 images.subspan(k * image_size, image_size));
  }
  canvas.write_png(path);
}
