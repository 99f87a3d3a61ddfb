// A product with so few columns that they would leave most of a vector empty. Its vectors run along
// the depth instead, wherever the left matrix lies in one piece for long enough.
#pragma once

#include <etch/kernels/host/product.hpp>

namespace etch::detail::host {

/// Takes one panel no deeper than `depth_block`. Gives false, and does nothing, if tiles are
/// faster.
template <class T>
bool multiply_as_dots(const Product<T>& product);

}  // namespace etch::detail::host
