// A U-Net that predicts the noise in a picture, as in DDPM (Ho and others, 2020).
#include "workload.hpp"

using namespace etch;

namespace {

using Images = Tensor<float, batch, 3, 32, 32>;
using Times = Tensor<float, batch, 64>;  // the sines and cosines of each picture's step
using Embedded = Tensor<float, batch, 256>;

template <int In, int Out>
using NormConv =
    nn::Sequential<nn::GroupNorm<32, In>, nn::SiLU, nn::Conv2d<In, Out, 3, Padding<1>>>;

template <int In, int Out>
struct Residual {
  using Skip = std::conditional_t<In == Out, nn::Identity, nn::Conv2d<In, Out, 1>>;
  ETCH_MODULE(Residual, (NormConv<In, Out>, first), (nn::Linear<256, Out>, time), (NormConv<Out, Out>, second),
              (Skip, skip));

  constexpr auto operator()(const auto& x, const Embedded& t) const {
    const Tensor h = first(x) + unsqueeze<3>(unsqueeze<2>(time(t)));
    return eval(second(h) + skip(x));
  }
};

template <int Channels, int Side>
struct Attention {
  ETCH_MODULE(Attention, (nn::GroupNorm<32, Channels>, norm), (nn::MultiheadAttention<Channels, 4>, attention));

  constexpr auto operator()(const auto& x) const {
    const Tensor mixed = attention(transpose<1, 2>(flatten<2, 3>(norm(x))));
    return eval(x + unflatten<2, Side, Side>(transpose<1, 2>(mixed)));
  }
};

template <int Channels>
using Halve = nn::Conv2d<Channels, Channels, 3, Stride<2>, Padding<1>>;
template <int Channels>
using Double =
    nn::Sequential<nn::Upsample<ScaleFactor<2>>, nn::Conv2d<Channels, Channels, 3, Padding<1>>>;

struct UNet {
  using Time = nn::Sequential<nn::Linear<64, 256>, nn::SiLU, nn::Linear<256, 256>, nn::SiLU>;
  ETCH_MODULE(UNet, (Time, time), (nn::Conv2d<3, 64, 3, Padding<1>>, stem), (Residual<64, 64>, down1),
              (Halve<64>, halve1), (Residual<64, 128>, down2), (Attention<128, 16>, attend_down),
              (Halve<128>, halve2), (Residual<128, 128>, middle1), (Attention<128, 8>, attend_middle),
              (Residual<128, 128>, middle2), (Double<128>, double2), (Residual<256, 128>, up2),
              (Attention<128, 16>, attend_up), (Double<128>, double1), (Residual<192, 64>, up1),
              (NormConv<64, 3>, head));

  constexpr Images operator()(const Images& x, const Times& times) const {
    const Embedded t = time(times);
    const Tensor a = down1(eval(stem(x)), t);
    const Tensor b = attend_down(down2(eval(halve1(a)), t));
    const Tensor bottom = middle2(attend_middle(middle1(eval(halve2(b)), t)), t);
    const Tensor half = attend_up(up2(eval(concat<1>(double2(bottom), b)), t));
    return head(up1(eval(concat<1>(double1(half), a)), t));
  }
};

struct Loss {
  constexpr auto operator()(const UNet& net, const Images& x, const Times& times,
                            const Images& noise) const {
    return mse_loss(net(x, times), noise);
  }
};

const bool added = add_workload("diffusion_train", 8, [](auto executor, std::int64_t samples) {
  Rng rng{0};
  const auto net = nn::init<UNet>(rng);
  const auto x = normal<Images>(rng, {batch = samples});
  const auto times = normal<Times>(rng, sizes_of(x));
  return step_of(jit(Train<Loss>{}, executor), net, optim::Adam<UNet>{{.lr = 1e-4}}, x, times,
                 normal<Images>(rng, sizes_of(x)));
});

}  // namespace
