// Pictures of 28x28 images and a few words.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "dataset.hpp"

/// Red, green and blue.
using Colour = std::array<std::uint8_t, 3>;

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
  std::vector<std::uint8_t> planes_;
};

/// Writes whole rows of images as a PNG.
void write_grid(const std::string& path, std::span<const std::uint8_t> images, std::size_t columns);
