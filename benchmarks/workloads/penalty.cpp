#include "workload.hpp"

using namespace etch;

namespace {

using Images = Tensor<float, batch, 1, 28, 28>;
using Shares = Tensor<float, batch, 1, 1, 1>;
using Critic = nn::Sequential<nn::Conv2d<1, 32, 4, Stride<2>, Padding<1>>, nn::LeakyReLU<0.2>,
                              nn::Conv2d<32, 64, 4, Stride<2>, Padding<1>>, nn::LeakyReLU<0.2>,
                              nn::Flatten<>, nn::Linear<64 * 7 * 7, 1>>;

struct Loss {
  constexpr auto operator()(const Critic& critic, const Images& real, const Images& fake,
                            const Shares& share) const {
    const Images mixed = share * real + (1 - share) * fake;
    const Images slope = grad([&](const Images& x) { return sum(critic(x)); })(mixed);
    const Tensor penalty = mean(square(sqrt(sum<1, 2, 3>(square(slope))) - 1));
    return mean(critic(fake)) - mean(critic(real)) + 10 * penalty;
  }
};

const bool added = add_workload("penalty_train", 64, [](auto executor, std::int64_t samples) {
  Rng rng{0};
  const auto critic = nn::init<Critic>(rng);
  const auto real = normal<Images>(rng, {batch = samples});
  const auto fake = normal<Images>(rng, sizes_of(real));
  return step_of(jit(Train<Loss>{}, executor), critic, optim::Adam<Critic>{}, real, fake,
                 uniform<Shares>(rng, sizes_of(real)));
});

}  // namespace
