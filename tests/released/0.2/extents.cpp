// Formulas of run-time extents, as shapes, as options and as a layer's widths.
#include "../0.1/expect.hpp"

using namespace etch;
using data::height, data::width;

namespace {

constexpr Runtime<struct Past> past;
constexpr Runtime<struct Features> features;

void formulas() {
  using Photo = Tensor<float, 1, 1, height, width>;
  const Photo x{{{{1, 2, 3}, {4, 5, 6}}}};
  const Tensor<float, 1, 1, (height + 1) / 2, (width + 1) / 2> half =
      conv2d<Stride<2>, Padding<1>>(x, ones<Tensor<float, 1, 1, 3, 3>>());
  expect(half, {12, 16});
  const Photo again = interpolate<Size<height, width>>(half + x.extent(2));
  expect(again, {14, 14, 18, 14, 14, 18});
  using Cells = Tensor<float, named<(height + 1) / 2> * named<(width + 1) / 2>>;
  expect(Cells(flatten(half)), {12, 16});
  expect(slice<3, width / 2, width - 1>(x), {2, 5});
  expect(extent_value<float, 3>(half), {2});
}

void renaming() {
  using Past = Tensor<float, past>;
  Past seen{1, 2};
  const Tensor<float, length> fresh{3};
  expect(arange<Tensor<float, past + length>>(sizes_of(seen, fresh)), {0, 1, 2});
  seen = same_extents<Past>(concat<0>(seen, fresh));
  expect(seen, {1, 2, 3});
  auto even = jit([](const Past& x) { return same_extents<Tensor<float, past / 2 * 2>>(x); });
  expect(even(Past{4, 5}), {4, 5});
  expect(throws([&] { return even(seen); }));
}

void layers() {
  using Net = nn::Sequential<nn::Linear<2, features>, nn::Linear<features, 1, NoBias>>;
  Rng rng{0};
  auto net = nn::init<Net>(rng, {features = 3});
  for_each_parameter([]<class X>(X& x) { x = ones<X>(sizes_of(x)); }, net);
  expect(load<Net>(to_bytes(net))(Tensor<float, 2>{1, 2}), {12});
  expect(zeros<Net>({features = 2}).get<0>().bias, {0, 0});

  optim::SGD<Net> sgd{{.lr = 0.25, .momentum = 0.5}};
  sgd.step(net, Net(net));
  expect(net.get<0>().bias, {0.75, 0.75, 0.75});
  expect(sgd.momentum_buffer.get<0>().bias, {1, 1, 1});

  const nn::Linear<1, 2> plain = nn::Linear<std::size_t{1}, 2>{{{3}, {4}}, {}};
  expect(plain.weight, {3, 4});
}

}  // namespace

int main() {
  return run([] {
    formulas();
    renaming();
    layers();
  });
}
