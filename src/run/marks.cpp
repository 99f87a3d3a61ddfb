#include "marks.hpp"

#include <algorithm>

namespace etch::detail {
namespace {

/// A new mark may depend on the old one of any argument. So it waits in the bit above the old one,
/// until all are known.
constexpr dsl::Mark pending = dsl::unreached << 1;

}  // namespace

bool mark_holds(dsl::PlanView plan, Index mark, Handle* const* inputs) {
  return mark != dsl::reached && std::ranges::all_of(plan.list(mark - 1), [&](Index input) {
           return (inputs[input]->mark & dsl::unreached) != 0;
         });
}

void deliver_marks(dsl::PlanView plan, Handle* const* inputs, Handle* const* results) {
  const auto updates = plan.section(dsl::Section::updates);
  const auto pairs = plan.section(dsl::Section::marks);
  for (std::size_t k = 0; k < pairs.size(); k += 2) {
    const auto output = static_cast<std::size_t>(pairs[k]);
    if (!mark_holds(plan, pairs[k + 1], inputs)) continue;
    if (output >= updates.size()) {
      results[output - updates.size()]->mark = dsl::unreached;
    } else if (updates[output] != dsl::no_node) {
      inputs[output]->mark |= pending;
    }
  }
  for (std::size_t k = 0; k < updates.size(); ++k) {
    if (updates[k] != dsl::no_node) inputs[k]->mark >>= 1;
  }
}

}  // namespace etch::detail
