// The ops and options that came with 0.2.
#include <limits>

#include "../0.1/expect.hpp"

using namespace etch;

namespace {

using Pair = Tensor<float, 2>;
using Grid = Tensor<float, 2, 3>;

void each_element() {
  const Pair a{-1.5, 2.5};
  expect(stack(floor(a), ceil(a), round(a), sign(a), floor_divide(a, 2), remainder(a, 2)),
         {-2, 2, -1, 3, -2, 2, -1, 1, -1, 1, 0.5, 0.5});
  expect(stack(expm1(a), atan2(a, -1), hardsigmoid(a), hardswish(a), mish(a)),
         {-0.77687, 11.18249, -2.1588, 1.9513, 0.25, 0.91667, -0.375, 2.29167, -0.2981, 2.47139});
  expect(prelu(-Tensor<float, 1, 2>{{2, 4}}, Pair{0.5, 0.25}), {-1, -1});
  const Pair odd{std::numeric_limits<float>::quiet_NaN(), -std::numeric_limits<float>::infinity()};
  expect(stack(isnan(odd), isinf(odd)), {1, 0, 0, 1});
}

void along_axes() {
  const Grid x{{3, 1, 2}, {4, 6, 5}};
  expect(prod<1, keep_dims>(x), {6, 120});
  expect(stack(any<1>(x > 5), all<1>(x < 6)), {0, 1, 1, 0});
  expect(argmin<1>(x), {1, 0});
  const auto [sorted, order] = sort<1, Descending>(x);
  expect(sorted, {3, 2, 1, 6, 5, 4});
  expect(order, {0, 2, 1, 1, 2, 0});
  expect(argsort<-1>(x), {1, 2, 0, 0, 2, 1});
  expect(topk<2, 1>(x).first, {3, 2, 6, 5});
  expect(topk<1, 1, Smallest>(x).second, {1, 0});

  Rng rng{0};
  const Grid weights{{0, 0, 2}, {0, 5, 0}};
  expect(multinomial(weights, rng), {2, 1});
  expect(multinomial<2, Replacement>(weights, rng), {2, 2, 1, 1});
}

void shapes_and_indices() {
  const Grid x{{1, 2, 3}, {4, 5, 6}};
  const auto [left, right] = split<1, 1, 2>(x);
  expect(right, {2, 3, 5, 6});
  expect(std::get<1>(chunk<0, 2>(x)), {4, 5, 6});
  expect(concat<1>(expand<-1, 2>(left), repeat<1, 2>(right)), {1, 1, 2, 3, 2, 3, 4, 4, 5, 6, 5, 6});
  expect(stack(roll<1, 1>(x), tril(x), triu<1>(x)),
         {3, 1, 2, 6, 4, 5, 1, 0, 0, 4, 5, 0, 0, 2, 3, 0, 0, 6});
  expect(pixel_shuffle<2>(arange<Tensor<float, 4, 1, 2>>()), {0, 2, 1, 3, 4, 6, 5, 7});

  expect(index_select<1>(x, Tensor<std::int64_t, 2>{2, 0}), {3, 1, 6, 4});
  const Tensor<std::int64_t, 2, 2> places{{0, 0}, {2, 1}};
  expect(stack(scatter<1>(x, places, right), scatter_add<1>(x, places, 10)),
         {3, 2, 3, 4, 6, 5, 21, 2, 3, 4, 15, 16});
  const Scalar<std::int64_t> start = 1;
  expect(narrow<1, 2>(x, start), {2, 3, 5, 6});
  expect(update_slice<1>(x, left, 2), {1, 2, 1, 4, 5, 4});
  expect(throws([&] { return eval(update_slice<1>(x, left, 3)); }));
}

void windows() {
  const Tensor<float, 1, 1, 4> line{{{1, 2, 4, 3}}};
  expect(fold<Size<4>, Kernel<2>>(unfold<2>(line)), {1, 4, 8, 3});
  const Tensor<float, 1, 1, 1, 4> image(line.values());
  expect(interpolate<Size<1, 3>, BicubicMode, AlignCorners>(image), {1, 3.1875, 3});
  const Tensor<float, 1, 1, 2, 2> points{{{{0, 0}, {2, 0}}}};
  expect(grid_sample(image, points), {3, 0});
  expect(grid_sample<NearestMode, ReplicateMode, AlignCorners>(image, points), {4, 3});
}

void norms_and_losses() {
  const Tensor<float, 1, 2> x{{3, 4}};
  const Pair weight{1, 2};
  expect(concat(rms_norm<Eps<12.5>>(x), rms_norm(x, weight, 12.5), normalize<1>(x)),
         {0.6, 0.8, 0.6, 1.6, 0.6, 0.8});
  const Tensor<float, 1, 2, 2> signal{{{1, 3}, {8, 2}}};
  expect(instance_norm(signal, weight, Pair{0, 1}), {-1, 1, 3, -1});

  const Tensor<float, 2, 2> scores{{-1, -2}, {-3, -4}};
  const Tensor<float, 2, 2> target{{1, 0}, {0, 1}};
  expect(stack(l1_loss(scores, target), huber_loss<Delta<3>, ReduceSum>(scores, target),
               kl_div<ReduceBatchMean>(scores, target), kl_div<LogTarget>(scores, 0 * target),
               nll_loss<IgnoreIndex<7>>(scores, Tensor<std::int64_t, 2>{7, 1})),
         {3, 19, 2.5, 2.5, 4});
}

}  // namespace

int main() {
  return run([] {
    each_element();
    along_axes();
    shapes_and_indices();
    windows();
    norms_and_losses();
  });
}
