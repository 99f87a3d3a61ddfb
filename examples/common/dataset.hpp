// Labelled images, from a folder of IDX files.
#pragma once

#include <etch/tensor.hpp>
#include <string>

inline constexpr const char* fashion_mnist_folder = "/usr/share/datasets/fashion-mnist";
inline constexpr int image_side = 28;
inline constexpr std::size_t image_size = std::size_t{image_side} * image_side;
inline constexpr int class_count = 10;

enum class Split : std::uint8_t { train, test };

using Pixels = etch::Tensor<std::uint8_t, etch::batch, 1, image_side, image_side>;
using Labels = etch::Tensor<std::int64_t, etch::batch>;

struct Dataset {
  Pixels images;
  Labels labels;

  /// Throws with the name of a file that is missing or unfit, and the cause.
  static Dataset read(const std::string& folder, Split split);

  [[nodiscard]] std::int64_t size() const { return labels.extent(0); }

  /// The images of `count` samples, drawn with replacement.
  [[nodiscard]] Pixels draw_images(std::size_t count, int seed) const;
};
