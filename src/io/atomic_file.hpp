#pragma once

#include <memory>

#include "content.hpp"
#include "temporary_file.hpp"

namespace etch::detail {

/// Writes beside a file, and takes its place only once complete and on disk. It follows symbolic
/// links, and keeps the old file's owner and permissions. Every failure throws a `Refusal`, and
/// leaves the old file whole.
class AtomicFile {
 public:
  explicit AtomicFile(const std::string& path);

  void write(Bytes bytes);
  void commit();

 private:
  void follow_links(const std::string& path);

  Descriptor folder_;
  std::string name_;  // within `folder_`
  std::unique_ptr<TemporaryFile> temporary_;
};

}  // namespace etch::detail
