#include "instance.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace etch::detail {
namespace {

/// Where an argument's elements are. They are written only if nothing else can see them.
std::byte* elements_of(const Handle& handle, Index bytes) {
  const void* data = handle.storage != nullptr ? data_of(*handle.storage)
                     : handle.borrowed         ? handle.number.address
                     : handle.has_number       ? static_cast<const void*>(&handle.number)
                                               : shared_zeros(bytes);
  return static_cast<std::byte*>(const_cast<void*>(data));
}

}  // namespace

Instance::Instance(const CompiledPlan& plan, bool pools)
    : execution_(plan), bindings_(plan.plan), pools_(pools) {
  const Program& program = execution_.program();
  const auto shape_of = [&](Index node) { return program.shape(static_cast<dsl::NodeId>(node)); };
  for (BufferId b = 0; b < program.buffers.size(); ++b) {
    const Buffer& buffer = program.buffers[b];
    if (buffer.place == Buffer::Place::input) {
      inputs_.push_back(
          {dsl::names_of(shape_of(buffer.node)), false, program.plan.assigns(static_cast<int>(b))});
    } else if (buffer.place == Buffer::Place::update || buffer.place == Buffer::Place::result) {
      const bool update = buffer.place == Buffer::Place::update;
      const auto nodes =
          program.plan.section(update ? dsl::Section::updates : dsl::Section::results);
      const dsl::Shape shape = shape_of(nodes[buffer.slot]);
      (update ? updates_ : results_)
          .push_back({b, buffer.slot, dsl::names_of(shape), shape.rank == 0});
    }
  }
  views_.reserve(inputs_.size());
  last_handles_.resize(inputs_.size());
  by_address_.resize(inputs_.size());
  std::iota(by_address_.begin(), by_address_.end(), 0);
}

void Instance::find_repeats(Handle* const* inputs) {
  if (updates_.empty() || std::equal(last_handles_.begin(), last_handles_.end(), inputs)) return;
  last_handles_[0] = nullptr;
  std::ranges::sort(by_address_, std::less{}, [&](std::size_t i) { return inputs[i]; });
  for (auto first = by_address_.begin(); first != by_address_.end();) {
    const auto last = std::find_if(first, by_address_.end(),
                                   [&](std::size_t i) { return inputs[i] != inputs[*first]; });
    if (std::count_if(first, last, [&](std::size_t i) { return inputs_[i].assigned; }) > 1) {
      throw Error("jit: one tensor is passed twice, and the function assigns it in both places");
    }
    for (const bool repeats = last - first > 1; first != last; ++first) {
      inputs_[*first].seen_twice = repeats;
    }
  }
  std::copy_n(inputs, inputs_.size(), last_handles_.begin());
}

void Instance::bind(Handle* const* inputs, int threads) {
  find_repeats(inputs);
  // A tensor that is assigned without being read takes whatever sizes its new value has.
  const auto is_replaced = [&](std::size_t i) {
    return inputs_[i].assigned && !inputs[i]->borrowed && !execution_.program().buffers[i].read;
  };
  bindings_.reset();
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (!is_replaced(i)) bindings_.bind(inputs_[i].names, inputs[i]->sizes);
  }
  for (const Output& update : updates_) bindings_.suggest(update.names, inputs[update.slot]->sizes);
  execution_.bind(bindings_, threads);
}

void Instance::choose_block(Output& result) {
  const Index bytes = execution_.bytes(result.buffer);
  const auto is_free = [&](const Block& block) { return can_hold(block.get(), bytes); };
  const auto capacity = [](const Block& block) { return block ? capacity_of(*block) : -1; };
  Block* block = std::ranges::find_if(result.blocks, is_free);
  if (block == std::end(result.blocks))
    block = std::ranges::min_element(result.blocks, {}, capacity);
  reserve(*block, bytes);
  result.chosen = block->get();
}

/// Whether a view that is written shares memory with another argument.
bool Instance::overlaps(Handle* const* inputs, std::size_t written) const {
  const auto range = [&](std::size_t i) {
    const auto begin = reinterpret_cast<std::uintptr_t>(elements_of(*inputs[i], 0));
    return std::pair{begin, begin + static_cast<std::uintptr_t>(execution_.bytes(i))};
  };
  const auto [begin, end] = range(written);
  bool found = false;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (i == written || (!inputs[i]->borrowed && inputs[i]->storage == nullptr)) continue;
    if (std::max(begin, range(i).first) >= std::min(end, range(i).second)) continue;
    if (inputs_[i].assigned) {
      throw Error("jit: two arguments share memory, and the function assigns both");
    }
    found = true;
  }
  return found;
}

/// Whether a view sees the memory of a tensor.
bool Instance::is_viewed(Handle* const* inputs, Storage& storage) const {
  const std::less_equal<> in_order;
  const std::byte* begin = data_of(storage);
  return std::ranges::any_of(views_, [&](std::size_t i) {
    const std::byte* address = inputs[i]->number.address;
    return in_order(begin, address) && in_order(address, begin + capacity_of(storage));
  });
}

void Instance::place_update(Output& update, Handle* const* inputs) {
  const Handle& old = *inputs[update.slot];
  const Index bytes = execution_.bytes(update.buffer);
  bool in_place = !execution_.may_stop_midway() && !inputs_[update.slot].seen_twice;
  if (old.borrowed) {
    in_place = !overlaps(inputs, update.slot) && in_place;
  } else {
    in_place = in_place && can_hold(old.storage, bytes) && !is_viewed(inputs, *old.storage);
  }
  // A view always has a spare block, since a later call may overlap where this one does not.
  if (!update.scalar && (old.borrowed || !in_place)) reserve(update.blocks[0], bytes);
  update.chosen = in_place ? nullptr : update.blocks[0].get();
  locate(update, elements_of(old, 0));
}

void Instance::locate(Output& output, std::byte* in_place) {
  execution_.locate(output.buffer, output.scalar ? reinterpret_cast<std::byte*>(&output.number)
                                   : output.chosen != nullptr ? data_of(*output.chosen)
                                                              : in_place);
}

void Instance::reserve_memory(Handle* const* inputs, Block& memory) {
  execution_.attach(memory);
  views_.clear();
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    execution_.locate(i, elements_of(*inputs[i], execution_.bytes(i)));
    if (inputs[i]->borrowed) views_.push_back(i);
  }
  for (Output& update : updates_) place_update(update, inputs);
  for (Output& result : results_) {
    if (!result.scalar) choose_block(result);
    locate(result, nullptr);
  }
}

void Instance::deliver(Output& output, Handle& handle, bool keeps_block) {
  if (handle.borrowed) {
    const auto bytes = static_cast<std::size_t>(execution_.bytes(output.buffer));
    if (output.scalar) std::memcpy(handle.number.address, &output.number, bytes);
    if (output.chosen != nullptr)
      std::memcpy(handle.number.address, data_of(*output.chosen), bytes);
    return;
  }
  if (output.scalar) {
    handle.number = output.number;
    handle.has_number = true;
  }
  for (int k = 0; k < output.names.count; ++k)
    handle.sizes[k] = bindings_.size_of(output.names.ids[k]);
  if (output.chosen == nullptr) return;
  retain(output.chosen);
  release(std::exchange(handle.storage, output.chosen));
  if (keeps_block) return;
  for (Block& block : output.blocks) block.reset();
}

void Instance::run(Handle* const* inputs, Handle* const* results) {
  execution_.run();
  for (Output& update : updates_) deliver(update, *inputs[update.slot], false);
  for (Output& result : results_) deliver(result, *results[result.slot], pools_);
}

}  // namespace etch::detail
