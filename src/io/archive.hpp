#pragma once

#include <deque>

#include "formats.hpp"

namespace etch::detail {

/// The arrays of a source: its own, or if it is the index of a checkpoint in shards, as Hugging
/// Face writes them, those of the files that it names.
class Archive {
 public:
  explicit Archive(const Content& content);

  [[nodiscard]] const std::vector<Stored>& arrays() const { return arrays_; }

  /// As `Content::check_unchanged`, for all the files.
  void check_unchanged() const;

 private:
  void add_shards();

  const Content& content_;
  std::deque<Content> shards_;
  std::vector<Stored> arrays_;
};

}  // namespace etch::detail
