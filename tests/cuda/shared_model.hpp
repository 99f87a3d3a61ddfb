// Models that .cu files and .cpp files of one program share. g++ compiles their host steps.
#pragma once

#include <etch/etch.hpp>

#include "support/small_net.hpp"

namespace test {

using namespace etch;

using Cnn = SmallNet<float>;
using Pictures = Tensor<float, batch, 2, 8, 6>;

struct UNet {
  ETCH_MODULE(UNet, (nn::Conv2d<2, 4, 3, Padding<1>>, down), (nn::GroupNorm<2, 4>, norm),
              (nn::Conv2d<4, 6, 3, Padding<2>, Dilation<2>>, middle),
              (nn::ConvTranspose2d<6, 3, 3, Stride<2>, Padding<1>, OutputPadding<1>>, grow),
              (nn::Conv2d<13, 2, 2, SamePadding>, head));

  constexpr Pictures operator()(const Pictures& x) const {
    const Tensor full = silu(norm(down(x)));
    const Tensor half = tanh(middle(max_pool2d<2>(full)));
    return head(concat<1>(full, grow(half), interpolate<ScaleFactor<2>, BilinearMode>(half)));
  }
};

using Critic =
    nn::Sequential<nn::Conv2d<2, 4, 4, Stride<2>, Padding<1>>, nn::LeakyReLU<0.2>,
                   nn::Conv2d<4, 6, 2, Groups<2>>, nn::Tanh, nn::Flatten<>, nn::Linear<36, 1>>;

/// All that a run has. The optimizer is SGD, since Adam magnifies the rounding of a zero gradient.
template <class Model>
struct Run {
  ETCH_MODULE(Run, (Model, net), (optim::SGD<Model>, sgd), (Rng, rng));

  static Run start() {
    Rng rng{3};
    return {nn::init<Model>(rng), optim::SGD<Model>{{.lr = 0.02, .momentum = 0.9}}, rng};
  }

  constexpr Scalar<float> descend(const auto& loss) {
    auto [value, gradients] = value_and_grad(loss)(net);
    sgd.step(net, gradients);
    return value;
  }
};

struct CnnStep {
  constexpr auto operator()(Run<Cnn::Net>& run, const Cnn::Images& x, const Cnn::Labels& y) const {
    return run.descend([&](Cnn::Net& net) { return cross_entropy(net(x, nn::training), y); });
  }
};

struct UNetStep {
  constexpr auto operator()(Run<UNet>& run, const Pictures& x) const {
    const Pictures noisy = x + 0.3 * normal<Pictures>(run.rng, sizes_of(x));
    return run.descend([&](const UNet& net) { return mse_loss(net(noisy), x); });
  }
};

struct PenaltyStep {
  constexpr auto operator()(Run<Critic>& run, const Pictures& x) const {
    const Pictures mixed = x * uniform<Tensor<float, batch, 1, 1, 1>>(run.rng, sizes_of(x));
    return run.descend([&](const Critic& critic) {
      const Pictures slope = grad([&](const Pictures& at) { return sum(critic(at)); })(mixed);
      return mean(square(sqrt(sum<1, 2, 3>(square(slope))) - 1)) - mean(critic(x));
    });
  }
};

float host_step(Run<Cnn::Net>& run, const Cnn::Images& x, const Cnn::Labels& y);
float host_step(Run<UNet>& run, const Pictures& x);
float host_step(Run<Critic>& run, const Pictures& x);

/// Every element of a tree, its state and counters too.
template <class Tree>
std::vector<double> contents(const Tree& tree) {
  std::vector<double> all;
  const detail::Leaves leaves(tree);
  for (const detail::LeafRef& leaf : leaves.all()) {
    detail::with_type(leaf.info->type, [&]<class T>(T) {
      const auto* data = static_cast<const T*>(read_data(*leaf.handle, *leaf.info));
      all.insert(all.end(), data, data + element_count(*leaf.info, leaf.handle->sizes));
    });
  }
  return all;
}

}  // namespace test
