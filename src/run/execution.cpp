#include "execution.hpp"

#include <algorithm>
#include <etch/kernels/quantized.hpp>

#include "../program/primitives.hpp"

namespace etch::detail {
namespace {

using Place = Buffer::Place;

/// Static shapes were checked by the compiler. This checks what depends on the call.
void check_sizes(const Geometry& geometry) {
  const Program& program = geometry.program;
  for (dsl::NodeId id = 1; id < program.plan.node_count(); ++id)
    check_fit(program.plan, program.node(id), geometry.bindings);
  if (program.is_body) return;  // the caller's plan has these
  for (const Index shape : program.plan.section(dsl::Section::nonempty)) {
    if (geometry.bindings(program.plan.shape(shape).dims[0]) > 0) continue;
    throw Error("amax, amin, argmax, adaptive pool or resampling: with " +
                geometry.bindings.text() + ", the axis has no elements");
  }
}

}  // namespace

Execution::Execution(const CompiledPlan& plan, const Backend& backend, bool is_body)
    : program_(plan, backend, is_body),
      arena_(ArenaLayout::of_buffers(program_)),
      bindings_(plan.plan),
      layouts_(program_.arrays.size()),
      bytes_(program_.buffers.size()),
      bases_(program_.buffers.size()),
      constants_(program_),
      step_scratch_(program_.steps.size()) {
  if (program_.overlaps_steps()) scratch_layout_ = ArenaLayout::of_scratch(program_);
  if (is_body) watch_.trace = false;
  for (const Step& step : program_.steps) {
    launchers_.push_back(step.is_loops() ? backend.loop_launcher(program_, step)
                                         : step.works[0].kernel->launcher(program_, step));
    if (step.frozen) ++frozen_steps_;
    const std::span banded(&step, step.banded);
    band_launchers_.push_back(
        banded.size() == 1 || is_watched() ? nullptr : backend.band_launcher(program_, banded));
    std::size_t operands = 0;
    for (const Step& each : banded) {
      for (const Work& work : each.works) operands += work.operand_count();
    }
    operands_.resize(std::max(operands_.size(), operands));
    first_address_.push_back(addresses_.size());
    for (const Work& work : step.works) addresses_.resize(addresses_.size() + work.operand_count());
  }
  first_address_.push_back(addresses_.size());
}

bool Execution::bind(const Bindings& bindings, int threads) {
  if (threads == threads_ && bindings_.same_sizes(bindings)) return false;
  threads_ = 0;
  bindings_ = bindings;
  memory_.constants = nullptr;
  const Geometry geometry{program_, bindings_, layouts_, threads};
  check_sizes(geometry);
  bind_layouts();
  bind_addresses();
  constants_.fill(bindings_, bytes_);
  for (std::size_t s = 0; s < launchers_.size(); ++s) {
    step_scratch_[s] = launchers_[s]->bind(geometry);
    scratch_bytes_ = std::max(scratch_bytes_, step_scratch_[s]);
    if (band_launchers_[s])
      scratch_bytes_ = std::max(scratch_bytes_, band_launchers_[s]->bind(geometry));
    if (const auto bytes = launchers_[s]->output_bytes()) {
      bytes_[program_.arrays[program_.steps[s].works[0].outputs[0]].buffer] = *bytes;
    }
  }
  if (arena_.fit(bytes_)) detach();
  if (scratch_layout_ && scratch_layout_->fit(step_scratch_)) {
    scratch_bytes_ = scratch_layout_->bytes();
    detach();
  }
  threads_ = threads;
  return true;
}

void Execution::bind_layouts() {
  for (ArrayId a = 0; a < layouts_.size(); ++a) {
    const Array& array = program_.arrays[a];
    const dsl::Node& node = program_.node(array.node);
    if (!array.parent) {
      const Layout sizes = sizes_layout(program_.shape(array.node), bindings_);
      layouts_[a] = sizes.dense(program_.buffer_of(a).order);
      bytes_[array.buffer] = array_bytes(node.type, sizes.extents());
    } else if (const auto layout =
                   view_layout(program_.plan, node, layouts_[*array.parent], bindings_)) {
      layouts_[a] = *layout;
    } else {
      throw Error("reshape: with " + bindings_.text() + ", the planned strides do not hold");
    }
  }
}

void Execution::bind_addresses() {
  auto address = addresses_.begin();
  for (const Step& step : program_.steps) {
    for (const Work& work : step.works) {
      for (std::size_t k = 0; k < work.operand_count(); ++k) {
        const ArrayId array = work.operand(k);
        *address++ = {program_.owner(program_.arrays[array].buffer),
                      layouts_[array].offset * size_of(program_.node_of(array).type)};
      }
    }
  }
}

bool Execution::attach(const Memory& memory) {
  if (memory == memory_) return false;
  const bool moved = memory.arena != memory_.arena || memory.scratch != memory_.scratch;
  if (moved) frozen_done_ = false;
  memory_ = memory;
  for (BufferId b = 0; b < bases_.size(); ++b) {
    if (program_.buffers[b].place == Place::constant)
      bases_[b] = memory.constants + constants_.offset(b);
    if (moved && program_.buffers[b].place == Place::arena)
      bases_[b] = memory.arena + arena_.offset(b);
  }
  return moved;
}

void Execution::run_step(std::size_t step) {
  if (is_watched()) {
    run_watched(step);
  } else {
    launch(*launchers_[step], step);
  }
}

void Execution::launch(const Launcher& launcher, std::size_t first_step, std::size_t steps) {
  const std::size_t first = first_address_[first_step];
  for (std::size_t k = first; k < first_address_[first_step + steps]; ++k)
    operands_[k - first] = bases_[addresses_[k].owner] + addresses_[k].offset;
  const Index scratch_bytes = scratch_layout_ ? step_scratch_[first_step] : scratch_bytes_;
  launcher.run({operands_.data()}, {threads_, scratch_for(first_step), scratch_bytes});
}

void Execution::run_frozen() {
  for (std::size_t s = 0; !frozen_done_ && s < frozen_steps_; ++s) run_step(s);
  frozen_done_ = true;
}

void Execution::run() {
  run_frozen();
  for (std::size_t s = frozen_steps_; s < launchers_.size();) {
    if (band_launchers_[s] && band_launchers_[s]->applies()) {
      launch(*band_launchers_[s], s, program_.steps[s].banded);
      s += program_.steps[s].banded;
    } else {
      run_step(s++);
    }
  }
}

void Execution::shrink() {
  arena_.shrink();
  if (scratch_layout_) scratch_layout_->shrink();
  for (const LauncherPointer& launcher : launchers_) launcher->shrink();
  scratch_bytes_ = 0;
  threads_ = 0;
  detach();
}

}  // namespace etch::detail
