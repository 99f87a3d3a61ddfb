#include <etch/kernels/dtype.hpp>
#include <stdexcept>
#include <string>

namespace etch::detail {

void throw_unsupported_type(DType type) {
  throw std::logic_error(std::string("etch: a kernel was given ") + name_of(type) +
                         " elements, which it does not take");
}

}  // namespace etch::detail
