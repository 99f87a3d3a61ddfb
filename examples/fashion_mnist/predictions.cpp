#include "predictions.hpp"

#include <algorithm>

#include "common/canvas.hpp"

namespace {

constexpr std::size_t columns = 8;
constexpr std::size_t max_rows = 4;
constexpr std::size_t line_height = 7 * Canvas::dot;
constexpr std::size_t cell_height = Canvas::cell + 2 * line_height + Canvas::dot;

constexpr Colour right_colour{110, 220, 130};
constexpr Colour wrong_colour{255, 110, 100};
constexpr Colour truth_colour{200, 200, 200};

constexpr const char* garments[class_count] = {"T-SHIRT", "TROUSER", "PULLOVER", "DRESS", "COAT",
                                               "SANDAL",  "SHIRT",   "SNEAKER",  "BAG",   "BOOT"};

}  // namespace

void write_predictions(const std::string& path, const Dataset& data,
                       std::span<const std::int64_t> predictions, bool fashion) {
  const auto name = [&](std::int64_t label) {
    return fashion ? garments[label] : std::to_string(label);
  };
  const std::size_t count = std::min(predictions.size(), columns * max_rows);
  Canvas canvas(columns * Canvas::cell + Canvas::margin,
                (count + columns - 1) / columns * cell_height + Canvas::margin);
  for (std::size_t sample = 0; sample < count; ++sample) {
    const std::size_t x = Canvas::margin + sample % columns * Canvas::cell;
    const std::size_t y = Canvas::margin + sample / columns * cell_height;
    const std::size_t below = y + image_side * Canvas::zoom + 2 * Canvas::dot;
    const std::int64_t truth = data.labels(sample);
    const bool right = predictions[sample] == truth;
    canvas.image(x, y, data.images.values().subspan(sample * image_size, image_size));
    canvas.text(x, below, name(predictions[sample]), right ? right_colour : wrong_colour);
    if (!right) canvas.text(x, below + line_height, name(truth), truth_colour);
  }
  canvas.write_png(path);
}
