#pragma once

#include <etch/nn/init.hpp>
#include <etch/ops/index.hpp>

namespace etch::nn {

/// `embedding` with its own weight, which starts as normal numbers. Option: `double`.
template <auto Rows, auto Features, class... Options>
struct Embedding {
 private:
  static constexpr bool known =
      detail::SettingsOf<Options...>::value.only(detail::option::element_type);
  static_assert(known, "Embedding: its only option is double");
  using Weight = detail::NewTensor<detail::LayerElement<Options...>, detail::as_extent<Rows>,
                                   detail::as_extent<Features>>;

 public:
  ETCH_MODULE(Embedding, (Weight, weight));
  ETCH_DETAIL_EQUALS(Embedding,
                     Embedding<detail::as_extent<Rows>, detail::as_extent<Features>, Options...>);

  void init(Rng& rng) { weight = normal<Weight>(rng, detail::layer_sizes(weight)); }

  template <Expression Indices>
  constexpr auto operator()(const Indices& indices) const {
    return detail::make(detail::check_embedding<detail::Spec<Indices>, Weight>(), indices, weight);
  }
};

}  // namespace etch::nn
