// Names what a photo shows, with weights that were trained in PyTorch. Run it with
// scripts/classify.
#include <algorithm>
#include <cstdio>
#include <fstream>

#include "common/device.hpp"
#include "resnet18.hpp"

using namespace resnet;

namespace {

constexpr const char* usage =
    R"(usage: classify PHOTO --weights FILE [--labels FILE] [--side N] [--save FILE] [--device cpu|cuda]

Prints the five likeliest of ImageNet's classes for a PNG or JPEG. The network takes the whole photo
at its own size. Only one whose shorter side is over 512 is shrunk, until that side is 288.

  --weights FILE  a ResNet-18 from timm or torchvision, as safetensors or npz
  --labels FILE   the names of the classes, one on each line
  --side N        scale the photo so that its shorter side is N
  --save FILE     also save the network's "input", "features" and "logits"
)";

constexpr Runtime<struct Rows> rows;
constexpr Runtime<struct Columns> columns;

/// The network learned from small pictures, and knows things less well the larger they are.
std::int64_t default_side(std::int64_t own) { return own > 512 ? 288 : own; }

Images network_input(const data::Image<>& photo, const CommandLine& options) {
  const std::int64_t own = std::min(photo.extent(1), photo.extent(2));
  const std::int64_t side =
      options.text("--side").empty() ? default_side(own) : options.count("--side");
  const auto scaled = [&](int axis) { return (photo.extent(axis) * side + own / 2) / own; };
  // The centre also tells the expression the sizes of `rows` and `columns`.
  const auto centre = Tensor<float, 3, 1, 1>{{{0.485F}}, {{0.456F}}, {{0.406F}}} +
                      zeros<Tensor<float, rows, columns>>({rows = scaled(1), columns = scaled(2)});
  const Tensor<float, 3, 1, 1> spread{{{0.229F}}, {{0.224F}}, {{0.225F}}};
  const auto pixels = adaptive_avg_pool2d<rows, columns>(unsqueeze<0>(cast<float>(photo) / 255));
  return same_extents<Images>((pixels - centre) / spread);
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
  ETCH_MODULE(Record, (Images, input), (Features, features), (Tensor<float, batch, 1000>, logits));
};

constexpr auto run = [](const CommandLine& options, auto executor) {
  if (options.text("").empty() || options.text("--weights").empty())
    throw Error("it needs a photo and --weights; see --help");
  const std::vector<std::string> labels = read_labels(options.text("--labels"));
  const Images input = network_input(data::load_image(options.text("")), options);
  auto net = load<ResNet18>(options.text("--weights"));
  const auto look = [](ResNet18& net, const Images& x) {
    const Features features = net.features(x, nn::inference);
    return std::pair{features, net.head(features)};
  };
  const auto [features, logits] = jit(look, executor)(net, input);
  if (!options.text("--save").empty())
    save(options.text("--save"), Record{input, features, logits});

  const auto [shares, classes] = topk<5>(softmax<0>(flatten(logits)));
  for (int k = 0; k < 5; ++k) {
    const auto number = static_cast<std::size_t>(classes(k));
    std::printf("%5.1f%%  %3zu  %s\n", 100 * shares(k), number, labels[number].c_str());
  }
};

}  // namespace

int main(int argc, char** argv) {
  const CommandLine defaults{
      {{"", ""}, {"--weights", ""}, {"--labels", ""}, {"--side", ""}, {"--save", ""}}};
  return Example{"classify", usage, defaults, on_device(run)}.main(argc, argv);
}
