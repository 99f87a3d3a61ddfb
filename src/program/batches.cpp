// A small loop takes less time than its launch. So those of one function, such as the updates of a
// model's biases, wait for each other until a step needs one of them, and then share a launch.
#include <algorithm>
#include <etch/kernels/loop_shape.hpp>
#include <map>

#include "program.hpp"

namespace etch::detail {
namespace {

/// Whether the step is a small loop over dense arrays and scalars, whose kernel takes batches.
bool may_join_batch(const Program& program, const Step& step) {
  const Work& work = step.works[0];
  if (step.works.size() > 1 || !step.is_loops() || step.frozen || work.reduced_axes != 0)
    return false;
  const DType type = program.node_of(work.outputs[0]).type;
  if (!work.function && (is_quantized(type) || program.node_of(work.inputs[0]).type != type))
    return false;
  const auto kernels = program.plan.section(dsl::Section::kernels);
  if (step.fused_kernel && kernels[2 * static_cast<std::size_t>(*step.fused_kernel) + 1] == 0)
    return false;
  const dsl::Shape space = program.plan.shape(work.space);
  const dsl::Dim count = space.count(0, space.rank);
  if (!count.is_static() || count.offset > max_batched_elements) return false;
  for (std::size_t k = 0; k < work.operand_count(); ++k) {
    if (program.buffer_of(work.operand(k)).narrowed) return false;
    if (!program.is_uniform(work, k) && !program.in_space(work, k).is_dense(row_major))
      return false;
  }
  return true;
}

class Batcher {
 public:
  explicit Batcher(Program& program) : program_(program), waits_in_(program.steps.size()) {}

  std::vector<Step> run() {
    for (std::size_t s = 0; s < program_.steps.size(); ++s) {
      Step& step = program_.steps[s];
      for (const std::size_t earlier : step.after) {
        if (const auto key = waits_in_[earlier]) launch(*key);
      }
      if (!may_join_batch(program_, step)) {
        ordered_.push_back(std::move(step));
        continue;
      }
      const Work& work = step.works[0];
      const Key key{work.function, program_.node_of(work.outputs[0]).type};
      waits_in_[s] = key;
      waiting_[key].push_back(s);
      if (std::ssize(waiting_[key]) == batch_capacity(static_cast<int>(work.operand_count())))
        launch(key);
    }
    while (!waiting_.empty()) launch(waiting_.begin()->first);
    return std::move(ordered_);
  }

 private:
  /// A function; or for a copy, which has none, its element type.
  using Key = std::pair<std::optional<Index>, DType>;

  void launch(Key key) {
    const std::vector<std::size_t> members = std::move(waiting_.extract(key).mapped());
    Step batch{{}, false, program_.steps[members[0]].fused_kernel};
    for (const std::size_t member : members) {
      batch.works.push_back(std::move(program_.steps[member].works[0]));
      waits_in_[member].reset();
    }
    batch.is_batch = members.size() > 1;
    ordered_.push_back(std::move(batch));
  }

  Program& program_;
  std::vector<std::optional<Key>> waits_in_;  // for each step
  std::map<Key, std::vector<std::size_t>> waiting_;
  std::vector<Step> ordered_;
};

}  // namespace

void form_batches(Program& program) {
  program.steps = Batcher(program).run();
  find_dependencies(program);
}

}  // namespace etch::detail
