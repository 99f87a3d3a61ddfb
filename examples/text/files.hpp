// Opening files, and naming them in errors.
#pragma once

#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>

namespace text {

/// Throws `"FILE": PROBLEM`.
[[noreturn]] inline void fail_in(const std::filesystem::path& file, const std::string& problem) {
  throw std::runtime_error('"' + file.string() + "\": " + problem);
}

/// Opens a file, or throws the reason why it cannot be read.
inline std::ifstream open_file(const std::filesystem::path& file) {
  std::error_code error;
  if (std::filesystem::is_directory(file, error)) fail_in(file, "this is a folder, not a file");
  if (error) fail_in(file, error.message());
  std::ifstream stream(file, std::ios::binary);
  if (!stream) fail_in(file, "the file cannot be opened");
  return stream;
}

}  // namespace text
