// The bytes of a source.
#pragma once

#include <sys/stat.h>

#include "descriptor.hpp"
#include "refusal.hpp"

namespace etch::detail {

using Bytes = std::span<const std::byte>;

/// A regular file is read where it is asked for, and a pipe to its end at once. Nothing is mapped,
/// since reading a mapping raises SIGBUS once another program has cut the file short.
class Content {
 public:
  explicit Content(const Source& source);

  [[nodiscard]] std::size_t size() const { return size_; }

  /// Empty for bytes in memory.
  [[nodiscard]] const std::string& path() const { return path_; }

  /// Fills `to` with the bytes from `at` on, which must lie within `size()`.
  void read(std::size_t at, std::span<std::byte> to) const;

  /// Gives fewer than `count` bytes only at the end.
  [[nodiscard]] std::vector<std::byte> read(std::size_t at, std::size_t count) const;

  /// Refuses if the file has been written since it was opened: what was read may then mix old and
  /// new bytes. A file that was only renamed, or replaced by another as `save` does, is still
  /// whole.
  void check_unchanged() const;

  /// For a library that reads by itself: the regular file, or else all the bytes in `memory()`.
  [[nodiscard]] const Descriptor& file() const { return file_; }
  [[nodiscard]] Bytes memory() const { return memory_; }

 private:
  std::string path_;
  Descriptor file_;
  struct stat opened_ = {};  // the file's status before the first read
  std::vector<std::byte> piped_;
  Bytes memory_;
  std::size_t size_;
};

/// Calls `work(content)` as `naming` does. A file that was being rewritten is not called damaged.
template <class Work>
auto with_content(const char* op, const Source& source, const Work& work) {
  return naming(op, source, [&] {
    const Content content(source);
    try {
      return work(content);
    } catch (const Refusal&) {
      content.check_unchanged();
      throw;
    }
  });
}

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// A number of `size` bytes, which are there.
std::uint64_t read_number(Bytes bytes, std::size_t at, std::size_t size, bool big_endian = false);

/// Enough of a file's start to tell what it is.
inline constexpr std::size_t signature_bytes = 4096;

/// Deflate cannot shrink anything by more than this.
inline constexpr std::uint64_t max_inflation = 1032;

}  // namespace etch::detail
