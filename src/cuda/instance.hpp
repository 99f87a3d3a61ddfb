// One call of a plan on a device. Nothing here waits for it, unless the host's memory is assigned.
//
// A graph is replayed only at the addresses that it was recorded with. So weights, and tensors that
// are assigned, stay on the device, while numbers, batches and results pass through slots.
#pragma once

#include "../environment.hpp"
#include "../run/arguments.hpp"
#include "../run/block.hpp"
#include "../run/execution.hpp"
#include "../run/instance.hpp"
#include "backend.hpp"
#include "graphs.hpp"
#include "team.hpp"

namespace etch::detail::cuda {

class DeviceInstance final : public Instance {
 public:
  /// Within a `Scope`.
  DeviceInstance(const CompiledPlan& plan, const Placement& placement, bool repeats);

  void prepare(Handle* const* inputs) override;
  void run(Handle* const* inputs, Handle* const* results) override;
  Plan describe(Handle* const* inputs) override;

 private:
  /// What a slot holds, so that it is not filled again.
  struct Content {
    enum class Kind : std::uint8_t { unknown, zeros, number, storage };
    Kind kind = Kind::unknown;
    std::uint64_t bits = 0;  // of the number, or the storage's stamp
    Index bytes = 0;

    bool operator==(const Content&) const = default;
  };

  struct Input {
    DeviceMemory slot;
    Content content;
    const std::byte* last_address = nullptr;  // of its elements on the device
    /// For a tensor of a tree: the stamps of the latest uploads to the slot.
    std::vector<std::uint64_t> uploaded;
    std::size_t uploads = 0;
  };

  struct Result {
    DeviceMemory slot;
    BlockPool pool;
    Storage* chosen = nullptr;
  };

  void stage(Handle* const* inputs, bool resizes);
  void reserve_arena();
  void find_aliases(Handle* const* inputs);
  bool should_stay(Input& input, Storage& storage, const Content& content) const;
  std::byte* place_read(std::size_t slot, const Handle& handle);
  std::byte* place_assigned(const Arguments::Output& update, Handle& handle, bool resizes);
  bool replay();
  void deliver(Handle* const* inputs, Handle* const* results);

  const Queue& queue_;
  DeviceBackend backend_;
  Execution execution_;
  Arguments arguments_;
  const Bindings* sizes_ = nullptr;
  /// Each buffer has an allocation of just its size, so that a checker sees every overrun.
  bool separate_ = is_set("ETCH_CUDA_DEBUG");
  bool repeats_;
  bool replays_;
  bool constants_are_there_ = false;
  DeviceMemory arena_;
  DeviceMemory scratch_;
  DeviceMemory constants_;
  std::vector<DeviceMemory> buffers_;  // if `separate_`
  std::vector<Input> inputs_;
  std::vector<Result> results_;
  Graphs graphs_;
  std::optional<Team> team_;  // for a step with exchanges
};

}  // namespace etch::detail::cuda
