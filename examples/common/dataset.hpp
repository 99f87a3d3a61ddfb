// Labelled images, from a folder of IDX files.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

inline constexpr const char* fashion_mnist_folder = "/usr/share/datasets/fashion-mnist";
inline constexpr int image_side = 28;
inline constexpr int class_count = 10;

enum class Split : std::uint8_t { train, test };

class Dataset {
 public:
  static constexpr std::size_t image_size = std::size_t{image_side} * image_side;

  /// Throws with the name of a file that is missing or unfit, and the cause.
  static Dataset read(const std::string& folder, Split split);

  [[nodiscard]] std::size_t size() const { return labels_.size(); }

  [[nodiscard]] std::span<const std::uint8_t> images(std::size_t first, std::size_t count) const {
    return std::span(pixels_).subspan(first * image_size, count * image_size);
  }
  [[nodiscard]] std::span<const std::int64_t> labels(std::size_t first, std::size_t count) const {
    return std::span(labels_).subspan(first, count);
  }

  /// The images of `count` samples, drawn with replacement.
  [[nodiscard]] std::vector<std::uint8_t> draw_images(std::size_t count, int seed) const;

  /// The same samples in an order that depends on the seed.
  [[nodiscard]] Dataset shuffled(int seed) const;

  /// The share of the predictions that are right.
  [[nodiscard]] double accuracy(std::span<const std::int64_t> predictions) const;

 private:
  std::vector<std::uint8_t> pixels_;
  std::vector<std::int64_t> labels_;
};
