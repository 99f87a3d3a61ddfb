#pragma once

#include <sys/types.h>

#include <string>

#include "descriptor.hpp"

namespace etch::detail {

/// A new file, which goes away unless it is renamed.
///
/// Where the file system allows, it has no name until just before the rename, so that a killed
/// process leaves nothing. Either way it is locked while its process lives, and each new one first
/// removes those in its folder that have lost their lock.
class TemporaryFile {
 public:
  /// `folder` is an open directory that outlives this.
  TemporaryFile(int folder, mode_t mode);
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  [[nodiscard]] int descriptor() const { return file_.get(); }

  /// Atomically takes the place of whatever has this name in the folder.
  void rename_to(const std::string& name);

 private:
  int folder_;
  Descriptor file_;
  std::string name_;  // empty while it has no temporary name
};

}  // namespace etch::detail
