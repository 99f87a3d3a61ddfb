#include "workload.hpp"

using namespace etch;

namespace {

using Images = Tensor<float, batch, 3, 64, 64>;

template <int In, int Out>
using Conv = nn::Conv2d<In, Out, 3, Padding<1>>;

struct UNet {
  ETCH_MODULE(UNet, (Conv<3, 32>, down1), (Conv<32, 64>, down2), (nn::Conv2d<64, 64, 3, Padding<2>, Dilation<2>>, middle),
              (nn::ConvTranspose2d<64, 64, 3, Stride<2>, Padding<1>, OutputPadding<1>>, grow),
              (Conv<128, 32>, up2), (Conv<64, 16>, up1), (nn::Conv2d<16, 3, 1>, head));

  constexpr Images operator()(const Images& x) const {
    const Tensor a = relu(down1(x));
    const Tensor b = relu(down2(max_pool2d<2>(a)));
    const Tensor bottom = relu(middle(max_pool2d<2>(b)));
    const Tensor half = relu(up2(concat<1>(relu(grow(bottom)), b)));
    return head(relu(up1(concat<1>(interpolate<ScaleFactor<2>>(half), a))));
  }
};

struct Loss {
  constexpr auto operator()(const UNet& net, const Images& x, const Images& y) const {
    return mse_loss(net(x), y);
  }
};

const bool added = add_workload("unet_train", 8, [](auto executor, std::int64_t samples) {
  Rng rng{0};
  const auto net = nn::init<UNet>(rng);
  const auto x = normal<Images>(rng, {batch = samples});
  return step_of(jit(Train<Loss>{}, executor), net, optim::Adam<UNet>{}, x,
                 normal<Images>(rng, sizes_of(x)));
});

}  // namespace
