// Parameter groups: an optimizer scales its learning rate and its weight decay for each parameter.
#pragma once

#include <etch/detail/files.hpp>
#include <etch/module.hpp>

namespace etch {
namespace optim {

/// What a group's test is told of each parameter.
struct ParameterInfo {
  /// As in a file, such as "blocks.0.conv.weight".
  std::string_view name;
  int rank;
  /// Whether it is the weight or the bias of a `LayerNorm` or an `RMSNorm`, which may have several
  /// axes.
  bool in_layer_norm;
};

/// The group that is usually given no weight decay: the parameters of at most one axis, and norms.
inline bool biases_and_norms(const ParameterInfo& parameter) {
  return parameter.rank <= 1 || parameter.in_layer_norm;
}

/// What a group multiplies the optimizer's own hyperparameters by. One that is left out stays.
struct GroupOptions {
  std::optional<double> lr_factor = {};
  std::optional<double> weight_decay_factor = {};
};

}  // namespace optim

namespace detail {

template <class T>
concept IsLayerNorm = requires { T::etch_is_layer_norm; };

/// Appends whether `test` holds, for each parameter.
template <class Test>
struct GroupFinder {
  const Test& test;
  std::vector<bool>& members;
  const std::string& parent;
  bool in_layer_norm;

  template <class T>
  void operator()(Key key, const T& tree) const {
    const std::string path = child_path(parent, key);
    if constexpr (!is_tensor<T>) {
      const GroupFinder inner{test, members, path, IsLayerNorm<T>};
      for_each_child(inner, tree);
    } else if constexpr (!is_state<T> && RealElement<typename T::Element>) {
      members.push_back(test(optim::ParameterInfo{path, T::rank, in_layer_norm}));
    }
  }
};

/// Throws, and changes nothing, if the group is empty or a factor is negative.
void check_group(const std::vector<bool>& members, const optim::GroupOptions& options);

/// `tree` has the module's structure.
template <class Tree, class Test, class Factors>
void set_group(const Tree& tree, const Test& test, const optim::GroupOptions& options, Factors& lr,
               Factors& weight_decay) {
  std::vector<bool> members;
  GroupFinder<Test>{test, members, "", false}({}, tree);
  check_group(members, options);
  const auto set = [&](Factors& factors, std::optional<double> factor) {
    std::vector<double> all(factors.values().begin(), factors.values().end());
    for (std::size_t k = 0; k < all.size(); ++k)
      all[k] = members[k] ? factor.value_or(all[k]) : all[k];
    factors = Factors(all);
  };
  set(lr, options.lr_factor);
  set(weight_decay, options.weight_decay_factor);
}

}  // namespace detail
}  // namespace etch
