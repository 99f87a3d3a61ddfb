#include "arena.hpp"

#include <algorithm>

namespace etch::detail {

ArenaLayout ArenaLayout::of_buffers(const Program& program) {
  ArenaLayout layout(program);
  layout.pieces_.reserve(program.buffers.size());
  for (const Buffer& buffer : program.buffers)
    layout.pieces_.push_back({buffer.place == Buffer::Place::arena && !buffer.shares, buffer.life});
  return layout;
}

ArenaLayout ArenaLayout::of_scratch(const Program& program) {
  ArenaLayout layout(program);
  for (std::size_t s = 0; s < program.steps.size(); ++s)
    layout.pieces_.push_back({true, {s, s, program.steps[s].depth, program.steps[s].depth}});
  return layout;
}

bool ArenaLayout::fit(const std::vector<Index>& bytes) {
  bool grew = false;
  for (std::size_t k = 0; k < bytes.size(); ++k) {
    if (!pieces_[k].exists || bytes[k] <= pieces_[k].capacity) continue;
    pieces_[k].capacity = round_up(bytes[k], alignment_);
    grew = true;
  }
  if (grew) place();
  return grew;
}

void ArenaLayout::shrink() {
  for (Piece& piece : pieces_) piece.capacity = piece.offset = 0;
  total_ = 0;
}

/// Where steps overlap, one that takes over memory must wait for all that used it. So those must be
/// well before it in any order. But large pieces are worth the wait, since their steps keep the
/// whole machine busy alone.
bool ArenaLayout::may_follow(const Piece& earlier, const Piece& later) const {
  constexpr Index large = Index{32} << 20;
  constexpr std::size_t slack = 2;
  if (earlier.life.last_step >= later.life.first_step) return false;
  return !overlaps_steps_ || std::min(earlier.capacity, later.capacity) >= large ||
         earlier.life.last_depth + slack < later.life.first_depth;
}

/// The largest piece goes first, and each takes the lowest gap that is free for its lifetime.
void ArenaLayout::place() {
  std::vector<Piece*> order;
  for (Piece& piece : pieces_) {
    if (piece.capacity > 0) order.push_back(&piece);
  }
  std::ranges::stable_sort(order, std::greater{}, &Piece::capacity);

  std::vector<const Piece*> placed;  // by offset
  total_ = 0;
  for (Piece* piece : order) {
    Index offset = 0;
    for (const Piece* rival : placed) {
      if (may_follow(*rival, *piece) || may_follow(*piece, *rival)) continue;
      if (offset + piece->capacity <= rival->offset) break;
      offset = std::max(offset, rival->offset + rival->capacity);
    }
    piece->offset = offset;
    total_ = std::max(total_, offset + piece->capacity);
    placed.insert(std::ranges::upper_bound(placed, offset, {}, &Piece::offset), piece);
  }
}

}  // namespace etch::detail
