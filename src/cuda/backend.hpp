#pragma once

#include <deque>
#include <etch/kernels/cuda/communicator.hpp>

#include "../run/launcher.hpp"
#include "device.hpp"

namespace etch::detail::cuda {

/// Bytes that a launcher computes for a call's sizes, and that its kernel reads on the device.
class Table {
 public:
  void set(std::vector<std::byte> bytes) {
    bytes_ = std::move(bytes);
    is_there_ = false;
  }
  [[nodiscard]] const std::byte* on_device() const { return memory_.data(); }

  /// Says whether it has moved.
  bool upload(const Queue& queue);

 private:
  std::vector<std::byte> bytes_;
  DeviceMemory memory_;
  bool is_there_ = false;
};

/// Makes launchers that work on whichever stream its context names when they run, and keeps the
/// memory that they need from call to call.
class DeviceBackend final : public Backend {
 public:
  const Queue& queue;
  mutable Context context;  // it takes the libraries' handles when a launcher first needs them
  /// Set while exchanges are to stay on the device.
  Communicator* link = nullptr;

  DeviceBackend(const Queue& own_queue, bool tf32);

  /// The one that a device launcher is made for.
  static const DeviceBackend& of(const Program& program) {
    return static_cast<const DeviceBackend&>(program.backend);
  }

  /// For a launcher that is being made: counters that start at 0, by the number of the first.
  [[nodiscard]] Index take_counters(Index count) const {
    return std::exchange(counter_count_, counter_count_ + count);
  }
  [[nodiscard]] unsigned* counters(Index first) const {
    return reinterpret_cast<unsigned*>(counters_.data()) + first;
  }
  [[nodiscard]] Table& take_table() const { return tables_.emplace_back(); }

  /// Puts the counters and the tables on the device, and says whether any has moved.
  bool ready_memory();

  [[nodiscard]] const Kernel* find(dsl::Opcode op, DType type) const override;
  [[nodiscard]] LauncherPointer loop_launcher(const Program& program,
                                              const Step& step) const override;
  [[nodiscard]] LauncherPointer band_launcher(const Program& /*program*/,
                                              std::span<const Step> /*steps*/) const override {
    return nullptr;
  }
  void copy(std::byte* to, const std::byte* from, Index bytes) const override;
  void wait() const override;
  void read(std::byte* to, const std::byte* from, Index bytes) const override;

 private:
  mutable Index counter_count_ = 0;
  DeviceMemory counters_;
  mutable std::deque<Table> tables_;
};

}  // namespace etch::detail::cuda
