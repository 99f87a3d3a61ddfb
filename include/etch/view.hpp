// The caller's own memory as an argument of `jit`.
#pragma once

#include <etch/detail/expression/make.hpp>
#include <etch/detail/tree/leaves.hpp>

namespace etch {

/// What `view` returns. `X` is a tensor type, and const if the memory is.
template <class X>
class View {
  using Plain = std::remove_const_t<X>;
  using Element =
      std::conditional_t<std::is_const_v<X>, const typename X::Element, typename X::Element>;

 public:
  View(std::span<Element> memory, const Sizes& sizes, detail::Borrowed borrowed) {
    detail::borrow_data(detail::Access::handle(tensor_), detail::info_for<Plain>(), sizes,
                        memory.data(), static_cast<detail::Index>(memory.size()), borrowed);
  }

  View(const View&) = default;
  ~View() = default;

  /// Points a variable at other memory. It copies no elements, so a temporary cannot be assigned.
  View& operator=(const View&) & = default;

  /// Copies the elements, as they are now.
  operator Plain() const {
    Plain copy = tensor_;
    detail::own_data(detail::Access::handle(copy), detail::info_for<Plain>());
    return copy;
  }

 private:
  friend detail::Access;
  mutable Plain tensor_;  // like a span, a const view may be written through
};

namespace detail {

template <class X>
struct Own<View<X>> {
  using Type = std::remove_const_t<X>;
};

/// An argument as the function under `jit` sees it.
template <class Argument, class Plain = std::remove_cvref_t<Argument>>
struct Unwrap {
  using Type = Argument;
  static std::remove_reference_t<Argument>& from(std::remove_reference_t<Argument>& argument) {
    return argument;
  }
};

template <class Argument, class X>
struct Unwrap<Argument, View<X>> {
  using Type = X&;
  static X& from(const View<X>& view) { return Access::viewed(view); }
};

template <class Argument>
using Unwrapped = typename Unwrap<Argument>::Type;

template <class X, class Stored, bool Lasts>
constexpr auto check_view() {
  static_assert(std::is_same_v<typename X::Element, std::remove_const_t<Stored>>,
                "view: the memory's element type is not the tensor's");
  static_assert(Lasts, "view: the memory is a temporary; keep it in a variable");
  return std::is_same<typename X::Element, std::remove_const_t<Stored>>{};
}

template <class X, class Memory>
auto make_view(Memory&& memory, const Sizes& sizes, Borrowed borrowed) {
  using Stored = std::remove_pointer_t<decltype(std::data(memory))>;
  using Plain = TensorOf<X>;
  if constexpr (decltype(check_view<Plain, Stored, std::ranges::borrowed_range<Memory>>())::value) {
    return View<std::conditional_t<std::is_const_v<Stored>, const Plain, Plain>>(memory, sizes,
                                                                                 borrowed);
  } else {
    return Tensor<float, Invalid{}>{};
  }
}

}  // namespace detail

/// A span, vector or array as a row-major tensor of type `X`, for a `jit` object to read or assign
/// in place. With sizes given, the memory may be longer; without, a lone run-time extent follows
/// from it.
template <Expression X, class Memory = std::span<typename X::Element>>
auto view(Memory&& memory, const Sizes& sizes = {}) {
  return detail::make_view<X>(std::forward<Memory>(memory), sizes, detail::Borrowed::host_memory);
}

}  // namespace etch
