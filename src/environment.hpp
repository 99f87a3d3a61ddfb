#pragma once

#include <cstdlib>
#include <string_view>

namespace etch::detail {

/// Whether an environment variable is neither missing, empty nor 0.
inline bool is_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != 0 && std::string_view(value) != "0";
}

}  // namespace etch::detail
