// Files, checkpoints, batches and pictures. It writes in the working folder.
#include <filesystem>

#include "expect.hpp"

using namespace etch;

namespace {

using Pair = Tensor<float, 2>;

struct Model {
  ETCH_MODULE(Model, (Pair, first), (std::pair<Pair, Pair>, rest));
};

void weights() {
  const Model model{{1, 2}, {{3, 4}, {5, 6}}};
  for (const std::filesystem::path path : {"model.safetensors", "model.npz"}) {
    save(path, model);
    expect(load<Model>(path).rest.second, {5, 6});
    expect(load<Pair>(path.string(), "rest.0"), {3, 4});
  }
  save("pair.npy", model.first);
  expect(load<Tensor<double, batch>>("pair.npy"), {1, 2});
  for (const Format format : {Format::safetensors, Format::npy, Format::npz}) {
    expect(load<Pair>(to_bytes(model.first, format)), {1, 2});
  }

  Model other;
  const LoadOptions options{
      .prefix = "rest.",
      .rename = [](const std::string& key) { return key == "1" ? "first" : key; },
      .partial = true};
  const LoadReport report = load(to_bytes(model), other, options);
  expect(other.first, {5, 6});
  expect(report.missing.size() == 2 && !report.unused.empty());
  expect(throws([&] { load("pair.npy", other); }));
}

void checkpoints() {
  Model model{{1, 2}, {}};
  optim::Adam<Model> adam{{.lr = 0.25}};
  Rng rng{5};
  Scalar<std::int64_t> step = 9;
  save_checkpoint("run.safetensors", model, adam, rng, step);
  model = {};
  adam = {};
  rng = {};
  step = 0;
  load_checkpoint("run.safetensors", model, adam, rng, step);
  expect(model.first(1) == 2 && adam.lr.item() == 0.25 && rng.seed.item() == 5 && step.item() == 9);
  expect(adam.steps.item() == 0 && adam.exp_avg.first(0) == 0 && adam.exp_avg_sq.first(0) == 0);
}

void batches_and_pictures() {
  const auto samples = arange<Tensor<float, 5>>();
  const data::Batches in_order(2, samples);
  expect(in_order.size() == 3);
  expect(std::get<0>(in_order[2]), {4});
  Rng rng{0};
  float total = 0;
  for (const auto& [x, y] : data::Batches(2, rng, samples, samples)) total += sum(x * y).item();
  expect(total == 30);

  const auto pixels = arange<data::Image<3>>({data::height = 1, data::width = 2});
  data::save_image("picture.png", pixels);
  expect(data::load_image("picture.png"), {0, 1, 2, 3, 4, 5});
  expect(data::load_image<4>("picture.png"), {0, 1, 2, 3, 4, 5, 255, 255});
}

}  // namespace

int main() {
  return run([] {
    weights();
    checkpoints();
    batches_and_pictures();
  });
}
