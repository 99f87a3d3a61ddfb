#include "picture.hpp"

#include <png.h>

#include <algorithm>
#include <string_view>

#include "idx.hpp"

namespace {

constexpr std::size_t columns = 8;
constexpr std::size_t max_rows = 4;
constexpr std::size_t zoom = 3;
constexpr std::size_t margin = 8;
constexpr std::size_t dot = 2;  // of a letter, which is 3 by 5 of them
constexpr std::size_t line_height = 7 * dot;
constexpr std::size_t cell_width = image_side * zoom + margin;
constexpr std::size_t cell_height = cell_width + 2 * line_height + dot;

struct Colour {
  std::uint8_t red;
  std::uint8_t green;
  std::uint8_t blue;
};

constexpr Colour background{32, 32, 36};
constexpr Colour right_colour{110, 220, 130};
constexpr Colour wrong_colour{255, 110, 100};
constexpr Colour truth_colour{200, 200, 200};

constexpr std::string_view garments[class_count] = {
    "T-SHIRT", "TROUSER", "PULLOVER", "DRESS", "COAT", "SANDAL", "SHIRT", "SNEAKER", "BAG", "BOOT"};

/// Each octal digit of a glyph is one row of three dots, from the top.
constexpr std::string_view alphabet = "0123456789ABCDEGHIKLNOPRSTUV-";
constexpr unsigned glyphs[alphabet.size()] = {
    075557, 026227, 071747, 071717, 055711, 074717, 074757, 071122, 075757, 075717,
    025755, 065656, 034443, 065556, 074647, 034553, 055755, 072227, 055655, 044447,
    065555, 025552, 065644, 065655, 034216, 072222, 055557, 055552, 000700};

struct Canvas {
  std::size_t width;
  std::size_t height;
  std::vector<Colour> pixels = std::vector<Colour>(width * height, background);

  void square(std::size_t x, std::size_t y, std::size_t side, Colour colour) {
    for (std::size_t row = y; row < y + side; ++row)
      std::fill_n(&pixels[row * width + x], side, colour);
  }

  void image(std::size_t x, std::size_t y, std::span<const std::uint8_t> grey) {
    for (std::size_t i = 0; i < grey.size(); ++i) {
      square(x + i % image_side * zoom, y + i / image_side * zoom, zoom,
             {grey[i], grey[i], grey[i]});
    }
  }

  void text(std::size_t x, std::size_t y, std::string_view letters, Colour colour) {
    for (const char letter : letters) {
      const unsigned glyph = glyphs[alphabet.find(letter)];
      for (std::size_t i = 0; i < 15; ++i) {
        if ((glyph >> (14 - i) & 1U) != 0) square(x + i % 3 * dot, y + i / 3 * dot, dot, colour);
      }
      x += 4 * dot;
    }
  }
};

}  // namespace

void write_predictions(const std::string& path, const Dataset& data,
                       std::span<const std::int64_t> predictions, bool fashion) {
  const auto name = [&](std::int64_t label) {
    return fashion ? garments[label] : alphabet.substr(static_cast<std::size_t>(label), 1);
  };
  const std::size_t count = std::min(data.size(), columns * max_rows);
  Canvas canvas{columns * cell_width + margin,
                (count + columns - 1) / columns * cell_height + margin};
  for (std::size_t sample = 0; sample < count; ++sample) {
    const std::size_t x = margin + sample % columns * cell_width;
    const std::size_t y = margin + sample / columns * cell_height;
    const std::size_t below = y + image_side * zoom + 2 * dot;
    const std::int64_t truth = data.labels(sample, 1)[0];
    const bool right = predictions[sample] == truth;
    canvas.image(x, y, data.images(sample, 1));
    canvas.text(x, below, name(predictions[sample]), right ? right_colour : wrong_colour);
    if (!right) canvas.text(x, below + line_height, name(truth), truth_colour);
  }

  png_image png = {};
  png.version = PNG_IMAGE_VERSION;
  png.width = static_cast<png_uint_32>(canvas.width);
  png.height = static_cast<png_uint_32>(canvas.height);
  png.format = PNG_FORMAT_RGB;
  if (png_image_write_to_file(&png, path.c_str(), 0, canvas.pixels.data(), 0, nullptr) == 0) {
    throw file_error(path, png.message);
  }
}
