// Reads IDX files of bytes, the format of MNIST.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

struct IdxArray {
  std::vector<std::size_t> shape;
  std::vector<std::uint8_t> bytes;
};

/// The content decides whether it is gzip. Throws with the file's name and what is wrong with it.
IdxArray read_idx(const std::string& path);

inline std::runtime_error file_error(const std::string& path, const std::string& cause) {
  return std::runtime_error("\"" + path + "\": " + cause);
}
