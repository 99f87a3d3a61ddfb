// A U-Net learns to take the noise out of Fashion-MNIST's images, and then of a picture of any
// size.
#include <cmath>
#include <cstdio>

#include "common/dataset.hpp"
#include "common/device.hpp"
#include "common/progress.hpp"

using namespace etch;

namespace {

constexpr const char* usage =
    R"(usage: unet [--steps N] [--data DIR] [--photo FILE] [--out DIR] [--device cpu|cuda]

Trains for N steps (default 600) on a folder of IDX files (default: Fashion-MNIST), and draws clean,
noisy and denoised test images in DIR/denoised.png (default out). With --photo, a PNG or JPEG of any
size takes the place of the test images.
)";

template <class T>
using Pictures = Tensor<T, batch, 1, data::height, data::width>;
using Images = Pictures<float>;

/// Halving rounds up, so what is doubled again may be a row or a column larger than `skip`.
template <class Skip>
constexpr auto join(const Skip& skip, const auto& doubled) {
  return concat<1>(skip, slice<2, 0, extent_of<Skip, 2>>(slice<3, 0, extent_of<Skip, 3>>(doubled)));
}

template <int In, int Out>
using Block = nn::Sequential<nn::Conv2d<In, Out, 3, Padding<1>>, nn::GroupNorm<4, Out>, nn::SiLU,
                             nn::Conv2d<Out, Out, 3, Padding<1>>, nn::SiLU>;

struct UNet {
  ETCH_MODULE(UNet, (Block<1, 16>, down1), (Block<16, 32>, down2), (Block<32, 64>, bottom),
              (nn::ConvTranspose2d<64, 32, 2, Stride<2>>, grow), (Block<64, 32>, up2),
              (Block<48, 16>, up1), (nn::Conv2d<16, 1, 1>, head));

  constexpr Images operator()(const Images& x) const {
    const Tensor full = down1(x);
    const Tensor half = down2(max_pool2d<2, CeilMode>(full));
    const Tensor quarter = bottom(max_pool2d<2, CeilMode>(half));
    const Tensor joined = up2(join(half, grow(quarter)));
    return x + head(up1(join(full, interpolate<ScaleFactor<2>, BilinearMode>(joined))));
  }
};

constexpr Images to_images(const Pictures<std::uint8_t>& pixels) {
  return cast<float>(pixels) / 255;
}
constexpr Pictures<std::uint8_t> to_pixels(const Images& x) {
  return cast<std::uint8_t>(clamp(x, 0, 1) * 255 + 0.5);
}
constexpr Images with_noise(const Images& x, Rng& rng) {
  return x + 0.3 * normal<Images>(rng, sizes_of(x));
}

constexpr auto train = [](UNet& net, optim::Adam<UNet>& adam, Rng& rng,
                          const Pictures<std::uint8_t>& pixels) {
  const Images clean = to_images(pixels);
  const Images noisy = with_noise(clean, rng);
  auto [loss, gradients] =
      value_and_grad([&](const UNet& at) { return mse_loss(at(noisy), clean); })(net);
  adam.step(net, gradients);
  return loss;
};

/// The peak signal-to-noise ratio.
double decibels(const Images& x, const Images& clean) {
  return -10 * std::log10(mse_loss(x, clean).item());
}

Pictures<std::uint8_t> test_pictures(const CommandLine& options) {
  if (!options.text("--photo").empty())
    return unsqueeze<0>(data::load_image<1>(options.text("--photo")));
  return Dataset::read(options.text("--data"), Split::test).draw_images(12, 0);
}

constexpr auto run = [](const CommandLine& options, auto executor) {
  const int steps = options.count("--steps");
  const Dataset training = Dataset::read(options.text("--data"), Split::train);
  const Images clean = to_images(test_pictures(options));
  const std::string picture = options.output_folder("--out") + "/denoised.png";

  Rng rng{0};
  auto net = nn::init<UNet>(rng);
  optim::Adam<UNet> adam;
  auto step = jit(train, executor);
  Progress progress("steps", steps);
  for (int k = 0; k < steps; ++k) {
    adam.lr = 4e-3 * (1 - progress.fraction());
    progress.advance(1, step(net, adam, rng, training.draw_images(32, k)).item());
  }

  const Images noisy = with_noise(clean, rng);
  const Images denoised =
      jit([](const UNet& net, const Images& x) { return net(x); }, executor)(net, noisy);
  const Tensor all = stack(to_pixels(clean), to_pixels(noisy), to_pixels(denoised));
  data::save_image(picture, flatten<2>(flatten<1, 2>(permute<2, 0, 3, 1, 4>(all))));
  std::printf("drew %s\nnoisy %.1f dB, denoised %.1f dB\n", picture.c_str(), decibels(noisy, clean),
              decibels(denoised, clean));
};

}  // namespace

int main(int argc, char** argv) {
  const CommandLine defaults{
      {{"--steps", "600"}, {"--data", fashion_mnist_folder}, {"--photo", ""}, {"--out", "out"}}};
  return Example{"unet", usage, defaults, on_device(run)}.main(argc, argv);
}
