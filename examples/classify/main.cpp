// Names what a photo shows, with weights that were trained in PyTorch. Run it with
// scripts/classify.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <numeric>

#include "common/device.hpp"
#include "resnet18.hpp"

using namespace resnet;

namespace {

constexpr const char* usage =
    R"(usage: classify PHOTO --weights FILE [--labels FILE] [--save FILE] [--device cpu|cuda]

Prints the five likeliest of ImageNet's classes for a PNG or JPEG.

  --weights FILE  a ResNet-18 from timm or torchvision, as safetensors or npz
  --labels FILE   the names of the classes, one on each line
  --save FILE     also save the network's input and logits, as "input" and "logits"
)";

/// The middle of the photo, as timm takes it. One of the network's own size is taken whole.
data::Image<> middle_of(const data::Image<>& photo) {
  const std::int64_t rows = photo.extent(1);
  const std::int64_t columns = photo.extent(2);
  if (rows == 224 && columns == 224) return photo;
  const std::int64_t side = (std::min(rows, columns) * 95 + 99) / 100;
  auto square = zeros<data::Image<>>({data::height = side, data::width = side});
  auto next = square.mutable_values().begin();
  for (std::int64_t line = 0; line < 3 * side; ++line) {
    const std::int64_t row = line / side * rows + (rows - side) / 2 + line % side;
    next = std::copy_n(photo.values().begin() + row * columns + (columns - side) / 2, side, next);
  }
  return square;
}

Images network_input(const data::Image<>& photo) {
  const Tensor<float, 3, 1, 1> centre{{{0.485F}}, {{0.456F}}, {{0.406F}}};
  const Tensor<float, 3, 1, 1> spread{{{0.229F}}, {{0.224F}}, {{0.225F}}};
  return (adaptive_avg_pool2d<224>(unsqueeze<0>(cast<float>(middle_of(photo)) / 255)) - centre) /
         spread;
}

std::vector<std::string> read_labels(const std::string& path) {
  if (path.empty()) return std::vector<std::string>(1000);
  std::ifstream file(path);
  if (!file) throw Error("cannot read \"" + path + "\"");
  std::vector<std::string> labels;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);
    line.erase(line.find_last_not_of(" \t\r") + 1);
    if (!line.empty()) labels.push_back(line);
  }
  if (labels.size() != 1000)
    throw Error("\"" + path + "\" has " + std::to_string(labels.size()) + " labels, not 1000");
  return labels;
}

struct Record {
  ETCH_MODULE(Record, (Images, input), (Tensor<float, batch, 1000>, logits));
};

constexpr auto run = [](const CommandLine& options, auto executor) {
  if (options.text("").empty() || options.text("--weights").empty())
    throw Error("it needs a photo and --weights; see --help");
  const std::vector<std::string> labels = read_labels(options.text("--labels"));
  const Images input = network_input(data::load_image(options.text("")));
  auto net = load<ResNet18>(options.text("--weights"));
  const Tensor logits = jit([](ResNet18& net, const Images& x) { return net(x, nn::inference); },
                            executor)(net, input);
  if (!options.text("--save").empty()) save(options.text("--save"), Record{input, logits});

  const Tensor shares = softmax<1>(logits);
  std::vector<std::size_t> order(labels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partial_sort(order, order.begin() + 5, std::greater{},
                            [&](std::size_t k) { return shares(0, k); });
  for (const std::size_t k : std::span(order).first(5))
    std::printf("%5.1f%%  %3zu  %s\n", 100 * shares(0, k), k, labels[k].c_str());
};

}  // namespace

int main(int argc, char** argv) {
  const CommandLine defaults{{{"", ""}, {"--weights", ""}, {"--labels", ""}, {"--save", ""}}};
  return Example{"classify", usage, defaults, on_device(run)}.main(argc, argv);
}
