// Pictures of 28x28 images and a few words.
#pragma once

#include <string_view>

#include "dataset.hpp"

struct Colour {
  std::uint8_t red;
  std::uint8_t green;
  std::uint8_t blue;
};

class Canvas {
 public:
  static constexpr std::size_t zoom = 3;
  static constexpr std::size_t dot = 2;  // of a letter, which is 3 by 5 of them
  static constexpr std::size_t margin = 8;
  static constexpr std::size_t cell = image_side * zoom + margin;

  Canvas(std::size_t width, std::size_t height);

  void image(std::size_t x, std::size_t y, std::span<const std::uint8_t> grey);

  /// It knows the digits, and the capitals in the names of Fashion-MNIST's classes.
  void text(std::size_t x, std::size_t y, std::string_view letters, Colour colour);

  void write_png(const std::string& path) const;

 private:
  void square(std::size_t x, std::size_t y, std::size_t side, Colour colour);

  std::size_t width_;
  std::size_t height_;
  std::vector<Colour> pixels_;
};

/// Writes whole rows of images as a PNG.
void write_grid(const std::string& path, std::span<const std::uint8_t> images, std::size_t columns);
