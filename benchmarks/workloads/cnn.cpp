#include "workload.hpp"

using namespace etch;

namespace {

using Images = Tensor<float, batch, 1, 28, 28>;
using Net =
    nn::Sequential<nn::Conv2d<1, 32, 3, Padding<1>>, nn::ReLU, nn::MaxPool2d<2>,
                   nn::Conv2d<32, 64, 3, Padding<1>>, nn::ReLU, nn::MaxPool2d<2>, nn::Flatten<>,
                   nn::Linear<64 * 7 * 7, 128>, nn::ReLU, nn::Linear<128, 10>>;

const bool added = add_workload("cnn_train", 64, [](auto executor, std::int64_t samples) {
  Rng rng{0};
  const auto net = nn::init<Net>(rng);
  const auto x = normal<Images>(rng, {batch = samples});
  return step_of(jit(Train<Classify>{}, executor), net, optim::Adam<Net>{}, x,
                 random_labels<batch>(rng, 10, sizes_of(x)));
});

#if !defined(WITH_BFLOAT16)

/// The length of each sample's own gradient.
struct GradientNorms {
  constexpr auto operator()(const Net& net, const Images& x,
                            const Tensor<std::int64_t, batch>& y) const {
    const auto norm = [&](const auto& image, const auto& label) {
      const auto loss = [&](const Net& at) {
        return cross_entropy(at(unsqueeze<0>(image)), unsqueeze<0>(label));
      };
      Scalar<float> squares;
      for_each_parameter([&](const auto& slope) { squares += sum(square(slope)); },
                         grad(loss)(net));
      return sqrt(squares);
    };
    return vmap(norm)(x, y);
  }
};

const bool added_norms =
    add_workload("cnn_sample_norms", 64, [](auto executor, std::int64_t samples) {
      Rng rng{0};
      const auto net = nn::init<Net>(rng);
      const auto x = normal<Images>(rng, {batch = samples});
      return step_of(jit(GradientNorms{}, executor), net, x,
                     random_labels<batch>(rng, 10, sizes_of(x)));
    });

#endif

}  // namespace
