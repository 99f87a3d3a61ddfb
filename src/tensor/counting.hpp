#pragma once

#include <etch/detail/expression/numbers.hpp>
#include <etch/kernels/config.hpp>

namespace etch::detail {

/// Writes 0, 1, 2, ... Throws if the type cannot count that far.
inline void count_up(DType type, void* elements, Index count) {
  with_type(type, [&]<class T>(T) {
    if (count > 0) static_cast<void>(number_as<T>(count - 1));
    for (Index i = 0; i < count; ++i) static_cast<T*>(elements)[i] = static_cast<T>(i);
  });
}

}  // namespace etch::detail
