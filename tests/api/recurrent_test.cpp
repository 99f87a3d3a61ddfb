#include "support/pytorch.hpp"

using namespace test;

namespace {

inline constexpr Runtime<struct Units> units;

using Steps = Tensor<double, length, batch, 3>;

/// A layer's output and state, and then the gradient of the sum of the output's squares.
constexpr auto with_gradients = [](const auto& layer, const auto& x, const auto&... state) {
  const auto loss = [&](const auto& at) { return sum(square(at(x, state...).first)); };
  return std::pair{layer(x, state...), grad(loss)(layer)};
};

}  // namespace

TEST_CASE("the recurrent layers and their gradients are PyTorch's") {
  const auto x = wave<Steps>("x", {length = 4, batch = 2});
  const auto h = wave<Tensor<double, 4, batch, 2>>("h", {batch = 2});
  const auto lstm = filled<nn::LSTM<3, 2, nn::Layers<2>, nn::Bidirectional, double>>();
  check_against("lstm", jit(with_gradients)(lstm, x, std::pair{h, eval(2 * h)}));
  CHECK(lstm.weight_ih_l1_reverse.extent(1) == 4);

  const auto gru = filled<nn::GRU<3, units, nn::BatchFirst, double>>({units = 5});
  check_against("gru", jit(with_gradients)(gru, x));

  const auto rnn = filled<nn::RNN<3, 2, nn::ReluNonlinearity, NoBias, double>>();
  const Tensor first = squeeze<1>(slice<1, 0, 1>(x));
  check_against("rnn", jit(with_gradients)(rnn, first));
}

TEST_CASE("a recurrent layer runs outside jit, and goes on from its state") {
  using Lstm = nn::LSTM<3, 2, double>;
  const auto lstm = filled<Lstm>();
  const auto x = wave<Tensor<double, 5, 2, 3>>("x");
  const auto [output, state] =
      jit([](const Lstm& at, const Steps& all) { return at(all); })(lstm, x);
  const auto [later, last] = lstm(slice<0, 2>(x), lstm(slice<0, 0, 2>(x)).second);
  CHECK(distance(later, slice<0, 2>(output)) < 1e-14);
  CHECK(largest_error(numbers_in(last), numbers_in(state)) < 1e-14);
}

TEST_CASE("the cells are PyTorch's") {
  const Tensor x = squeeze<0>(slice<0, 0, 1>(wave<Steps>("x", {length = 4, batch = 2})));
  const auto [h, c, unused] = split<0, 2, 2, 4>(wave<Tensor<double, 8, 2>>("h"));
  const Tensor<double, 2, 3> fixed = same_extents<Tensor<double, 2, 3>>(x);
  check_against("cells", std::tuple{filled<nn::LSTMCell<3, 2, double>>()(fixed, std::pair{h, c}),
                                    filled<nn::GRUCell<3, 2, double>>()(fixed, h),
                                    filled<nn::RNNCell<3, 2, double>>()(x)});
}

TEST_CASE("a large recurrent product gives each row what it gets alone, on any number of threads") {
  using Rnn = nn::RNN<5, units>;
  using Input = Tensor<float, 3, batch, 5>;
  constexpr auto run = [](const Rnn& rnn, const Input& x) { return rnn(x).first; };
  Rng rng{2};
  for (const int size : {1, 67, 130, 401}) {
    CAPTURE(size);
    const auto rnn = nn::init<Rnn>(rng, {units = size});
    for (const int rows : {1, 9, 200}) {
      const auto x = normal<Input>(rng, {batch = rows});
      CHECK(distance(jit(run, Host{.threads = 3})(rnn, x), run(rnn, x)) < 1e-5);
    }
  }
}
