#pragma once

#include <etch/nn/init.hpp>
#include <etch/ops/index.hpp>

namespace etch::nn {

/// `embedding` with its own weight, which starts as normal numbers. Option: an element type or
/// `Quantized`. With a 16-bit or a quantised weight, it gives floats.
template <auto Rows, auto Features, class... Options>
struct Embedding {
 private:
  static constexpr bool known = detail::suit_weight<Options...>();
  static_assert(known, "Embedding: its only option is an element type, or Quantized<8> or <4>");
  using T = detail::WeightElement<Options...>;
  using Weight = detail::NewTensor<T, detail::as_extent<Rows>, detail::as_extent<Features>>;

 public:
  ETCH_MODULE(Embedding, (Weight, weight));
  ETCH_DETAIL_EQUALS(Embedding,
                     Embedding<detail::as_extent<Rows>, detail::as_extent<Features>, Options...>);

  void init(Rng& rng) {
    detail::draw_normal_weights(detail::Access::handle(weight), detail::info_for<Weight>(), rng);
  }

  template <Expression Indices>
  constexpr auto operator()(const Indices& indices) const {
    return detail::make(
        detail::check_embedding<detail::Spec<Indices>, Weight, detail::Computed<T>>(), indices,
        weight);
  }
};

}  // namespace etch::nn
