// A list scheduler. Steps run in the order of the nodes, except that one which frees as much memory
// as it takes runs as soon as it can. So a weight's gradient follows its layer's backward step.
//
// A step that overwrites an argument waits for all that read the old value, and for every check.
// Where that cannot be, it writes to the arena, and a copy follows.
#include <algorithm>
#include <set>

#include "program.hpp"

namespace etch::detail {
namespace {

using Place = Buffer::Place;

bool is_check(const Step& step) { return step.works[0].contract.may_fail; }

class Scheduler {
 public:
  explicit Scheduler(Program& program)
      : program_(program), typical_(Bindings::typical(program.plan)) {
    for (std::size_t s = 0, count = program.steps.size(); s < count; ++s) enter(s);
    for (std::size_t s = 0, count = program.steps.size(); s < count; ++s) {
      for (const ArrayId output : overwrites(s)) {
        const BufferId old = program.buffer_of(output).slot;
        if (!can_overwrite(program, program.steps[s], output, old)) divert(output);
      }
    }
  }

  std::vector<Step> run() {
    std::vector<Step> ordered;
    while (!ready_.empty()) {
      const std::size_t step = choose();
      finish(step);
      ordered.push_back(program_.steps[step]);
    }
    return ordered;
  }

 private:
  struct Links {
    std::vector<BufferId> reads;
    std::vector<ArrayId> writes;
    int waiting = 0;
  };
  struct Use {
    std::set<std::size_t> readers;  // that have yet to run
    bool written = false;
    double bytes = 0;
  };

  [[nodiscard]] bool is_check(std::size_t step) const {
    return detail::is_check(program_.steps[step]);
  }

  [[nodiscard]] bool is_exchange(std::size_t step) const {
    return is_check(step) &&
           dsl::rules[program_.node(program_.steps[step].works[0].node).op].collective;
  }

  void enter(std::size_t step) {
    for (BufferId b = uses_.size(); b < program_.buffers.size(); ++b) {
      const Buffer& buffer = program_.buffers[b];
      double bytes = size_of(program_.node(buffer.node).type);
      const Layout sizes = sizes_layout(program_.shape(buffer.node), typical_);
      for (const Index size : sizes.extents())
        bytes *= static_cast<double>(std::max<Index>(size, 1));
      uses_.push_back({{}, buffer.place == Place::input || buffer.place == Place::constant, bytes});
    }
    Links links{program_.prerequisites(program_.steps[step]), {}};
    for (const Work& work : program_.steps[step].works)
      links.writes.insert(links.writes.end(), work.outputs.begin(), work.outputs.end());
    for (const BufferId buffer : links.reads) {
      uses_[buffer].readers.insert(step);
      if (!uses_[buffer].written) ++links.waiting;
    }
    if (links.waiting == 0) ready_.insert(step);
    if (is_check(step)) ++checks_left_;
    if (is_exchange(step)) ++exchanges_left_;
    links_.push_back(std::move(links));
  }

  /// A step's outputs that go into an argument's own memory while the steps run.
  [[nodiscard]] std::vector<ArrayId> overwrites(std::size_t step) const {
    std::vector<ArrayId> outputs;
    for (const ArrayId output : links_[step].writes) {
      const Buffer& buffer = program_.buffer_of(output);
      if (buffer.place == Place::update && !is_set_last(buffer.slot)) outputs.push_back(output);
    }
    return outputs;
  }

  [[nodiscard]] bool is_set_last(std::size_t slot) const {
    return program_.backend.traits.assigns_scalars_last &&
           program_.node(program_.buffers[slot].node).shape == dsl::empty_list;
  }

  [[nodiscard]] bool must_wait(std::size_t step, ArrayId output) const {
    const auto& readers = uses_[program_.buffer_of(output).slot].readers;
    return checks_left_ > 0 || readers.size() > readers.count(step);
  }

  [[nodiscard]] bool is_blocked(std::size_t step) const {
    // An exchange is where the other processes hear that an index was out of range.
    if (is_exchange(step) && checks_left_ > exchanges_left_) return true;
    return std::ranges::any_of(overwrites(step), [&](ArrayId out) { return must_wait(step, out); });
  }

  void divert(ArrayId output) {
    Buffer& buffer = program_.buffer_of(output);
    const Buffer target{.place = Place::update, .slot = buffer.slot, .order = buffer.order};
    buffer.place = Place::arena;
    program_.steps.push_back(program_.copy_step(output, target));
    enter(program_.steps.size() - 1);
  }

