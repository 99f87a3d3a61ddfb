#include "dataset.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <numeric>
#include <random>

#include "idx.hpp"

namespace {

namespace fs = std::filesystem;

/// A name in small letters, with '-' for '.' and '_', and without ".gz".
std::string plain_name(const fs::path& path) {
  std::string name = path.filename();
  for (char& c : name) {
    c = c == '.' || c == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  if (name.ends_with("-gz")) name.resize(name.size() - 3);
  return name;
}

/// Finds "train-images-idx3-ubyte" and its like, also as "train-images.idx3-ubyte", with ".gz",
/// after a prefix, with "test" for "t10k", or unpacked into a folder of its own name.
std::string find_file(const std::string& folder, Split split, const std::string& kind) {
  const std::string usual = (split == Split::train ? "train-" : "t10k-") + kind;
  const std::string other = split == Split::train ? usual : "test-" + kind;
  std::vector<fs::path> found;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const std::string name = plain_name(entry.path());
    if (name.starts_with('-') || !(name.ends_with(usual) || name.ends_with(other))) continue;
    found.push_back(entry.path());
  }
  if (found.empty()) {
    const std::string cause =
        error ? "cannot read its folder: " + error.message() : "no such file, with or without .gz";
    const bool packaged = folder == fashion_mnist_folder;
    throw file_error(fs::path(folder) / usual,
                     cause + (packaged ? "; install dataset-fashion-mnist, or give --data" : ""));
  }
  std::ranges::sort(found);
  if (plain_name(found.front()) != plain_name(found.back())) {
    throw file_error(found.front(), "\"" + found.back().string() +
                                        "\" could be meant too; keep one data set in the folder");
  }
  const auto file =
      std::ranges::find_if(found, [](const fs::path& p) { return !fs::is_directory(p); });
  return file != found.end() ? file->string() : find_file(found.front(), split, kind);
}

std::string shape_text(const IdxArray& array) {
  std::string text;
  for (const std::size_t extent : array.shape)
    text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "[" + text + "]";
}

}  // namespace

Dataset Dataset::read(const std::string& folder, Split split) {
  const std::string image_path = find_file(folder, split, "images-idx3-ubyte");
  const std::string label_path = find_file(folder, split, "labels-idx1-ubyte");
  IdxArray images = read_idx(image_path);
  const IdxArray labels = read_idx(label_path);
  if (images.shape.size() != 3 || images.shape[1] != image_side || images.shape[2] != image_side) {
    throw file_error(image_path, "its shape is " + shape_text(images) + ", not [images, 28, 28]");
  }
  if (images.shape[0] == 0) throw file_error(image_path, "it holds no images");
  if (labels.shape != std::vector{images.shape[0]}) {
    throw file_error(label_path, "its shape is " + shape_text(labels) + ", but \"" + image_path +
                                     "\" holds " + std::to_string(images.shape[0]) + " images");
  }
  const auto bad =
      std::ranges::find_if(labels.bytes, [](int label) { return label >= class_count; });
  if (bad != labels.bytes.end()) {
    throw file_error(label_path, "sample " + std::to_string(bad - labels.bytes.begin()) +
                                     " has label " + std::to_string(*bad) +
                                     ", but the network's classes are 0 to 9");
  }
  Dataset data;
  data.pixels_ = std::move(images.bytes);
  data.labels_.assign(labels.bytes.begin(), labels.bytes.end());
  return data;
}

std::vector<std::uint8_t> Dataset::draw_images(std::size_t count, int seed) const {
  std::mt19937_64 engine(static_cast<unsigned>(seed));
  std::vector<std::uint8_t> pixels;
  for (std::size_t k = 0; k < count; ++k) {
    const auto image = images(engine() % size(), 1);
    pixels.insert(pixels.end(), image.begin(), image.end());
  }
  return pixels;
}

Dataset Dataset::shuffled(int seed) const {
  std::vector<std::size_t> order(size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937(static_cast<unsigned>(seed)));
  Dataset result;
  result.pixels_.reserve(pixels_.size());
  for (const std::size_t sample : order) {
    const auto image = images(sample, 1);
    result.pixels_.insert(result.pixels_.end(), image.begin(), image.end());
    result.labels_.push_back(labels_[sample]);
  }
  return result;
}

double Dataset::accuracy(std::span<const std::int64_t> predictions) const {
  const double right = std::inner_product(labels_.begin(), labels_.end(), predictions.begin(), 0.0,
                                          std::plus{}, std::equal_to{});
  return right / static_cast<double>(size());
}
