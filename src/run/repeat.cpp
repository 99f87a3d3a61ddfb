// The body reads and writes each step's rows where they lie. A carry is read where the step before
// left it: in a stack, or in one of two spare buffers that take turns.
#include "repeat.hpp"

#include <algorithm>
#include <deque>

#include "execution.hpp"

namespace etch::detail {
namespace {

dsl::RepeatHeader header_of(const Program& program, const dsl::Node& node) {
  return dsl::Repeat::header(program.plan.words, program.plan.parameters<dsl::Repeat>(node));
}

CompiledPlan body_of(const Program& program, const dsl::Node& node) {
  return {{program.plan.words, static_cast<int>(header_of(program, node).body_end)},
          program.compiled};
}

Contract contract(const Program& program, const dsl::Node& node) {
  const Program body(body_of(program, node), program.backend, true);
  return {.may_fail = std::ranges::any_of(
              body.steps, [](const Step& step) { return step.works[0].contract.may_fail; })};
}

/// Takes all the rows through the steps, or some of those that are independent.
class Pass {
 public:
  Pass(const Program& program, const dsl::Node& node)
      : header_(header_of(program, node)),
        feeds_(program.plan.list(node.attribute).subspan(dsl::Repeat::header_words)),
        captures_(static_cast<std::size_t>(header_.captures)),
        body_(body_of(program, node), program.backend, true),
        results_(body_.program().plan.section(dsl::Section::results).size()) {
    const std::vector<Buffer>& buffers = body_.program().buffers;
    for (BufferId b = 0; b < buffers.size(); ++b) {
      if (buffers[b].place == Buffer::Place::result) results_[buffers[b].slot].buffer = b;
    }
  }

  [[nodiscard]] Execution& body() { return body_; }

  /// What a step reads.
  [[nodiscard]] Index input_bytes() const {
    Index bytes = 0;
    for (BufferId b = 0; b < body_.program().input_count(); ++b) bytes += body_.bytes(b);
    return bytes;
  }

  /// Gives the bytes of its scratch: the spare buffers, the body's arena, and the body's scratch.
  Index bind(const Bindings& sizes, int threads) {
    body_.bind(sizes, threads);
    spare_bytes_ = 0;
    for (Result& result : std::span(results_).subspan(static_cast<std::size_t>(header_.stacks))) {
      result.spare_offset = spare_bytes_;
      spare_bytes_ +=
          round_up(body_.bytes(result.buffer), body_.program().backend.traits.alignment);
    }
    return 2 * spare_bytes_ + body_.arena_bytes() + body_.scratch_bytes();
  }

  /// `whole` is bound to all the rows, of which there are `rows`, and this to those from
  /// `first_row`.
  void run(Operands operands, std::byte* scratch, Index steps, const Execution& whole,
           Index first_row, Index rows) {
    const auto own_part = [&](std::size_t operand, BufferId buffer, Index step = 0) {
      const Index bytes = whole.bytes(buffer);
      return operands.data[operand] + step * bytes +
             (bytes == body_.bytes(buffer) ? 0 : bytes / rows * first_row);
    };
    const std::size_t inputs = body_.program().input_count();
    const std::size_t first_sequence = captures_ + feeds_.size();
    std::byte* const arena = scratch + 2 * spare_bytes_;
    body_.detach();  // other kernels have used the scratch, and the captures are new
    body_.attach({arena, arena + body_.arena_bytes()});
    for (std::size_t i = 0; i < first_sequence; ++i) body_.locate(i, own_part(i, i));
    for (Index count = 0; count < steps; ++count) {
      const Index step = header_.reversed ? steps - 1 - count : count;
      for (std::size_t i = first_sequence; i < inputs; ++i) body_.locate(i, own_part(i, i, step));
      for (std::size_t r = 0; r < results_.size(); ++r) {
        const Result& result = results_[r];
        body_.locate(result.buffer, std::cmp_less(r, header_.stacks)
                                        ? own_part(inputs + feeds_.size() + r, result.buffer, step)
                                        : scratch + count % 2 * spare_bytes_ + result.spare_offset);
      }
      body_.run();
      for (std::size_t c = 0; c < feeds_.size(); ++c) {
        const BufferId feed = results_[static_cast<std::size_t>(feeds_[c])].buffer;
        body_.locate(captures_ + c, body_.locations()[feed]);
      }
    }
    for (std::size_t c = 0; c < feeds_.size(); ++c) {
      const BufferId carry = captures_ + c;
      body_.program().backend.copy(own_part(inputs + c, carry), body_.locations()[carry],
                                   body_.bytes(carry));
    }
  }

