// Refusals that no static_assert can make. The compiler's message quotes the function, so its name
// or its attribute is the advice.
#pragma once

namespace etch::detail::advice {

// Not constexpr: a call stops the tracing of a `jit` function.
inline void values_are_unknown_under_jit_so_return_the_tensor_or_use_where() {}
inline void runtime_sizes_are_unknown_under_jit_so_use_sizes_of() {}
inline void jit_cannot_see_a_global_tensor_so_pass_it_as_an_argument() {}
inline void pass_the_transform_an_argument_that_comes_from_an_argument_of_jit() {}
inline void the_body_of_scan_or_vmap_assigns_a_capture_so_put_that_in_the_carry() {}
inline void the_rule_of_custom_jvp_must_be_linear_in_its_tangents() {}
inline void the_braces_do_not_match_the_shape_of_the_tensor() {}
inline void this_formula_is_too_large_for_one_extent_so_wrap_its_parts_in_named() {}
inline void the_type_of_a_tensor_has_at_most_8_names() {}
inline void an_extent_is_divided_only_by_a_positive_int() {}

// Never defined: a call that reaches the code generator is an error.
[[gnu::error(
    "etch: outside jit, a transform needs a function without captures, whose arguments are tensors "
    "or trees of them. Pass what it captures as further arguments.")]] void
pass_captures_as_arguments();

}  // namespace etch::detail::advice
