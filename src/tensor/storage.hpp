// The memory of a tensor: its elements on the host, and perhaps a copy of them on a device.
#pragma once

#include <atomic>
#include <cstddef>
#include <etch/detail/storage.hpp>
#include <etch/kernels/config.hpp>
#include <memory>

namespace etch::detail {

/// A device's copy of some storage.
class Mirror {
 public:
  Mirror() = default;
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;
  virtual ~Mirror() = default;
};

/// The host's elements follow this header. Readers on several threads may share it: those on a
/// device change `mirror`, `mirror_is_current` and `stamp` only under that back end's lock.
struct alignas(64) Storage {
  std::atomic<Index> owners;
  Index capacity;
  /// Set while only the mirror has the elements. It fetches them, and resets itself.
  std::atomic<void (*)(Storage&)> download = nullptr;
  std::unique_ptr<Mirror> mirror = {};
  bool mirror_is_current = false;
  /// Names these contents, so that a device can tell that it has seen them. 0 until one asks.
  std::uint64_t stamp = 0;
  /// If not 0, a user has the address of this many bytes, and may write to them at any time.
  Index lent_bytes = 0;
  bool lent_on_host = false;

  /// The host's memory, whatever it holds.
  std::byte* memory() { return reinterpret_cast<std::byte*>(this + 1); }

  std::byte* for_reading() {
    if (const auto fetch = download.load(std::memory_order_acquire)) fetch(*this);
    return memory();
  }

  /// For its only owner, who no longer needs the old elements.
  std::byte* for_overwriting() {
    download.store(nullptr, std::memory_order_relaxed);
    mirror_is_current = false;
    stamp = 0;
    return memory();
  }

  /// For its only owner.
  std::byte* for_changing() {
    for_reading();
    return for_overwriting();
  }

  [[nodiscard]] bool is_shared() const { return owners.load(std::memory_order_acquire) > 1; }
};

/// New, uninitialised and 64-byte aligned, with one owner. Throws if there is no memory.
Storage* allocate_storage(Index bytes);

/// At least `bytes` zeros, which last as long as the process. They must not be written.
const std::byte* shared_zeros(Index bytes);

}  // namespace etch::detail
