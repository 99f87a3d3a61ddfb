// `vmap`: a function of one sample as a function of a batch.
#pragma once

#include <etch/detail/trace/steps.hpp>

namespace etch {
namespace detail {

template <class Y, class F, class... Xs>
constexpr auto vmap_checked(const F& f, const Xs&... xs) {
  std::tuple<typename Rows<Xs>::Type...> x;
  Y y;
  typename Stacks<Y, std::tuple<Xs...>>::Type ys;
  const Leaves each(y);
  const auto step = [&] {
    assign_tree<Y>(each.all(),
                   std::apply([&](const auto&... own) { return call_owned(f, own...); }, x));
  };
  walk_steps(step, Walk::all_at_once, !Captureless<F>,
             {{}, Leaves(x).all(), each.all(), Leaves(xs...).all(), Leaves(ys).all()});
  return duplicate(ys);
}

/// What `vmap` returns.
template <class F>
struct Mapped {
  [[no_unique_address]] F function;

  template <class... Args>
  constexpr auto operator()(const Args&... arguments) const {
    if constexpr (!decltype(check_sequences<std::tuple<Owned<Args>...>>())::value) {
      return Tensor<float, Invalid{}>{};
    } else {
      using Y =
          Owned<decltype(function(std::declval<const typename Rows<Owned<Args>>::Type&>()...))>;
      if constexpr (decltype(check_stackable<Y>())::value) {
        return vmap_checked<Y>(function, recast<Owned<Args>>(arguments)...);
      } else {
        return Tensor<float, Invalid{}>{};
      }
    }
  }
};

}  // namespace detail

/// The function that calls `f` for each position of axis 0 of all its arguments, and stacks the
/// results. Both are tensors, or tuples, pairs and arrays of them. What `f` captures is shared, and
/// it must not assign that. Under `jit` an op runs once, on the whole batch, or in a loop where it
/// has no batched form.
template <class F>
constexpr detail::Mapped<F> vmap(F function) {
  return {function};
}

}  // namespace etch
