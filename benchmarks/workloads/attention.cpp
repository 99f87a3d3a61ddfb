// Causal attention on heads of 4,096 x 64. Its "samples" are the heads.
#include "workload.hpp"

using namespace etch;

namespace {

using Heads = Tensor<float, 1, batch, length, 64>;
using Operands = std::array<Heads, 3>;

constexpr auto attend = [](const Operands& x) {
  return scaled_dot_product_attention<IsCausal>(x[0], x[1], x[2]);
};
constexpr auto differentiate = [](const Operands& x, const Heads& cotangent) {
  return vjp(attend, x, cotangent);
};

template <bool Trains>
constexpr auto attention = [](auto executor, std::int64_t heads) {
  Rng rng{0};
  // The reference kernels, which check a step of two heads, would take minutes at the full length.
  const auto random = [&] {
    return normal<Heads>(rng, {batch = heads, length = heads > 2 ? 4096 : 300});
  };
  const Operands operands{random(), random(), random()};
  if constexpr (Trains) {
    return step_of(jit(differentiate, executor), operands, random());
  } else {
    return step_of(jit(attend, executor), operands);
  }
};

const bool added = add_workload("attention_forward", 9, attention<false>) &&
                   add_workload("attention_train", 9, attention<true>);

}  // namespace
