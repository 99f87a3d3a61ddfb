// Places a program's intermediate buffers in one block, so that two in use at once never overlap.
#pragma once

#include "program.hpp"

namespace etch::detail {

class ArenaLayout {
 public:
  explicit ArenaLayout(const Program& program)
      : program_(program), capacities_(program.buffers.size()), offsets_(program.buffers.size()) {}

  /// Makes room for these bytes in each buffer, and says whether anything moved. Smaller sizes keep
  /// the layout, since a fresh one for them can come out larger.
  bool fit(const std::vector<Index>& bytes);

  /// Forgets the largest sizes so far.
  void shrink();

  [[nodiscard]] Index bytes() const { return total_; }
  [[nodiscard]] Index offset(BufferId buffer) const { return offsets_[buffer]; }

  [[nodiscard]] bool owns_memory(BufferId buffer) const;

 private:
  void place();

  const Program& program_;
  std::vector<Index> capacities_;
  std::vector<Index> offsets_;
  Index total_ = 0;
};

}  // namespace etch::detail
