// Whole modules against results from PyTorch. fixtures/make_pytorch.py has the same ones.
#include "support/pytorch.hpp"

using namespace etch;
using namespace test;

namespace {

template <int In, int Out, int Step>
struct Block {
  using Shortcut =
      std::conditional_t<Step == 1, nn::Identity,
                         nn::Sequential<nn::Conv2d<In, Out, 1, Stride<Step>, NoBias, double>,
                                        nn::BatchNorm2d<Out, double>>>;
  ETCH_MODULE(Block, (nn::Conv2d<In, Out, 3, Stride<Step>, Padding<1>, NoBias, double>, conv1),
              (nn::BatchNorm2d<Out, double>, bn1), (nn::Conv2d<Out, Out, 3, Padding<1>, NoBias, double>, conv2),
              (nn::BatchNorm2d<Out, double>, bn2), (Shortcut, downsample));

  constexpr auto operator()(const auto& x, auto mode) {
    return relu(bn2(conv2(relu(bn1(conv1(x), mode))), mode) + downsample(x, mode));
  }
};

using ResNet =
    nn::Sequential<nn::Conv2d<2, 3, 5, Stride<2>, Padding<2>, NoBias, double>,
                   nn::BatchNorm2d<3, double>, nn::ReLU, nn::MaxPool2d<3, Stride<2>, Padding<1>>,
                   Block<3, 3, 1>, Block<3, 5, 2>, nn::AdaptiveAvgPool2d<1>, nn::Flatten<>,
                   nn::Linear<5, 4, double>>;

}  // namespace

TEST_CASE("ten steps of a small ResNet give PyTorch's losses, weights and running statistics") {
  using Images = Tensor<double, batch, 2, 22, 18>;
  using Labels = Tensor<std::int64_t, batch>;
  auto net = filled<ResNet>();
  optim::SGD<ResNet> sgd{{.lr = 0.1, .momentum = 0.9, .weight_decay = 0.01, .nesterov = true}};
  auto train = jit([](ResNet& net, optim::SGD<ResNet>& sgd, const Images& x, const Labels& y) {
    auto [value, gradients] =
        value_and_grad([&](ResNet& at) { return cross_entropy(at(x, nn::training), y); })(net);
    optim::clip_grad_norm(gradients, 0.5);
    sgd.step(net, gradients);
    return value;
  });
  std::vector<double> losses;
  for (int step = 0; step < 10; ++step) {
    const Sizes sizes{batch = 4 + step % 3};
    const std::int64_t labels[] = {0, 1, 2, 3, 0, 1};
    losses.push_back(train(net, sgd, wave<Images>("x" + std::to_string(step), sizes),
                           view<Labels>(labels, sizes))
                         .item());
  }
  CHECK(test::largest_error(losses, expected("losses")) < 1e-10);
  int tensors = 0;
  const auto compare = [&](const std::string& name, const auto& x) {
    CAPTURE(name);
    CHECK(test::largest_error(x.values(), expected(name)) < 1e-10);
    ++tensors;
  };
  Named<decltype(compare)>{compare, ""}({}, net);
  CHECK(tensors == 38);
}

TEST_CASE("attention in several heads is PyTorch's") {
  const auto x = wave<Tensor<double, batch, length, 6>>("x", {batch = 2, length = 3});
  const auto memory = wave<Tensor<double, batch, 4, 6>>("memory", {batch = 2});
  const auto mask = wave<Tensor<double, length, 4>>("mask", {length = 3});
  const auto causal = filled<nn::MultiheadAttention<6, 2, IsCausal, double>>();
  const auto layer = filled<nn::MultiheadAttention<6, 2, double>>();
  CHECK(test::largest_error(test::elements(causal(x)), expected("causal")) < 1e-12);
  CHECK(test::largest_error(test::elements(layer(x, memory, 2 * memory, mask > 0.2)),
                            expected("masked")) < 1e-12);
  CHECK(test::largest_error(test::elements(layer(x, memory, 2 * memory, mask)),
                            expected("biased")) < 1e-12);
}

TEST_CASE("layers take their sizes and options as PyTorch's do") {
  using namespace nn;
  using Image =
      Sequential<ReflectionPad2d<1, 2, 3, 0>, Conv2d<2, 4, Kernel<3, 2>{}, Groups<2>, double>,
                 ELU<0.5>,
                 ConvTranspose2d<4, 6, Kernel<2, 3>{}, Stride<2>, Padding<1>, OutputPadding<1, 0>,
                                 Groups<2>, double>,
                 GroupNorm<3, 6, double>, AvgPool2d<Kernel<3, 2>{}, Padding<1>>, CircularPad2d<1>,
                 Upsample<ScaleFactor<1.5>, BilinearMode>, AdaptiveMaxPool2d<4, 5>,
                 LayerNorm<Size<4, 5>{}, double>, Unfold<Kernel<2, 3>{}>, GELU<TanhApproximation>,
                 Fold<Size<4, 5>{}, Kernel<2, 3>{}>, Softmax<1>>;
  const auto x = wave<Tensor<double, batch, 2, 5, 4>>("x", {batch = 2});
  CHECK(test::largest_error(test::elements(filled<Image>()(x)), expected("image")) < 1e-12);

  using Signal =
      Sequential<Embedding<5, 7, double>, ZeroPad1d<2, 1>, Conv1d<3, 4, 3, Dilation<2>, double>,
                 LeakyReLU<0.2>, ConvTranspose1d<4, 2, 2, Stride<3>, double>, MaxPool1d<2>,
                 Softplus, Unflatten<2, 2, 2, 2>, ReplicationPad3d<0, 1, 2, 0, 1, 1>,
                 Conv3d<2, 2, Kernel<2, 1, 3>{}, double>, SiLU, ConvTranspose3d<2, 3, 2, double>,
                 AvgPool3d<2>, LogSoftmax<1>>;
  const Tensor<std::int64_t, batch, 3> rows{{4, 0, 2}, {1, 1, 3}};
  CHECK(test::largest_error(test::elements(filled<Signal>()(rows)), expected("signal")) < 1e-11);
}
