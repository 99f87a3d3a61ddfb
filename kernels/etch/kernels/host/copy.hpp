// Strided copies: the one routine behind gathering, broadcasting, transposing and packing.
#pragma once

#include <etch/kernels/config.hpp>

namespace etch::detail::host {

/// The distances between a matrix's rows and between its columns, in elements.
struct Strides {
  Index row = 0;
  Index column = 1;
};

/// Copies a `rows` by `columns` matrix of elements of 1, 2, 4 or 8 bytes.
void copy_matrix(void* to, Strides to_strides, const void* from, Strides from_strides, Index rows,
                 Index columns, int element_size);

}  // namespace etch::detail::host
