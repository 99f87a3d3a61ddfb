// `scan`, `checkpoint`, `vmap` and the recurrent layers.
#include "../0.1/expect.hpp"

using namespace etch;

namespace {

using Number = Scalar<float>;
using Line = Tensor<float, length>;
using One = Tensor<float, 1>;

void transforms() {
  auto horner = jit([](const Number& base, const Line& digits) {
    const auto step = [&](const Number& total, const Number& digit) {
      const Number next = total * base + digit;
      return std::pair{next, next};
    };
    return std::pair{scan(step, Number(0), digits), scan<Reverse>(step, Number(0), digits).second};
  });
  const auto [forward, backward] = horner(10, Line{1, 2, 3});
  expect(forward.first, {123});
  expect(forward.second, {1, 12, 123});
  expect(backward, {321, 32, 3});

  using Layer = nn::Linear<1, 1>;
  auto each_gradient = jit([](const Layer& layer, const Tensor<float, batch, 1>& rows) {
    const auto one = [&](const One& x) {
      const auto loss = checkpoint([&](const Layer& at) { return sum(square(at(x))); });
      return leaves(grad(loss)(layer));
    };
    return vmap(one)(rows);
  });
  const auto [weights, biases] = each_gradient(Layer{{{2}}, {1}}, Tensor<float, 2, 1>{{1}, {3}});
  expect(weights, {6, 42});
  expect(biases, {6, 14});
}

/// A module whose parameters are all 0.5.
template <class Module>
Module halves() {
  Module module;
  for_each_parameter([]<class X>(X& x) { x = full<X>(0.5); }, module);
  return module;
}

void cells() {
  const One x{1};
  const One h{2};
  const auto lstm = halves<nn::LSTMCell<1, 1>>();
  const auto [output, memory] = lstm(x, std::pair{h, h});
  expect(concat(output, memory), {0.91677, 2.76006});
  expect(halves<nn::GRUCell<1, 1>>()(x, h), {1.92287});
  auto plain = halves<nn::RNNCell<1, 1, nn::ReluNonlinearity>>();
  plain.weight_ih = {{1}};
  plain.weight_hh = {{2}};
  plain.bias_ih = {3};
  plain.bias_hh = {4};
  expect(plain(x, h), {12});
}

void layers() {
  const Tensor<float, 2, 1> xs{{1}, {2}};
  const auto lstm = halves<nn::LSTM<1, 1>>();
  const auto [output, state] = lstm(xs);
  expect(output, {0.51439, 0.82805});
  expect(state.second, {1.55558});
  expect(halves<nn::GRU<1, 1>>()(xs, Tensor<float, 1, 1>{{2}}).first, {1.92287, 1.87716});

  auto deep = halves<nn::RNN<1, 1, nn::Layers<2>, nn::Bidirectional, nn::BatchFirst, NoBias,
                             nn::ReluNonlinearity>>();
  deep.weight_ih_l0 = {{1}};
  deep.weight_hh_l1_reverse = {{0}};
  const auto [both, last] = deep(Tensor<float, 1, 2, 1>(xs.values()));
  expect(both, {1, 1, 2.25, 1.75});
  expect(last, {2.5, 1, 2.25, 1});
}

}  // namespace

int main() {
  return run([] {
    transforms();
    cells();
    layers();
  });
}
