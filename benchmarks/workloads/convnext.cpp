#include "workload.hpp"

using namespace etch;

namespace {

constexpr auto channels_last(const auto& x) { return permute<0, 2, 3, 1>(x); }
constexpr auto channels_first(const auto& x) { return permute<0, 3, 1, 2>(x); }

/// A layer norm over each pixel's channels.
template <int Channels>
struct PixelNorm {
  ETCH_MODULE(PixelNorm, (nn::LayerNorm<Channels, Eps<1e-6>>, norm));

  template <class Images>
  constexpr auto operator()(const Images& x) const {
    return eval(channels_first(norm(channels_last(x))));
  }
};

/// ConvNeXt's block (Liu and others, 2022).
template <int Channels>
struct Block {
  using Mlp = nn::Sequential<nn::LayerNorm<Channels, Eps<1e-6>>, nn::Linear<Channels, 4 * Channels>,
                             nn::GELU<>, nn::Linear<4 * Channels, Channels>>;
  ETCH_MODULE(Block, (nn::Conv2d<Channels, Channels, 7, Padding<3>, Groups<Channels>>, mix), (Mlp, mlp),
              (Tensor<float, Channels>, scale));

  void init(Rng& /*rng*/) { scale = full<Tensor<float, Channels>>(0.1); }

  constexpr auto operator()(const auto& x) const {
    return eval(x + channels_first(scale * mlp(channels_last(mix(x)))));
  }
};

template <int In>
using Halve = nn::Sequential<PixelNorm<In>, nn::Conv2d<In, 2 * In, 2, Stride<2>>>;

// The size that is called Atto.
using Net = nn::Sequential<nn::Conv2d<3, 40, 4, Stride<4>>, PixelNorm<40>, Block<40>, Block<40>,
                           Halve<40>, Block<80>, Block<80>, Halve<80>, Block<160>, Block<160>,
                           Block<160>, Block<160>, Block<160>, Block<160>, Halve<160>, Block<320>,
                           Block<320>, nn::AdaptiveAvgPool2d<1>, nn::Flatten<>,
                           nn::LayerNorm<320, Eps<1e-6>>, nn::Linear<320, 100>>;

const bool added = add_workload("convnext_train", 16, [](auto executor, std::int64_t samples) {
  Rng rng{0};
  const auto net = nn::init<Net>(rng);
  const auto x = normal<Tensor<float, batch, 3, 128, 128>>(rng, {batch = samples});
  return step_of(jit(Train<Classify>{}, executor), net, optim::AdamW<Net>{{.lr = 1e-4}}, x,
                 random_labels<batch>(rng, 100, sizes_of(x)));
});

}  // namespace
