// A program at particular sizes: its layouts, launchers, constants and arena.
#pragma once

#include <etch/detail/plan/runner.hpp>

#include "../program/arena.hpp"
#include "arguments.hpp"
#include "constants.hpp"
#include "launcher.hpp"

namespace etch::detail {

/// What the environment asks to see, when an execution is made.
struct Watch {
  bool trace;
  bool rehearsal;  // see `host::PieceCount`
  bool finite;

  static Watch from_environment();
};

class Execution {
 public:
  /// Where the buffers that are no argument or result lie.
  struct Memory {
    std::byte* arena = nullptr;
    std::byte* scratch = nullptr;
    std::byte* constants = nullptr;

    bool operator==(const Memory&) const = default;
  };

  /// The trace times a loop as a whole, and so leaves its body out.
  Execution(const CompiledPlan& plan, const Backend& backend, bool is_body = false);

  [[nodiscard]] const Program& program() const { return program_; }

  /// Whether a step may throw after others have written their outputs.
  [[nodiscard]] bool may_stop_midway() const { return watch_.finite; }

  [[nodiscard]] bool is_watched() const { return watch_.trace || watch_.finite; }

  /// Takes a call's sizes, and says whether they are new. Throws if they do not suit some op.
  bool bind(const Bindings& bindings, int threads);

  /// After `bind`: puts the arguments' marks among the constants, and says whether any changed.
  bool read_marks(Handle* const* inputs) { return constants_.read_marks(inputs); }

  [[nodiscard]] Index bytes(BufferId buffer) const { return bytes_[buffer]; }

  [[nodiscard]] Index arena_bytes() const { return arena_.bytes(); }
  [[nodiscard]] Index scratch_bytes() const { return scratch_bytes_; }
  [[nodiscard]] bool owns_arena(BufferId buffer) const { return arena_.has(buffer); }

  /// The elements of the constant buffers, on the host.
  std::span<std::byte> constants() { return constants_.block(); }

  /// Points the buffers into this memory, and says whether those of the arena moved.
  bool attach(const Memory& memory);

  /// Forgets what the arena holds.
  void detach() { memory_ = {}; }

  /// Says where an input, an update or a result is.
  void locate(BufferId buffer, std::byte* data) { bases_[buffer] = data; }
  [[nodiscard]] const std::vector<std::byte*>& locations() const { return bases_; }

  /// Runs the frozen steps, unless their results are still in the arena.
  void run_frozen();
  void run();

  // For a back end that orders the steps itself, after `run_frozen`.
  [[nodiscard]] std::size_t frozen_steps() const { return frozen_steps_; }
  void run_step(std::size_t step);
  [[nodiscard]] Range memory_of(BufferId buffer) const { return {base_of(buffer), bytes_[buffer]}; }
  [[nodiscard]] Range scratch_of(std::size_t step) const {
    return {scratch_for(step), step_scratch_[step]};
  }

  /// Lets the next call lay the arena out for its own sizes alone.
  void shrink();

  [[nodiscard]] Plan describe() const;

  /// Of all its steps, as in `Launcher`.
  [[nodiscard]] double multiply_adds() const;

 private:
  /// Which values that are not finite some arrays hold.
  struct NonFinite {
    bool nan = false;
    bool infinity = false;
  };

  /// Where an operand's first element is.
  struct Address {
    BufferId owner;
    Index offset;  // in bytes
  };

  [[nodiscard]] Geometry geometry() const { return {program_, bindings_, layouts_, threads_}; }
  [[nodiscard]] std::byte* base_of(BufferId buffer) const { return bases_[program_.owner(buffer)]; }

  void bind_layouts();
  void bind_addresses();
  [[nodiscard]] std::byte* scratch_for(std::size_t step) const {
    return memory_.scratch + (scratch_layout_ ? scratch_layout_->offset(step) : 0);
  }
  void launch(const Launcher& launcher, std::size_t first_step, std::size_t steps = 1);
  void run_watched(std::size_t step);
  void run_traced(std::size_t step);
  [[nodiscard]] std::string label_of(std::size_t step) const;
  [[nodiscard]] Index outside_bytes(std::size_t step) const;
  [[nodiscard]] NonFinite scan(const std::vector<ArrayId>& arrays) const;

  Program program_;
  std::vector<LauncherPointer> launchers_;
  std::vector<LauncherPointer> band_launchers_;  // null unless some begin at that step
  ArenaLayout arena_;
  Bindings bindings_;
  int threads_ = 0;  // 0 while nothing is bound
  std::vector<Layout> layouts_;
  std::vector<Index> bytes_;
  std::vector<std::byte*> bases_;
  std::vector<Address> addresses_;          // of all the steps' operands
  std::vector<std::size_t> first_address_;  // of each step, and one for the end
  std::vector<std::byte*> operands_;        // of the step that is running
  Constants constants_;
  std::vector<Index> step_scratch_;
  std::optional<ArenaLayout> scratch_layout_;  // unless all steps take the same scratch
  Index scratch_bytes_ = 0;
  Memory memory_;
  std::size_t frozen_steps_ = 0;
  bool frozen_done_ = false;
  Watch watch_ = Watch::from_environment();
};

}  // namespace etch::detail
