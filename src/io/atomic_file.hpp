#pragma once

#include <cstddef>
#include <string>

namespace etch::detail {

/// Writes beside a file, and takes its place only once complete and on disk. Every failure throws
/// a `Refusal`, and leaves the old one whole.
class AtomicFile {
 public:
  explicit AtomicFile(const std::string& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(const void* data, std::size_t bytes);
  void commit();

 private:
  [[noreturn]] static void fail();

  std::string target_;  // the path with its links followed
  std::string temporary_;
  int descriptor_ = -1;
};

}  // namespace etch::detail