  /// The bytes that a step frees, less those it takes. Readers share the credit for a buffer.
  [[nodiscard]] double gain(std::size_t step) const {
    constexpr double negligible = 1024;
    double gain = 0;
    for (const BufferId buffer : links_[step].reads) {
      if (program_.buffers[buffer].place != Place::arena) continue;
      gain += uses_[buffer].bytes / static_cast<double>(uses_[buffer].readers.size());
    }
    for (const ArrayId output : links_[step].writes) {
      const Use& use = uses_[program_.arrays[output].buffer];
      const bool stays = program_.buffer_of(output).place == Place::arena && !use.readers.empty();
      if (stays && use.bytes > negligible) gain -= use.bytes;
    }
    return gain;
  }

  std::size_t choose() {
    std::optional<std::size_t> best;
    double best_gain = 0;
    for (const std::size_t step : ready_) {
      if (program_.steps[step].frozen) return step;
      if (is_blocked(step)) continue;
      const double own = std::max(gain(step), -1.0);
      if (best && (own < 0 || own <= best_gain)) continue;
      best = step;
      best_gain = own;
    }
    if (best) return *best;
    // Each ready step waits for a reader or a check that cannot run before one of them has.
    const std::size_t step =
        *std::ranges::find_if(ready_, [this](std::size_t s) { return unblocks(s); });
    for (const ArrayId output : overwrites(step)) {
      if (must_wait(step, output)) divert(output);
    }
    return step;
  }

  /// Whether another step waits for this one: for its output, its check, or its read of an
  /// argument.
  [[nodiscard]] bool unblocks(std::size_t step) const {
    const auto is_wanted = [&](ArrayId output) {
      return !uses_[program_.arrays[output].buffer].readers.empty();
    };
    const auto is_assigned = [&](BufferId buffer) {
      return buffer < program_.input_count() && program_.plan.assigns(static_cast<int>(buffer));
    };
    return is_check(step) || std::ranges::any_of(links_[step].writes, is_wanted) ||
           std::ranges::any_of(links_[step].reads, is_assigned);
  }

  void finish(std::size_t step) {
    ready_.erase(step);
    if (is_check(step)) --checks_left_;
    if (is_exchange(step)) --exchanges_left_;
    for (const BufferId buffer : links_[step].reads) uses_[buffer].readers.erase(step);
    for (const ArrayId output : links_[step].writes) {
      Use& use = uses_[program_.arrays[output].buffer];
      use.written = true;
      for (const std::size_t reader : use.readers) {
        if (--links_[reader].waiting == 0) ready_.insert(reader);
      }
    }
  }

  Program& program_;
  Bindings typical_;
  std::vector<Links> links_;
  std::vector<Use> uses_;
  std::set<std::size_t> ready_;
  int checks_left_ = 0;
  int exchanges_left_ = 0;  // among those
};

}  // namespace

void schedule(Program& program) {
  program.steps = Scheduler(program).run();
  find_dependencies(program);
}

void find_dependencies(Program& program) {
  std::vector<std::optional<std::size_t>> writers(program.buffers.size());
  std::vector<std::vector<std::size_t>> readers(program.input_count());
  std::vector<std::size_t> checks;
  for (std::size_t s = 0; s < program.steps.size(); ++s) {
    Step& step = program.steps[s];
    std::set<std::size_t> after;
    for (const BufferId buffer : program.prerequisites(step)) {
      if (const auto writer = writers[buffer]) after.insert(*writer);
      if (buffer < readers.size()) readers[buffer].push_back(s);
    }
    for (const Work& work : step.works) {
      for (const ArrayId output : work.outputs) {
        writers[program.arrays[output].buffer] = s;
        const Buffer& buffer = program.buffer_of(output);
        if (buffer.place != Place::update) continue;
        after.insert(readers[buffer.slot].begin(), readers[buffer.slot].end());
        after.insert(checks.begin(), checks.end());
      }
    }
    if (is_check(step)) checks.push_back(s);
    after.erase(s);
    step.after.assign(after.begin(), after.end());
    step.depth = 0;
    for (const std::size_t earlier : after)
      step.depth = std::max(step.depth, program.steps[earlier].depth + 1);
  }
}

}  // namespace etch::detail
