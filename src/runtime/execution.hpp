// A program at particular sizes: its views, launchers, constants and arena.
#pragma once

#include <etch/detail/runner.hpp>
#include <etch/kernels/host/isa.hpp>

#include "arena.hpp"
#include "block.hpp"
#include "launcher.hpp"

namespace etch::detail {

/// What the environment asks to see, when an execution is made.
struct Watch {
  bool trace;
  bool finite;

  static Watch from_environment();
};

class Execution {
 public:
  explicit Execution(const CompiledPlan& plan);

  [[nodiscard]] const Program& program() const { return program_; }

  /// Whether a step may throw after others have written their outputs.
  [[nodiscard]] bool may_stop_midway() const { return watch_.finite; }

  /// Takes a call's sizes, and throws if they do not suit some op.
  void bind(const Bindings& bindings, int threads);

  [[nodiscard]] Index bytes(BufferId buffer) const { return bytes_[buffer]; }

  /// Makes `memory` large enough for the arena and the scratch, and points the buffers into it.
  void attach(Block& memory);

  /// Says where an input, an update or a result is.
  void locate(BufferId buffer, std::byte* data) { bases_[buffer] = data; }

  /// Runs the frozen steps, unless their results are still in the arena.
  void run_frozen();
  void run();

  /// Lets the next call lay the arena out for its own sizes alone.
  void shrink();

  [[nodiscard]] Plan describe() const;

 private:
  struct Oddities {
    bool nan = false;
    bool infinity = false;
  };

  [[nodiscard]] Geometry geometry() const { return {program_, bindings_, views_, threads_}; }
  [[nodiscard]] std::byte* base_of(BufferId buffer) const {
    return bases_[program_.buffers[buffer].shares.value_or(buffer)];
  }

  void bind_views();
  void bind_constants();
  void run_step(std::size_t step);
  void launch(std::size_t step);
  void run_watched(std::size_t step);
  [[nodiscard]] Oddities scan(const std::vector<ArrayId>& arrays) const;

  Program program_;
  std::vector<std::unique_ptr<Launcher>> launchers_;
  ArenaLayout arena_;
  Bindings bindings_;
  int threads_ = 0;  // 0 while nothing is bound
  host::Isa isa_ = host::Isa::baseline;
  std::vector<View> views_;
  std::vector<Index> bytes_;
  std::vector<std::byte*> bases_;
  std::vector<Number> constants_;
  Index scratch_bytes_ = 0;
  std::byte* memory_ = nullptr;
  std::size_t frozen_steps_ = 0;
  bool frozen_done_ = false;
  Watch watch_ = Watch::from_environment();
};

}  // namespace etch::detail
