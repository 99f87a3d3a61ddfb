#pragma once

#include <cstdlib>
#include <string_view>

namespace etch::detail {

/// It is empty if the variable is missing.
inline std::string_view variable_text(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

/// Whether an environment variable is neither missing, empty nor 0.
inline bool is_set(const char* variable) {
  const std::string_view text = variable_text(variable);
  return !text.empty() && text != "0";
}

}  // namespace etch::detail
