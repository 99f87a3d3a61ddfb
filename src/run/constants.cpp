#include "constants.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "../tensor/counting.hpp"
#include "marks.hpp"

namespace etch::detail {
namespace {

using dsl::opcode;

/// Writes element `i` of an array from the way that a graph holds constants.
void store_constant(std::byte* array, std::size_t i, DType type, Index bits) {
  with_type(is_quantized(type) ? DType::u8 : type, [&]<class T>(T) {
    const T value =
        RealElement<T> ? static_cast<T>(std::bit_cast<double>(bits)) : static_cast<T>(bits);
    std::memcpy(array + i * sizeof(T), &value, sizeof(T));
  });
}

}  // namespace

void Constants::fill(const Bindings& bindings, const std::vector<Index>& bytes) {
  Index total = 0;
  for (BufferId b = 0; b < bytes.size(); ++b) {
    if (program_.buffers[b].place != Buffer::Place::constant) continue;
    offsets_[b] = total;
    total += round_up(bytes[b], program_.backend.traits.alignment);
  }
  cells_.resize(static_cast<std::size_t>(total) / sizeof(Number) + 1);
  flags_.clear();

  const dsl::PlanView plan = program_.plan;
  for (BufferId b = 0; b < bytes.size(); ++b) {
    if (program_.buffers[b].place != Buffer::Place::constant) continue;
    const dsl::Node& node = program_.node(program_.buffers[b].node);
    std::byte* array = block().data() + offsets_[b];
    if (node.op == opcode<dsl::Literal>) {
      const auto elements = plan.list(plan.parameters<dsl::Literal>(node).id);
      for (std::size_t i = 0; i < elements.size(); ++i)
        store_constant(array, i, node.type, elements[i]);
    } else if (node.op == opcode<dsl::Iota>) {
      count_up(node.type, array, bytes[b] / size_of(node.type));
    } else if (node.op == opcode<dsl::Unreached>) {
      flags_.push_back(
          {plan.list(plan.parameters<dsl::Unreached>(node).id), reinterpret_cast<bool*>(array)});
      std::fill_n(flags_.back().hold, bytes[b], false);
    } else if (node.op == opcode<dsl::ElementCount>) {
      const dsl::Shape shape = plan.shape(plan.parameters<dsl::ElementCount>(node).id);
      const auto count = static_cast<double>(sizes_layout(shape, bindings).count());
      store_constant(array, 0, node.type, dsl::constant_bits(node.type, count));
    } else {
      store_constant(array, 0, node.type, plan.parameters<dsl::Constant>(node));
    }
  }
}

bool Constants::read_marks(Handle* const* inputs) {
  bool changed = false;
  for (const Flags& flags : flags_) {
    for (std::size_t k = 0; k < flags.marks.size(); ++k) {
      const bool holds = mark_holds(program_.plan, flags.marks[k], inputs);
      changed = std::exchange(flags.hold[k], holds) != holds || changed;
    }
  }
  return changed;
}

}  // namespace etch::detail
