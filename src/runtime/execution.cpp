#include "execution.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "../counting.hpp"
#include "../sizes.hpp"
#include "marks.hpp"

namespace etch::detail {
namespace {

using Place = Buffer::Place;

/// Writes element `i` of an array from the way that a graph holds constants.
void store_constant(std::byte* array, std::size_t i, DType type, Index bits) {
  with_type(type, [&]<class T>(T) {
    const T value =
        is_floating(type) ? static_cast<T>(std::bit_cast<double>(bits)) : static_cast<T>(bits);
    std::memcpy(array + i * sizeof(T), &value, sizeof(T));
  });
}

/// Throws unless a stripe of `part`'s size lies within `whole`.
void check_stripe(const Geometry& geometry, const dsl::Node& node, const View& whole,
                  const View& part) {
  const dsl::Stripe stripe = dsl::read_stripe(geometry.program.plan.words, node.attribute);
  const Index count = part.sizes[stripe.axis];
  const Index first = geometry.bindings(stripe.start);
  const auto holds = [&](Index cell) { return cell >= 0 && cell < whole.sizes[stripe.axis]; };
  if (count != 0 && !(holds(first) && holds(first + (count - 1) * stripe.step))) {
    throw_too_short("slice", geometry.bindings);
  }
}

/// Static shapes were checked by the compiler. This checks what depends on the call.
void check_sizes(const Geometry& geometry) {
  const Program& program = geometry.program;
  for (dsl::NodeId id = 1; id < program.plan.node_count(); ++id) {
    const dsl::Node& node = program.node(id);
    const View sizes = geometry.sizes(id);
    Index count = 1;
    for (const Index size : sizes.extents()) {
      if (size < 0) throw_too_short(dsl::rules[node.op].name, geometry.bindings);
      count = checked_product(count, size);
    }
    if (node.op == dsl::opcode<dsl::Slice>) {
      check_stripe(geometry, node, geometry.sizes(node.operands[0]), sizes);
    } else if (node.op == dsl::opcode<dsl::Pad>) {
      check_stripe(geometry, node, sizes, geometry.sizes(node.operands[0]));
    }
  }
  for (const Index shape : program.plan.section(dsl::Section::nonempty)) {
    if (geometry.bindings(program.plan.shape(shape).dims[0]) > 0) continue;
    throw Error("amax, amin, argmax or adaptive pool: with " + geometry.bindings.text() +
                ", the axis has no elements");
  }
}

}  // namespace

Execution::Execution(const CompiledPlan& plan, const Backend& backend)
    : backend_(backend),
      program_(plan.plan, backend.target()),
      arena_(program_),
      bindings_(plan.plan),
      views_(program_.arrays.size()),
      bytes_(program_.buffers.size()),
      bases_(program_.buffers.size()) {
  for (const Step& step : program_.steps) {
    launchers_.push_back(backend.launcher(program_, step, plan.kernels));
    if (!launchers_.back()) {
      throw Error(std::string(dsl::rules[program_.node(step.work.node).op].name) +
                  ": the executor has no kernel for this primitive");
    }
    if (step.frozen) ++frozen_steps_;
    chains_.push_back(step.chain == 1 || is_watched()
                          ? nullptr
                          : backend.chain_launcher(program_, {&step, step.chain}, plan.kernels));
    operands_.reserve(step.work.inputs.size() + step.work.outputs.size() +
                      step.chain * max_operands);
  }
}

bool Execution::bind(const Bindings& bindings, int threads) {
  if (threads == threads_ && bindings_.same_sizes(bindings)) return false;
  threads_ = 0;
  bindings_ = bindings;
  memory_.constants = nullptr;
  const Geometry geometry{program_, bindings_, views_, threads};
  check_sizes(geometry);
  bind_views();
  bind_constants();
  for (std::size_t s = 0; s < launchers_.size(); ++s) {
    scratch_bytes_ = std::max(scratch_bytes_, launchers_[s]->bind(geometry));
    if (chains_[s]) scratch_bytes_ = std::max(scratch_bytes_, chains_[s]->bind(geometry));
    if (const auto bytes = launchers_[s]->output_bytes()) {
      bytes_[program_.arrays[program_.steps[s].work.outputs[0]].buffer] = *bytes;
    }
  }
  if (arena_.fit(bytes_)) detach();
  threads_ = threads;
  return true;
}

void Execution::bind_views() {
  for (ArrayId a = 0; a < views_.size(); ++a) {
    const Array& array = program_.arrays[a];
    const dsl::Node& node = program_.node(array.node);
    if (!array.parent) {
      const View sizes = sizes_view(program_.shape(array.node), bindings_);
      views_[a] = dense_view(sizes, program_.buffer_of(a).order);
      bytes_[array.buffer] = sizes.count() * size_of(node.type);
    } else if (const auto view =
                   apply_view(program_.plan, node, views_[*array.parent], bindings_)) {
      views_[a] = *view;
    } else {
      throw Error("reshape: with " + bindings_.text() + ", the planned strides do not hold");
    }
  }
}

/// On a device each begins where a library could have allocated it.
std::size_t Execution::constant_cells(BufferId buffer) const {
  if (program_.buffers[buffer].place != Place::constant) return 0;
  const Index multiple = program_.target == Target::device ? 256 : sizeof(Number);
  return static_cast<std::size_t>(round_up(bytes_[buffer], multiple)) / sizeof(Number);
}

void Execution::bind_constants() {
  std::size_t total = 1;
  for (BufferId b = 0; b < bytes_.size(); ++b) total += constant_cells(b);
  constants_.resize(total);
  flags_.clear();

  Number* next = constants_.data();
  for (BufferId b = 0; b < bytes_.size(); next += constant_cells(b++)) {
    if (program_.buffers[b].place != Place::constant) continue;
    const dsl::Node& node = program_.node(program_.buffers[b].node);
    auto* array = reinterpret_cast<std::byte*>(next);
    if (node.op == dsl::opcode<dsl::Literal>) {
      const auto elements = program_.plan.list(node.attribute);
      for (std::size_t i = 0; i < elements.size(); ++i)
        store_constant(array, i, node.type, elements[i]);
    } else if (node.op == dsl::opcode<dsl::Iota>) {
      count_up(node.type, array, bytes_[b] / size_of(node.type));
    } else if (node.op == dsl::opcode<dsl::Unreached>) {
      flags_.push_back({program_.plan.list(node.attribute), reinterpret_cast<bool*>(array)});
      std::fill_n(flags_.back().hold, bytes_[b], false);
    } else if (node.op == dsl::opcode<dsl::ElementCount>) {
      const Index count = sizes_view(program_.plan.shape(node.attribute), bindings_).count();
      store_constant(array, 0, node.type,
                     dsl::constant_bits(node.type, static_cast<double>(count)));
    } else {
      store_constant(array, 0, node.type, node.attribute);
    }
  }
}

bool Execution::read_marks(Handle* const* inputs) {
  bool changed = false;
  for (const Flags& flags : flags_) {
    for (std::size_t k = 0; k < flags.marks.size(); ++k) {
      const bool holds = mark_holds(program_.plan, flags.marks[k], inputs);
      changed = std::exchange(flags.hold[k], holds) != holds || changed;
    }
  }
  return changed;
}

bool Execution::attach(const Memory& memory) {
  if (memory == memory_) return false;
  const bool moved = memory.arena != memory_.arena || memory.scratch != memory_.scratch;
  if (moved) frozen_done_ = false;
  memory_ = memory;
  std::byte* constant = memory.constants;
  for (BufferId b = 0; b < bases_.size(); constant += constant_cells(b++) * sizeof(Number)) {
    if (program_.buffers[b].place == Place::constant) bases_[b] = constant;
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
  operands_.clear();
  const auto add = [&](ArrayId array) {
    operands_.push_back(base_of(program_.arrays[array].buffer) +
                        views_[array].offset * size_of(program_.node_of(array).type));
  };
  for (const Step& step : std::span(program_.steps).subspan(first_step, steps)) {
    step.for_each_work([&](const Work& work) {
      std::ranges::for_each(work.inputs, add);
      std::ranges::for_each(work.outputs, add);
    });
  }
  launcher.run({operands_.data()}, {threads_, memory_.scratch});
}

void Execution::run_frozen() {
  for (std::size_t s = 0; !frozen_done_ && s < frozen_steps_; ++s) run_step(s);
  frozen_done_ = true;
}

void Execution::run() {
  run_frozen();
  for (std::size_t s = frozen_steps_; s < launchers_.size();) {
    if (chains_[s] && chains_[s]->applies()) {
      launch(*chains_[s], s, program_.steps[s].chain);
      s += program_.steps[s].chain;
    } else {
      run_step(s++);
    }
  }
}

void Execution::shrink() {
  arena_.shrink();
  scratch_bytes_ = 0;
  threads_ = 0;
  detach();
}

}  // namespace etch::detail
