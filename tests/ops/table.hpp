// The table of ops. Each row is checked by finite differences, the adjoint identity and all four
// combinations of second order; in float beside double; and lazily beside `jit`.
#pragma once

#include "geometries.hpp"

namespace test {

// Inputs are drawn from (-1, 1). No two extents are equal, since symmetry hides swapped axes.
inline constexpr Shape<batch, 7> rows;
inline constexpr Shape<7> line;
inline constexpr Shape<> scalar;
inline constexpr Shape<batch, 4, length> signal;
inline constexpr Shape<batch, 4, 7, 6> image;
inline constexpr Shape<batch, 2, 3, 5, 4> volume;
inline constexpr Shape<4> channels;
inline constexpr Shape<length, batch, 3> steps;
inline constexpr Shape<batch, 2, length, 3> heads;

/// Labels from 0 to `count` - 1.
constexpr auto labels(const auto& x, int count) { return cast<std::int64_t>(abs(x) * count); }

template <class... Options>
constexpr auto norm_batch(const auto& x, const auto& weight, const auto& bias, auto mode) {
  Tensor centre = stop_gradient(weight) * 0 + 0.25;
  Tensor spread = centre + 1;
  return eval(batch_norm<Options...>(x, centre, spread, weight, bias, mode));
}

constexpr auto drop(const auto& x) {
  using X = std::remove_cvref_t<decltype(x)>;
  Rng rng{5};
  return eval(dropout(X(x), 0.4, nn::training(rng)));
}

constexpr auto drop_weights(const auto& query, const auto& key, const auto& mask) {
  Rng rng{5};
  return eval(scaled_dot_product_attention(query, key, key, mask, 0.4, nn::training(rng)));
}

inline constexpr auto wavy = [](const auto& w, const auto& x) { return sum(sin(x * w)); };

/// A recurrent layer: each state, and the last.
template <class... Options>
constexpr auto recur(const auto& xs, const auto& weight, const auto& start) {
  const auto step = [&](const auto& h, const auto& x) {
    const Tensor next = tanh(linear(h, weight) + x);
    return std::pair{next, next * x};
  };
  const auto [last, each] = scan<Options...>(step, start, xs);
  return eval(each + last);
}

/// A loop whose body is a checkpoint of a loop and of a `vmap`.
constexpr auto nested_loops(const auto& xs, const auto& weight, const auto& start) {
  const auto step = [&](const auto& h, const auto& x) {
    const auto each = vmap([&](const auto& own) { return sum(own * h); })(x);
    return std::pair{mean<0>(recur(x, weight, h)), each};
  };
  return scan(checkpoint(step), start, xs).second;
}

// clang-format off
inline constexpr auto table = list(
    // pointwise
    OP(in(rows, line, scalar), -x + y * z - x * y),
    OP(in(rows, line), x / (y + 2)),
    OP(in(rows, line), pow(x + 2, y) + pow(y, 3)),
    OP(in(rows, line), maximum(x, y) - minimum(x, 0.1)),
    OP(in(rows, line, scalar), where(x > y, x * z, y)),
    OP(in(rows, line), clamp(x, y - 0.5, 0.5)),
    OP(in(rows), abs(x)),
    OP(in(rows), square(x)),
    OP(in(rows), sqrt(x + 2)),
    OP(in(rows), rsqrt(x + 2)),
    OP(in(rows), exp(x)),
    OP(in(rows), log(x + 2)),
    OP(in(rows), log1p(x / 2)),
    OP(in(rows), sin(x)),
    OP(in(rows), cos(x)),
    OP(in(rows), erf(x)),
    OP(in(rows), tanh(x)),
    OP(in(rows), sigmoid(x)),
    OP(in(rows), softplus(x)),
    OP(in(rows), silu(x)),
    OP(in(rows), gelu(x) - gelu<TanhApproximation>(x / 2)),
    OP(in(rows), relu(x)),
    OP(in(rows), relu6(x * 9)),
    OP(in(rows, scalar), leaky_relu(x, y)),
    OP(in(rows, scalar), elu(x, y)),
    OP(in(rows), hardsigmoid(x * 5) + hardswish(x * 4)),
    OP(in(rows), mish(x * 3) + expm1(x)),
    OP(in(image, channels), prelu(x, y)),
    OP(in(rows, line), atan2(x, y)),
    OP(in(rows), x * (floor(x * 3) + ceil(x * 2) + round(x * 5) + sign(x))),
    OP(in(rows, line), remainder(x * 4, y + 2) + floor_divide(x * 4, y + 2) * x),
    OP(in(rows), where(isnan(x) | isinf(x) | all<1, keep_dims>(x > -0.8) | !any(x > 0), x, x * x)),
    // reductions and losses
    OP(in(image), sum<1, 3>(x)),
    OP(in(signal), mean<-1, keep_dims>(x)),
    OP(in(signal), amax<2>(x) * amin<2>(x)),
    OP(in(signal), var<1, 2>(x)),
    OP(in(signal), logsumexp<1>(x)),
    OP(in(signal), cumsum<2>(x)),
    OP(in(signal), sum<1>(prod<1>(x)) * prod<1, 2>(x / 2 + 1)),
    OP(in(rows), gather<1>(x, argsort(x)) * gather<1>(x, argmin<1, keep_dims>(x))),
    OP(in(signal), sort<2, Descending>(x).first),
    OP(in(image), topk<3, 1>(x).first),
    OP(in(signal), softmax<1>(x)),
    OP(in(signal), log_softmax<-1>(x)),
    OP(in(rows, rows), mse_loss(x, y) + bce_with_logits<ReduceSum>(x, abs(y))),
    OP(in(signal, Shape<batch, length>{}), cross_entropy<LabelSmoothing<0.1>>(x, labels(y, 4))),
    OP(in(rows, rows), l1_loss(x, y) + huber_loss<Delta<0.5>, ReduceSum>(x, y)),
    OP(in(rows, rows), kl_div<ReduceBatchMean>(x, y + 1.1) + kl_div<LogTarget>(x, y)),
    OP(in(signal, Shape<batch, length>{}), nll_loss<IgnoreIndex<1>>(x, labels(y, 4))),
    // products
    OP(in(signal, Shape<length, 3>{}), matmul(x, y)),
    OP(in(rows, Shape<4, 7>{}, channels), linear(x, y, z)),
    // shapes and indices
    OP(in(image), reshape<batch * 2, -1>(permute<0, 3, 1, 2>(x))),
    OP(in(image), unflatten<1, 2, -1>(flip<2>(slice<3, 5, 0, -2>(x)))),
    OP(in(signal, Shape<batch, 4, 2>{}), concat<2>(y, slice<2, 1>(x), y)),
    OP(in(rows), slice<1, 0, 2>(x) * slice<1, 2, 4>(x) * slice<1, 4, 6>(x)),
    OP(in(rows, rows), squeeze<0>(unsqueeze<0>(stack<1>(x, y, x)))),
    OP(in(rows, Shape<batch, 9>{}), gather<1>(x, labels(y, 7))),
    OP(in(Shape<5, 3>{}, signal), embedding(labels(y, 5), x)),
    OP(in(signal, line), index_select<1>(x, labels(y, 4))),
    OP(in(rows, Shape<batch, 9>{}, Shape<batch, 9>{}), scatter<1>(x, labels(y, 7), z)),
    OP(in(rows, Shape<batch, 9>{}, Shape<batch, 9>{}), scatter_add<1>(x, labels(y, 7), z)),
    OP(in(signal), concat<2>(std::get<1>(chunk<2, 2>(x)), std::get<0>(split<2, 1, length - 1>(x)))),
    OP(in(signal), expand<2, -1, -1, -1>(repeat<1, 2, 3>(roll<2, 3>(x)))),
    OP(in(signal), tril<1>(x) * triu<-1>(x)),
    OP(in(image), pixel_shuffle<2>(x)),
    OP(in(signal), slice<2, 0, to_end, 2>(x) / cast<typename std::decay_t<decltype(x)>::Element>(extent_value<float, 2>(x))),
    // windows with fixed sizes
    OP(in(image), max_pool2d<3, Stride<2>, IgnoreNan>(x)),
    OP(in(image), adaptive_avg_pool2d<3, 8>(x)),
    OP(in(volume), adaptive_avg_pool3d<1, 3, 1>(x)),
    OP(in(image), adaptive_max_pool2d<3, 4>(x)),
    OP(in(volume), adaptive_max_pool3d<2, 7, 3>(x)),
    OP(in(image), interpolate<ScaleFactor<1.7, 0.5>>(x)),
    OP(in(volume), interpolate<Size<5, 2, 9>, NearestExactMode>(x)),
    OP(in(image), interpolate<Size<3, 11>, BilinearMode>(x)),
    OP(in(image), interpolate<ScaleFactor<0.6, 2>, BilinearMode, AlignCorners>(x)),
    OP(in(image), interpolate<Size<4, 9>, BicubicMode>(x)),
    OP(in(image, Shape<batch, 3, 2, 2>{}), grid_sample(x, y * 1.3)),
    OP(in(image, Shape<batch, 3, 2, 2>{}), grid_sample<BicubicMode, ReflectMode, AlignCorners>(x, y * 1.3)),
    OP(in(volume, Shape<batch, 2, 1, 2, 3>{}), grid_sample<ReplicateMode>(x, y * 1.3)),
    OP(in(volume), fold<Size<3, 5, 4>, Kernel<2, 3, 1>>(square(unfold<Kernel<2, 3, 1>>(x)))),
    OP(in(image, scalar), pad<PadBefore<2, -1>, PadAfter<-3, 1>>(x, y)),
    OP(in(image), pad<PadBefore<6, 1>, PadAfter<2, 5>, ReflectMode>(x)),
    OP(in(volume), pad<Padding<4, 0, 2>, ReplicateMode>(x)),
    // windows along a run-time length
    OP(in(signal, Shape<6, 2, 3>{}), conv1d<PadBefore<4>, Dilation<2>, Groups<2>>(x, y)),
    OP(in(signal, Shape<4, 3, 5>{}), conv_transpose1d<Stride<2>, SamePadding>(x, y)),
    OP(in(signal), max_pool1d<3, Stride<1>, Padding<1>>(x) * avg_pool1d<3, Stride<1>, Padding<1>>(x)),
    OP(in(signal), adaptive_avg_pool1d<3>(x) * adaptive_max_pool1d<3>(x)),
    OP(in(signal), interpolate<ScaleFactor<3>, LinearMode>(x)),
    OP(in(signal), interpolate<Size<6>>(pad<Padding<3>, CircularMode>(x))),
    OP(in(signal, Shape<6, 4, 3>{}), conv1d<Stride<2>, PadAfter<1>>(x, y)),
    OP(in(signal), max_pool1d<3, Stride<2>, Padding<1>, CeilMode>(x) * avg_pool1d<3, Stride<2>, Padding<1>, CeilMode>(x)),
    OP(in(signal), fold<Size<length>, Kernel<3>, Stride<2>, Padding<1>>(square(unfold<3, Stride<2>, Padding<1>>(x)))),
    OP(in(signal), interpolate<Size<length>, LinearMode>(interpolate<ScaleFactor<1.5>>(x))),
    // windows with seeded geometries
    conv_row<1, 1>(), conv_row<2, 2>(), conv_row<2, 3>(), conv_row<3, 4>(),
    conv_transpose_row<1, 5>(), conv_transpose_row<2, 6>(), conv_transpose_row<2, 7>(),
    conv_transpose_row<3, 8>(),
    unfold_row<9>(), unfold_row<10>(), fold_row<11>(), fold_row<12>(),
    max_pool_row<1, 13>(), max_pool_row<2, 14>(), max_pool_row<3, 15>(),
    avg_pool_row<1, 16>(), avg_pool_row<2, 17>(), avg_pool_row<3, 18>(),
    // norms, dropout and attention
    OP(in(image, channels, channels), norm_batch(x, y, z, nn::training)),
    OP(in(signal, channels, channels), norm_batch<Eps<0.1>>(x, y, z, nn::inference)),
    OP(in(image, Shape<7, 6>{}, Shape<7, 6>{}), layer_norm(x, y, z)),
    OP(in(signal, channels, channels), group_norm<2>(x, y, z)),
    OP(in(rows, line), rms_norm(x, y) + normalize(x)),
    OP(in(image, channels, channels), instance_norm(x, y, z)),
    OP(in(signal), drop(x)),
    OP(in(heads, heads, Shape<batch, 2, length, 5>{}), scaled_dot_product_attention<IsCausal>(x, y, z)),
    OP(in(heads, Shape<5, 3>{}, Shape<length, 5>{}), scaled_dot_product_attention(x, y, y, z > 0.3)),
    OP(in(heads, Shape<5, 3>{}, Shape<length, 5>{}), scaled_dot_product_attention<Scale<2>>(x, y, y, z)),
    row<3>("grouped attention", in(Shape<batch, 4, length, 3>{}, heads), [](OPERANDS) { return scaled_dot_product_attention<IsCausal>(x, y, sin(y)); }),
    OP(in(heads, Shape<5, 3>{}, Shape<length, 5>{}), drop_weights(x, y, z)),
    OP(in(rows, line, scalar), rms_norm(x, y, z * z + 0.1)),
    OP(in(rows, Shape<batch, 3>{}, scalar), update_slice<1>(x, y * narrow<1, 3>(x, 4), labels(z, 5))),
    // loops and transforms
    row<3>("scan", in(steps, Shape<3, 3>{}, Shape<batch, 3>{}), [](OPERANDS) { return recur(x, y, z); }),
    OP(in(steps, Shape<3, 3>{}, Shape<batch, 3>{}), recur<Reverse>(x, y, z)),
    OP(in(steps, Shape<3, 3>{}, Shape<3>{}), vmap([&](const auto& own) { return recur(own, y, z); })(x)),
    OP(in(steps, Shape<3, 3>{}, Shape<3>{}), nested_loops(x, y, z)),
    OP(in(steps, Shape<3, 3>{}, Shape<batch, 3>{}), sin(checkpoint([&](const auto& own) { return recur(own, y, z); })(x))),
    OP(in(rows, line), vmap([&](const auto& own) { return grad(wavy)(y, own); })(x)));
// clang-format on

/// The elements of all the real tensors of a tree, in order.
template <class Tree>
std::vector<double> numbers_of(const Tree& tree) {
  std::vector<double> numbers;
  for_each_parameter(
      [&](const auto& x) { numbers.insert(numbers.end(), x.values().begin(), x.values().end()); },
      tree);
  return numbers;
}

}  // namespace test
