#include "workload.hpp"

using namespace etch;

namespace {

template <int In, int Gap>
using Layer = nn::Conv1d<In, 16, 3, Padding<Gap>, Dilation<Gap>>;
using Net = nn::Sequential<Layer<1, 1>, nn::Tanh, Layer<16, 2>, nn::Tanh, Layer<16, 4>, nn::Tanh,
                           Layer<16, 8>, nn::Tanh, nn::Conv1d<16, 1, 1>>;

const bool added = add_workload("tcn_infer", 1, [](auto executor, std::int64_t samples) {
  Rng rng{0};
  const auto net = nn::init<Net>(rng);
  return step_of(jit(Infer{}, executor).freeze(net),
                 normal<Tensor<float, batch, 1, 128>>(rng, {batch = samples}));
});

}  // namespace
