#pragma once

#include <stdexcept>

namespace etch {

/// Every run-time error of the library. The message begins with the op or file at error.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace etch
