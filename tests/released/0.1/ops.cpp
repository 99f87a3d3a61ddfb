// Tensors, every op and every option.
#include <sstream>

#include "expect.hpp"

using namespace etch;

namespace {

constexpr Runtime<struct Edge> edge;
using Pair = Tensor<float, 2>;
using Square = Tensor<float, 2, 2>;

void tensors() {
  using Rows = Tensor<double, batch, edge>;
  Rows x{{1, 2, 3}, {4, 5, 6}};
  static_assert(Expression<Rows> && Rows::rank == 2 && std::is_same_v<Rows::Element, double>);
  expect(x.extent(-1) == 3 && x(1, 0) == 4 && x.values()[5] == 6);
  const Rows copy = x;
  x.mutable_values()[0] = 0;
  expect(copy(0, 0) == 1 && throws([&] { return x(2, 0); }));
  const Sizes sizes = sizes_of(x);
  expect(Rows(copy.values(), sizes), {1, 2, 3, 4, 5, 6});
  expect(arange<Tensor<std::int32_t, extent_of<Rows, 1>>>(sizes), {0, 1, 2});
  expect(reshape<batch * edge>(copy), {1, 2, 3, 4, 5, 6});
  expect(zeros<Tensor<std::uint8_t, length>>({length = 2}), {0, 0});
  expect(ones<Pair>() + full<Pair>(2), {3, 3});
  const Scalar<float> number = 2;
  expect(eval(number * 2, Host{.threads = 1, .direct_convolution = true}).item() == 4);
  std::ostringstream text;
  text << Pair{1, 2.5};
  expect(text.str() == "[1.  2.5]");

  Rng rng{7};
  const Tensor even = uniform<Tensor<float, batch>>(rng, {batch = 4000});
  expect(static_cast<bool>(abs(mean(even) - 0.5) < 0.05));
  expect(static_cast<bool>(abs(var(normal<Tensor<float, 4000>>(rng)) - 1) < 0.1));
  expect(rng.seed.item() == 7 && rng.draws.item() == 2);
  expect(dropout(Pair{1, 2}, 1, nn::training(rng)), {0, 0});
}

void each_element() {
  const Pair a{-1, 4};
  const Pair b{1, 4};
  Pair c = -a + b * 2 - 1 / b;
  c += 1;
  c -= a;
  c *= b;
  c /= 2;
  expect(c, {2, 1.5});
  expect(stack((a < b) & (a <= b), (a > b) | (a >= b), !(a == b), a != b),
         {1, 0, 0, 1, 1, 0, 1, 0});
  expect(stack(pow(a, 2), maximum(a, 0), minimum(a, 0), abs(a), square(a), clamp(a, 0, 2)),
         {1, 16, 0, 4, -1, 0, 1, 4, 1, 16, 0, 2});
  expect(stack(sqrt(b), rsqrt(b), exp(a), log(b), log1p(b)),
         {1, 2, 1, 0.5, 0.36788, 54.59815, 0, 1.38629, 0.69315, 1.60944});
  expect(stack(sin(a), cos(a), erf(a), tanh(a), sigmoid(a)),
         {-0.84147, -0.7568, 0.5403, -0.65364, -0.8427, 1, -0.76159, 0.99933, 0.26894, 0.98201});
  expect(stack(relu(a), relu6(2 * a), leaky_relu(a, 0.5), elu(a, 2), silu(a), softplus(a)),
         {0, 4, 0, 6, -0.5, 4, -1.26424, 4, -0.26894, 3.92806, 0.31326, 4.01815});
  expect(stack(gelu(a), gelu<TanhApproximation>(a)), {-0.15866, 3.99987, -0.15881, 3.99993});
  expect(cast<std::int64_t>(where(a < 0, stop_gradient(b), 2.5)), {1, 2});
}

void along_axes() {
  const Square x{{1, 2}, {4, 3}};
  expect(stack(sum<0>(x), mean<1>(x), amax<-1>(x), amin<0>(x), var<0, correction<0>>(x)),
         {5, 5, 1.5, 3.5, 2, 4, 1, 2, 2.25, 0.25});
  expect(logsumexp<1, keep_dims>(x), {2.31326, 4.31326});
  expect(argmax<1>(x), {1, 0});
  expect(cumsum<0>(x), {1, 2, 5, 5});
  expect(softmax(x), {0.26894, 0.73106, 0.73106, 0.26894});
  expect(log_softmax<1>(x), {-1.31326, -0.31326, -0.31326, -1.31326});

  expect(unflatten<0, 2, -1>(flatten(squeeze<1>(unsqueeze<1>(x)))), {1, 2, 4, 3});
  expect(concat<0>(permute<1, 0>(x), flip<1>(transpose(x))), {1, 4, 2, 3, 4, 1, 3, 2});
  expect(slice<0, -1, to_end, -2>(reshape<-1>(x)), {3, 2});
  expect(gather<1>(x, Tensor<std::int64_t, 2, 1>{{1}, {0}}), {2, 4});
  const Tensor<std::int64_t, 2> labels{1, 0};
  expect(embedding(labels, x), {4, 3, 1, 2});
  expect(one_hot<2>(labels), {0, 1, 1, 0});
  expect(matmul(x, x), {9, 8, 16, 17});
  expect(linear(Pair{1, 1}, x, Pair{1, 2}), {4, 9});
  expect(scaled_dot_product_attention<IsCausal, Scale<0>>(x, x, x), {1, 2, 2.5, 2.5});
  expect(scaled_dot_product_attention(x, x, x, x > 3), {0, 0, 1, 2});
}

void windows() {
  const Tensor<float, 1, 1, 4> line{{{1, 2, 4, 3}}};
  const Tensor image = reshape<1, 1, 2, 2>(line);
  const Tensor volume = reshape<1, 1, 1, 2, 2>(line);
  const auto taps = ones<Tensor<float, 1, 1, 2>>();
  expect(conv1d<Stride<2>, Padding<1>, Groups<1>>(line, taps, Tensor<float, 1>{1}), {2, 7, 4});
  expect(conv1d<PadBefore<2>, PadAfter<1>, Dilation<2>>(line, taps), {1, 2, 5, 5, 4});
  expect(conv2d<SamePadding>(image, image), {30, 14, 10, 3});
  expect(conv3d(volume, volume), {30});
  expect(conv_transpose1d<Stride<2>, OutputPadding<1>>(taps, taps), {1, 1, 1, 1, 0});
  expect(conv_transpose2d<Padding<1>>(image, image), {22});
  expect(conv_transpose3d<Padding<0, 1, 1>>(volume, volume), {22});

  expect(max_pool1d<3, CeilMode, IgnoreNan>(line), {4, 3});
  expect(max_pool2d<Kernel<1, 2>>(image), {2, 4});
  expect(max_pool3d<Kernel<1, 2, 1>>(volume), {4, 3});
  expect(avg_pool1d<2, Padding<1>, CountIncludePad<false>>(line), {1, 3, 3});
  expect(avg_pool2d<2>(image), {2.5});
  expect(avg_pool3d<Kernel<1, 1, 2>>(volume), {1.5, 3.5});
  expect(concat(adaptive_avg_pool1d<2>(line), adaptive_max_pool1d<2>(line)), {1.5, 3.5, 2, 4});
  expect(concat(adaptive_avg_pool2d<1>(image), adaptive_max_pool2d<1, 1>(image)), {2.5, 4});
  expect(concat(adaptive_avg_pool3d<1>(volume), adaptive_max_pool3d<1>(volume)), {2.5, 4});

  expect(fold<Size<2, 2>, Kernel<2>, Padding<1>>(unfold<2, Padding<1>>(image)), {4, 8, 16, 12});
  expect(interpolate<Size<2>, NearestMode>(line), {1, 4});
  expect(interpolate<ScaleFactor<0.5>, NearestExactMode>(line), {2, 3});
  expect(interpolate<Size<3>, LinearMode, AlignCorners>(line), {1, 3, 3});
  expect(interpolate<Size<1, 1>, BilinearMode>(image), {2.5});
  expect(pad<PadBefore<1>>(line, 9), {9, 1, 2, 4, 3});
  expect(pad<Padding<1>, ReflectMode>(line), {2, 1, 2, 4, 3, 4});
  expect(pad<Padding<1>, ReplicateMode>(line), {1, 1, 2, 4, 3, 3});
  expect(pad<Padding<1>, CircularMode>(line), {3, 1, 2, 4, 3, 1});
}

void norms_and_losses() {
  const Square x{{1, 3}, {5, 1}};
  const Pair weight{1, 2};
  const Pair bias{0, 1};
  Pair mean;
  Pair variance;
  expect(batch_norm<Eps<1e-9>, Momentum<0.5>>(x, mean, variance, weight, bias, nn::training),
         {-1, 3, 1, -1});
  expect(concat(mean, variance), {1.5, 1, 4, 1});
  expect(layer_norm(x, weight, bias), {-1, 3, 1, -1});
  expect(layer_norm<Size<2>>(x), {-1, 1, 1, -1});
  expect(group_norm<1>(x, weight, bias), {-1, 3, 1, -1});
  expect(mse_loss<ReduceSum>(weight, bias), {2});
  expect(bce_with_logits<ReduceNone>(weight, bias), {1.31326, 0.12693});
  const Tensor<std::int64_t, 2> labels{1, 9};
  expect(cross_entropy<ReduceMean, IgnoreIndex<9>, LabelSmoothing<0.5>>(x, labels), {0.62693});
  expect(throws([&] { return cross_entropy(x, labels).item(); }));
}

}  // namespace

int main() {
  return run([] {
    tensors();
    each_element();
    along_axes();
    windows();
    norms_and_losses();
  });
}
