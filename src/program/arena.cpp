#include "arena.hpp"

#include <algorithm>

namespace etch::detail {

bool ArenaLayout::owns_memory(BufferId buffer) const {
  return program_.buffers[buffer].place == Buffer::Place::arena && !program_.buffers[buffer].shares;
}

bool ArenaLayout::fit(const std::vector<Index>& bytes) {
  bool grew = false;
  for (BufferId b = 0; b < bytes.size(); ++b) {
    if (!owns_memory(b) || bytes[b] <= capacities_[b]) continue;
    capacities_[b] = round_up(bytes[b], program_.backend.traits.alignment);
    grew = true;
  }
  if (grew) place();
  return grew;
}

void ArenaLayout::shrink() {
  std::ranges::fill(capacities_, 0);
  std::ranges::fill(offsets_, 0);
  total_ = 0;
}

/// The largest buffer goes first, and each takes the lowest gap that is free for its lifetime.
void ArenaLayout::place() {
  std::vector<BufferId> order;
  for (BufferId b = 0; b < capacities_.size(); ++b) {
    if (owns_memory(b)) order.push_back(b);
  }
  std::ranges::stable_sort(order, std::greater{}, [this](BufferId b) { return capacities_[b]; });

  std::vector<BufferId> placed;  // by offset
  total_ = 0;
  for (const BufferId b : order) {
    const Buffer& buffer = program_.buffers[b];
    Index offset = 0;
    for (const BufferId other : placed) {
      const Buffer& rival = program_.buffers[other];
      if (rival.last_step < buffer.first_step || buffer.last_step < rival.first_step) continue;
      if (offset + capacities_[b] <= offsets_[other]) break;
      offset = std::max(offset, offsets_[other] + capacities_[other]);
    }
    offsets_[b] = offset;
    total_ = std::max(total_, offset + capacities_[b]);
    placed.insert(
        std::ranges::upper_bound(placed, offset, {}, [this](BufferId p) { return offsets_[p]; }),
        b);
  }
}

}  // namespace etch::detail
