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
    // reductions and losses
    OP(in(image), sum<1, 3>(x)),
    OP(in(signal), mean<-1, keep_dims>(x)),
    OP(in(signal), amax<2>(x) * amin<2>(x)),
    OP(in(signal), var<1, 2>(x)),
    OP(in(signal), logsumexp<1>(x)),
    OP(in(signal), cumsum<2>(x)),
    OP(in(signal), sort<2, Descending>(x).first),
    OP(in(image), topk<3, 1>(x).first),
    OP(in(signal), softmax<1>(x)),
    OP(in(signal), log_softmax<-1>(x)),
    OP(in(rows, rows), mse_loss(x, y) + bce_with_logits<ReduceSum>(x, abs(y))),
    OP(in(signal, Shape<batch, length>{}), cross_entropy<LabelSmoothing<0.1>>(x, labels(y, 4))),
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
    OP(in(signal), drop(x)),
    OP(in(heads, heads, Shape<batch, 2, length, 5>{}), scaled_dot_product_attention<IsCausal>(x, y, z)),
    OP(in(heads, Shape<5, 3>{}, Shape<length, 5>{}), scaled_dot_product_attention(x, y, y, z > 0.3)),
    OP(in(heads, Shape<5, 3>{}, Shape<length, 5>{}), scaled_dot_product_attention<Scale<2>>(x, y, y, z)));
// clang-format on

}  // namespace test
