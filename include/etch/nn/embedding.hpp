#pragma once

#include <etch/nn/init.hpp>
#include <etch/ops/index.hpp>

namespace etch::nn {

/// `embedding` with its own weight, which starts as normal numbers. Option: `double`.
template <int Rows, int Features, class... Options>
struct Embedding {
 private:
  static constexpr bool known =
      detail::SettingsOf<Options...>::value.only(detail::option::element_type);
  static_assert(known, "Embedding: its only option is double");
  using Weight = Tensor<detail::LayerElement<Options...>, Rows, Features>;

 public:
  ETCH_MODULE(Embedding, (Weight, weight));

  void init(Rng& rng) { weight = normal<Weight>(rng); }

  template <Expression Indices>
  constexpr auto operator()(const Indices& indices) const {
    return detail::make(detail::check_embedding<detail::Spec<Indices>, Weight>(), indices, weight);
  }
};

}  // namespace etch::nn
