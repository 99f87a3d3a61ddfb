#include "dataset.hpp"

#include <algorithm>
#include <cctype>
#include <etch/io/load.hpp>
#include <filesystem>
#include <random>

namespace {

namespace fs = std::filesystem;

std::runtime_error file_error(const std::string& path, const std::string& cause) {
  return std::runtime_error("\"" + path + "\": " + cause);
}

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

}  // namespace

Dataset Dataset::read(const std::string& folder, Split split) {
  using namespace etch;
  const std::string image_path = find_file(folder, split, "images-idx3-ubyte");
  const std::string label_path = find_file(folder, split, "labels-idx1-ubyte");
  const auto images = load<Tensor<std::uint8_t, batch, image_side, image_side>>(image_path);
  const auto labels = load<Labels>(label_path);
  if (images.extent(0) == 0) throw file_error(image_path, "it holds no images");
  if (labels.extent(0) != images.extent(0)) {
    throw file_error(label_path, "it holds " + std::to_string(labels.extent(0)) +
                                     " labels, but \"" + image_path + "\" holds " +
                                     std::to_string(images.extent(0)) + " images");
  }
  const std::span all = labels.values();
  const auto bad = std::ranges::find_if(
      all, [](std::int64_t label) { return label < 0 || label >= class_count; });
  if (bad != all.end()) {
    throw file_error(label_path, "sample " + std::to_string(bad - all.begin()) + " has label " +
                                     std::to_string(*bad) +
                                     ", but the network's classes are 0 to 9");
  }
  return {Pixels(images.values()), labels};
}

Pixels Dataset::draw_images(std::size_t count, int seed) const {
  std::mt19937_64 engine(static_cast<unsigned>(seed));
  std::vector<std::uint8_t> pixels;
  for (std::size_t k = 0; k < count; ++k) {
    const auto image =
        images.values().subspan(engine() % labels.values().size() * image_size, image_size);
    pixels.insert(pixels.end(), image.begin(), image.end());
  }
  return Pixels(pixels);
}
