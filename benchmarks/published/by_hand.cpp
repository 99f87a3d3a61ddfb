// ResNet-50 and ViT-Base as a person would write them, for imports.py to compare with their
// imports.
#include "compile/resnet50.hpp"
#include "workload.hpp"

using namespace etch;

namespace {

using Images = Tensor<float, batch, 3, 224, 224>;
using Tokens = Tensor<float, batch, 197, 768>;
using Norm = nn::LayerNorm<768, Eps<1e-12>>;

struct Block {
  using Square = nn::Linear<768, 768>;
  ETCH_MODULE(Block, (Norm, first_norm), (Square, query), (Square, key), (Square, value), (Square, mix),
              (Norm, second_norm), (nn::Linear<768, 3072>, up), (nn::Linear<3072, 768>, down));

  constexpr Tokens operator()(const Tokens& x) const {
    const auto in_heads = [](const auto& y) { return transpose<1, 2>(unflatten<2, 12, -1>(y)); };
    const Tokens normal = first_norm(x);
    const Tensor attended = scaled_dot_product_attention(
        in_heads(query(normal)), in_heads(key(normal)), in_heads(value(normal)));
    const Tokens h = x + mix(flatten<2>(transpose<1, 2>(attended)));
    return h + down(gelu(up(second_norm(h))));
  }
};

struct VisionTransformer {
  ETCH_MODULE(VisionTransformer, (nn::Conv2d<3, 768, 16, Stride<16>>, patches),
              (Tensor<float, 1, 1, 768>, first), (Tensor<float, 197, 768>, positions),
              (std::array<Block, 12>, blocks), (Norm, norm), (nn::Linear<768, 1000>, head));

  constexpr auto operator()(const Images& images, auto /*mode*/) const {
    Tokens x =
        concat<1>(expand<batch, 1, 768>(first), transpose(flatten<2>(patches(images)))) + positions;
    for (const Block& block : blocks) x = block(x);
    return head(squeeze<1>(slice<1, 0, 1>(norm(x))));
  }
};

template <class Net>
constexpr auto classifying = [](auto executor, std::int64_t samples) {
  Rng rng{0};
  return step_of(jit(Infer{}, executor).freeze(nn::init<Net>(rng)),
                 normal<Images>(rng, {batch = samples}));
};

const bool added = add_large_workload("resnet50_1", 1, classifying<resnet50::Net<>>) &&
                   add_large_workload("resnet50_8", 8, classifying<resnet50::Net<>>) &&
                   add_large_workload("vit_1", 1, classifying<VisionTransformer>) &&
                   add_large_workload("vit_8", 8, classifying<VisionTransformer>);

}  // namespace
