#include <algorithm>
#include <etch/kernels/cuda/loop_cache.hpp>

namespace etch::detail::cuda {

using Role = LoopOperand::Role;

LoopCache::LoopCache(const LoopKernel& kernel, const LoopShape& shape,
                     std::span<const OperandUse> uses)
    : shape_(shape), uses_(uses), width_(kernel.width), count_(static_cast<int>(uses.size())) {
  for (int s = 0, k = 0; s < kernel.stage_count && k < count_; ++s) {
    for (const int end = k + kernel.stages[s].operands; k < end; ++k) {
      const LoopOperand& operand = shape.list[k];
      entries_[k] = {s, size_of(uses[k].is_narrow ? DType::f32 : operand.type),
                     operand.role == Role::output,
                     kernel.stages[s].is_tail || operand.reducer != Reducer::none};
      for (int source = 0; operand.role == Role::input && entries_[source].stage < s; ++source) {
        if (!can_serve(source, k)) continue;
        entries_[k].source = source;
        entries_[source].last_stage = s;
        break;
      }
    }
  }
}

/// An input is worth a copy only if it has an element for each position.
bool LoopCache::can_serve(int source, int reader) const {
  if (uses_[source].buffer != uses_[reader].buffer || uses_[source].offset != uses_[reader].offset)
    return false;
  const Entry& entry = entries_[source];
  if (!entry.is_output && (entry.per_row || shape_.list[source].role == Role::uniform))
    return false;
  for (int a = 0; a < shape_.space.rank; ++a) {
    const Index stride = shape_.list[source].strides[a];
    if (shape_.space.sizes[a] == 1) continue;
    if (stride != shape_.list[reader].strides[a] || (stride == 0 && !entry.is_output)) return false;
  }
  return true;
}

bool LoopCache::has_rows() const {
  return std::any_of(entries_, entries_ + count_,
                     [](const Entry& entry) { return entry.last_stage != none && !entry.per_row; });
}

void LoopCache::drop_rows() {
  for (Entry& entry : std::span(entries_, uses_.size())) {
    if (!entry.per_row) entry.last_stage = none;
    if (entry.source != none && !entries_[entry.source].per_row) entry.source = none;
  }
}

void LoopCache::drop_all() {
  for (Entry& entry : entries_) entry.source = entry.last_stage = none;
}

/// A thread's output may take the place of what it has just read for the last time.
Index LoopCache::place(const LoopGrid& grid, Index begin, Index* offsets) const {
  const Index chunks_per_thread = ceil_div(grid.reduced, grid.lanes) * grid.turns;
  bool is_taken[max_staged_operands] = {};
  for (int k = 0; k < count_; ++k) {
    const Entry& entry = entries_[k];
    if (entry.last_stage == none) continue;
    const auto is_free = [&](int old) {
      const Entry& other = entries_[old];
      return !is_taken[old] && other.last_stage != none && !other.per_row && !entry.per_row &&
             other.element_bytes == entry.element_bytes &&
             other.last_stage < entry.stage + (entry.is_output ? 1 : 0);
    };
    int old = 0;
    while (old < k && !is_free(old)) ++old;
    if (old < k) {
      is_taken[old] = true;
      offsets[k] = offsets[old];
      continue;
    }
    const Index chunks = entry.per_row ? grid.slots.size : chunks_per_thread * block_threads;
    offsets[k] = begin;
    begin += round_up(chunks * width_ * entry.element_bytes, 16);
  }
  return begin;
}

Index LoopCache::end(const LoopGrid& grid, Index begin) const {
  Index offsets[max_staged_operands] = {};
  return place(grid, begin, offsets);
}

void LoopCache::describe(const LoopGrid& grid, Index begin, DeviceOperand* operands) const {
  Index offsets[max_staged_operands] = {};
  place(grid, begin, offsets);
  for (int k = 0; k < count_; ++k) {
    const Entry& entry = entries_[k];
    const int source = entry.source == none ? k : entry.source;
    DeviceOperand& operand = operands[k];
    operand.cache = static_cast<unsigned>(offsets[source]);
    operand.per_row = entries_[source].per_row;
    operand.from_cache = source != k;
    if (operand.from_cache) {
      operand.step = operand.per_row && !grid.keeps_chunks() ? 0 : entry.element_bytes;
      operand.is_whole = operand.step != 0;
      operand.is_narrow = false;
    }
    if (!entry.is_output) continue;
    operand.is_stored = uses_[k].outlives_loop;
    for (int reader = k + 1; reader < count_; ++reader) {
      if (uses_[reader].buffer == uses_[k].buffer && entries_[reader].source != k)
        operand.is_stored = true;
    }
  }
}

}  // namespace etch::detail::cuda
