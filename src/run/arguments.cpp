#include "arguments.hpp"

#include <algorithm>
#include <numeric>

namespace etch::detail {

Arguments::Arguments(const Program& program) : bindings_(program.plan) {
  for (BufferId b = 0; b < program.buffers.size(); ++b) {
    const Buffer& buffer = program.buffers[b];
    if (buffer.place == Buffer::Place::input) {
      inputs.push_back({dsl::names_of(program.shape(buffer.node), program.plan.definitions()),
                        program.plan.assigns(static_cast<int>(b)), buffer.read});
    } else if (buffer.place == Buffer::Place::update || buffer.place == Buffer::Place::result) {
      const bool update = buffer.place == Buffer::Place::update;
      const auto nodes =
          program.plan.section(update ? dsl::Section::updates : dsl::Section::results);
      const dsl::Shape shape = program.shape(static_cast<dsl::NodeId>(nodes[buffer.slot]));
      (update ? updates : results)
          .push_back(
              {b, buffer.slot, dsl::names_of(shape, program.plan.definitions()), shape.rank == 0});
    }
  }
  for (const Index slot : program.plan.section(dsl::Section::unsized))
    inputs[static_cast<std::size_t>(slot)].unsized = true;
  const std::span<const Index> trees = program.plan.section(dsl::Section::trees);
  for (std::size_t k = 0; k < trees.size(); k += 2) {
    for (Index slot = trees[k]; slot < trees[k + 1]; ++slot)
      inputs[static_cast<std::size_t>(slot)].in_tree = true;
  }
  last_handles_.resize(inputs.size());
  repeated_.resize(inputs.size());
  by_address_.resize(inputs.size());
  std::iota(by_address_.begin(), by_address_.end(), 0);
}

void Arguments::find_repeats(Handle* const* handles) {
  if (updates.empty() || std::equal(last_handles_.begin(), last_handles_.end(), handles)) return;
  last_handles_[0] = nullptr;
  std::ranges::sort(by_address_, std::less{}, [&](std::size_t i) { return handles[i]; });
  for (auto first = by_address_.begin(); first != by_address_.end();) {
    const auto last = std::find_if(first, by_address_.end(),
                                   [&](std::size_t i) { return handles[i] != handles[*first]; });
    if (std::count_if(first, last, [&](std::size_t i) { return inputs[i].assigned; }) > 1) {
      throw Error("jit: one tensor is passed twice, and the function assigns it in both places");
    }
    for (const bool repeats = last - first > 1; first != last; ++first) {
      repeated_[*first] = repeats;
    }
  }
  std::copy_n(handles, inputs.size(), last_handles_.begin());
}

const Bindings& Arguments::bind(Handle* const* handles) {
  find_repeats(handles);
  bindings_.reset();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    // A tensor that is assigned without being read takes whatever sizes its new value has.
    const bool replaced =
        inputs[i].assigned && !inputs[i].read && handles[i]->borrowed == Borrowed::nothing;
    if (replaced || (inputs[i].unsized && handles[i]->is_unsized())) continue;
    bindings_.bind(inputs[i].names, handles[i]->sizes);
  }
  for (const Output& update : updates) bindings_.suggest(update.names, handles[update.slot]->sizes);
  bindings_.check_complete();
  return bindings_;
}

bool Arguments::has_sizes(const Output& output, const Handle& handle) const {
  for (int k = 0; k < output.names.count; ++k) {
    if (handle.sizes[k] != bindings_.size_of(output.names.ids[k])) return false;
  }
  return true;
}

void Arguments::give_sizes(const Output& output, Handle& handle) const {
  for (int k = 0; k < output.names.count; ++k)
    handle.sizes[k] = bindings_.size_of(output.names.ids[k]);
}

bool Range::overlaps(const Range& other) const {
  const auto own = reinterpret_cast<std::intptr_t>(begin);
  const auto theirs = reinterpret_cast<std::intptr_t>(other.begin);
  return std::max(own, theirs) < std::min(own + bytes, theirs + other.bytes);
}

void Arguments::note_alias(std::size_t a, std::size_t b) {
  if (inputs[a].assigned && inputs[b].assigned)
    throw Error("jit: two arguments share memory, and the function assigns both");
  inputs[a].aliased = inputs[b].aliased = true;
}

}  // namespace etch::detail
