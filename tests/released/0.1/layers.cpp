// Every layer, against the op that it stands for.
#include "expect.hpp"

using namespace etch;

namespace {

void expect_same(const auto& x, const auto& y, int line = __builtin_LINE()) {
  const auto want = eval(y);
  expect(x, {want.values().begin(), want.values().end()}, line);
}

void with_weights() {
  Rng rng{1};
  const Tensor line = normal<Tensor<float, 2, 2, 4>>(rng);
  const Tensor image = reshape<2, 2, 2, 2>(line);
  const Tensor volume = reshape<2, 2, 1, 2, 2>(line);
  const auto dense = nn::init<nn::Linear<4, 3>>(rng);
  expect_same(dense(line), linear(line, dense.weight, dense.bias));
  const auto c1 = nn::init<nn::Conv1d<2, 2, 3, Groups<2>>>(rng);
  expect_same(c1(line), conv1d<Groups<2>>(line, c1.weight, c1.bias));
  const auto c2 = nn::init<nn::Conv2d<2, 3, Kernel<2, 1>{}, NoBias>>(rng);
  expect_same(c2(image), conv2d(image, c2.weight));
  const auto c3 = nn::init<nn::Conv3d<2, 1, 1, NoBias>>(rng);
  expect_same(c3(volume), conv3d(volume, c3.weight));
  const auto t1 = nn::init<nn::ConvTranspose1d<2, 1, 2, Stride<2>>>(rng);
  expect_same(t1(line), conv_transpose1d<Stride<2>>(line, t1.weight, t1.bias));
  const auto t2 = nn::init<nn::ConvTranspose2d<2, 1, 2, NoBias>>(rng);
  expect_same(t2(image), conv_transpose2d(image, t2.weight));
  const auto t3 = nn::init<nn::ConvTranspose3d<2, 1, 2, NoBias>>(rng);
  expect_same(t3(volume), conv_transpose3d(volume, t3.weight));
  const auto table = nn::init<nn::Embedding<3, 2, double>>(rng);
  expect_same(table(Tensor<std::int64_t, 1>{2}), slice<0, 2>(table.weight));

  auto heads = nn::init<nn::MultiheadAttention<4, 2, IsCausal>>(rng);
  expect_same(heads(line), heads(line, line, line));
  heads.in_proj_weight *= 0;
  heads.in_proj_bias += 1;
  expect_same(heads(line), heads.out_proj(line * 0 + 1));

  auto norm = nn::init<nn::BatchNorm<2, Momentum<1>>>(rng);
  const Tensor normed = norm(line, nn::training);
  expect(mean<0, 2>(normed), {0, 0});
  expect_same(norm.running_mean, mean<0, 2>(line));
  expect_same(norm.running_var, var<0, 2>(line));
  expect(norm.num_batches_tracked, {1});
  expect_same(nn::init<nn::BatchNorm1d<2, Eps<0>>>(rng)(line, nn::inference), line);
  expect_same(nn::init<nn::BatchNorm2d<2, Eps<0>>>(rng)(image, nn::inference), image);
  expect_same(nn::init<nn::BatchNorm3d<2, Eps<0>>>(rng)(volume, nn::inference), volume);
  const auto layer = nn::init<nn::LayerNorm<4>>(rng);
  expect_same(layer(line), layer_norm(line, layer.weight, layer.bias));
  const auto group = nn::init<nn::GroupNorm<1, 2>>(rng);
  expect_same(group(line), group_norm<1>(line, group.weight, group.bias));

  auto chain = nn::init<nn::Sequential<nn::Identity, nn::Linear<4, 3>, nn::Dropout<0.5>>>(rng);
  const nn::Inference inference = nn::inference;
  const nn::Training training = nn::training;
  const nn::RandomTraining random = training(rng);
  expect_same(chain(line, inference), chain.get<1>()(line));
  expect_same(nn::Dropout<1>{}(line, random), line * 0);
  static_assert(nn::Training::is_training && !nn::Inference::is_training);
}

void without_weights() {
  const Tensor<float, 1, 1, 4> x{{{-1, 2, 8, 3}}};
  const Tensor image = reshape<1, 1, 2, 2>(x);
  const Tensor volume = reshape<1, 1, 1, 2, 2>(x);
  using namespace nn;
  expect_same(Sequential<LeakyReLU<0.5>, ELU<>, GELU<>, SiLU, Tanh>{}(x),
              tanh(silu(gelu(elu(leaky_relu(x, 0.5))))));
  expect_same(Sequential<ReLU, ReLU6, Softplus, Sigmoid, Softmax<>, LogSoftmax<-1>>{}(x),
              log_softmax(softmax(sigmoid(softplus(relu6(x))))));

  expect(Sequential<MaxPool1d<2>, AvgPool1d<2>>{}(x), {5});
  expect(Sequential<MaxPool2d<Kernel<1, 2>{}>, AvgPool2d<Kernel<2, 1>{}>>{}(image), {5});
  expect(Sequential<MaxPool3d<1>, AvgPool3d<Kernel<1, 2, 2>{}>>{}(volume), {3});
  expect(Sequential<AdaptiveMaxPool1d<2>, AdaptiveAvgPool1d<1>>{}(x), {5});
  expect(Sequential<AdaptiveMaxPool2d<2, 1>, AdaptiveAvgPool2d<1>>{}(image), {5});
  expect(Sequential<AdaptiveMaxPool3d<1, 2, 1>, AdaptiveAvgPool3d<1>>{}(volume), {5});

  expect_same(Sequential<Flatten<>, Unflatten<1, 1, 2, 2>, Unfold<1>, Fold<2, 1>>{}(image), image);
  expect(Upsample<Size<2>>{}(x), {-1, 8});
  using Pad1 = Sequential<ReflectionPad1d<1, 0>, ReplicationPad1d<0, 1>, CircularPad1d<0, 1>,
                          ZeroPad1d<1, 0>>;
  expect(Pad1{}(x), {0, 2, -1, 2, 8, 3, 3, 2});
  using Pad2 = Sequential<ReflectionPad2d<1, 0, 0, 0>, ReplicationPad2d<0, 1, 0, 0>,
                          CircularPad2d<0, 1, 0, 0>, ZeroPad2d<1>>;
  expect(sum(Pad2{}(image)), {27});
  using Pad3 = Sequential<ReflectionPad3d<1, 0, 0, 0, 0, 0>, ReplicationPad3d<0, 0, 0, 0, 1, 0>,
                          CircularPad3d<0, 0, 0, 0, 0, 1>, ZeroPad3d<1>>;
  expect(sum(Pad3{}(volume)), {51});
}

}  // namespace

int main() {
  return run([] {
    with_weights();
    without_weights();
  });
}