 private:
  struct Result {
    BufferId buffer = 0;
    Index spare_offset = 0;
  };

  dsl::RepeatHeader header_;
  std::span<const Index> feeds_;
  std::size_t captures_;
  Execution body_;
  std::vector<Result> results_;
  Index spare_bytes_ = 0;
};

class RepeatLauncher final : public Launcher {
 public:
  RepeatLauncher(const Program& program, const dsl::Node& node)
      : program_(program), node_(node), whole_(program, node), sizes_(program.plan) {
    if (program.backend.traits.runs_on_threads && !whole_.body().is_watched())
      rows_name_ = find_independent_rows(whole_.body().program());
  }

  Index bind(const Geometry& geometry) override {
    steps_ = geometry.bindings(header_of(program_, node_).steps);
    const Index bytes = whole_.bind(geometry.bindings, geometry.threads);
    rows_ = rows_name_ ? geometry.bindings.size_of(*rows_name_) : 0;
    const int threads =
        host::threads_for_elements(geometry.threads, steps_ * whole_.input_bytes() / 4);
    part_count_ = std::min<Index>(rows_, threads);
    if (!rows_name_ || part_count_ < 2) return bytes;
    while (std::ssize(parts_) < part_count_) parts_.emplace_back(program_, node_);
    sizes_ = geometry.bindings;
    part_bytes_ = 0;
    for (Index k = 0; k < part_count_; ++k) {
      sizes_.resize(*rows_name_, first_row(k + 1) - first_row(k));
      part_bytes_ = std::max(part_bytes_,
                             round_up(part(k).bind(sizes_, 1), program_.backend.traits.alignment));
    }
    return std::max(bytes, part_count_ * part_bytes_);
  }

  void shrink() override {
    whole_.body().shrink();
    for (Pass& each : parts_) each.body().shrink();
  }

  [[nodiscard]] std::vector<std::string> inner_kernels() const override {
    return whole_.body().describe().kernels;
  }

  [[nodiscard]] double multiply_adds() const override {
    return static_cast<double>(steps_) * whole_.body().multiply_adds();
  }

  void run(Operands operands, const Workspace& workspace) const override {
    if (part_count_ < 2)
      return whole_.run(operands, workspace.scratch, steps_, whole_.body(), 0, 1);
    host::parallel_for(workspace.threads, part_count_, [&](Index begin, Index end, int) {
      for (Index k = begin; k < end; ++k)
        part(k).run(operands, workspace.scratch + k * part_bytes_, steps_, whole_.body(),
                    first_row(k), rows_);
    });
  }

 private:
  [[nodiscard]] Index first_row(Index k) const { return rows_ * k / part_count_; }
  [[nodiscard]] Pass& part(Index k) const { return parts_[static_cast<std::size_t>(k)]; }

  const Program& program_;
  const dsl::Node& node_;
  // A pass holds the addresses of the step that is running.
  mutable Pass whole_;
  mutable std::deque<Pass> parts_;
  std::optional<dsl::NameId> rows_name_;
  Bindings sizes_;  // of a part
  Index steps_ = 0;
  Index rows_ = 0;
  Index part_count_ = 0;
  Index part_bytes_ = 0;
};

LauncherPointer launcher(const Program& program, const Step& step) {
  return std::make_unique<RepeatLauncher>(program, program.node(step.works[0].node));
}

constexpr Kernel entries[] = {{opcode<dsl::Repeat>, AllTypes::has, contract, launcher}};

}  // namespace

std::span<const Kernel> repeats() { return entries; }

}  // namespace etch::detail
