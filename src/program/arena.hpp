// Places pieces of memory in one block, so that two in use at once never overlap.
#pragma once

#include "program.hpp"

namespace etch::detail {

class ArenaLayout {
 public:
  /// Piece `k` is buffer `k`, if that is an intermediate value with memory of its own.
  static ArenaLayout of_buffers(const Program& program);

  /// Piece `k` is the scratch of step `k`.
  static ArenaLayout of_scratch(const Program& program);

  /// Makes room for these bytes in each piece, and says whether anything moved. Smaller sizes keep
  /// the layout, since a fresh one for them can come out larger.
  bool fit(const std::vector<Index>& bytes);

  /// Forgets the largest sizes so far.
  void shrink();

  [[nodiscard]] Index bytes() const { return total_; }
  [[nodiscard]] bool has(std::size_t piece) const { return pieces_[piece].exists; }
  [[nodiscard]] Index offset(std::size_t piece) const { return pieces_[piece].offset; }

 private:
  struct Piece {
    bool exists;
    Lifetime life;
    Index capacity = 0;
    Index offset = 0;
  };

  explicit ArenaLayout(const Program& program)
      : alignment_(program.backend.traits.alignment), overlaps_steps_(program.overlaps_steps()) {}

  [[nodiscard]] bool may_follow(const Piece& earlier, const Piece& later) const;
  void place();

  Index alignment_;
  bool overlaps_steps_;
  std::vector<Piece> pieces_;
  Index total_ = 0;
};

}  // namespace etch::detail
