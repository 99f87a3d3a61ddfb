#pragma once

#include <algorithm>
#include <cstddef>
#include <etch/kernels/config.hpp>

namespace etch::detail::host {

/// What the caller lends a kernel. `scratch` is 64-byte aligned, and at least as large as the
/// kernel's `scratch_bytes` asked for with this thread count.
///
/// Writing what another core has in its cache is slow. So each worker's part begins at the same
/// place in all the kernels of a step, and what they share lies at the end.
struct Workspace {
  int threads = 1;
  std::byte* scratch = nullptr;
  Index bytes = 0;
  Index spacing = bytes / threads / 64 * 64;  // between the workers' parts, if there is room

  /// Takes some bytes from the end.
  std::byte* take_shared(Index count) {
    bytes = (bytes - count) / 64 * 64;
    return scratch + bytes;
  }

  /// Where every worker needs `each` bytes, which are a multiple of 64.
  [[nodiscard]] std::byte* of_worker(int worker, Index each) const {
    return scratch +
           worker * std::min(spacing, (bytes - each) / std::max(threads - 1, 1) / 64 * 64);
  }

  [[nodiscard]] Workspace for_threads(int fewer) const { return {fewer, scratch, bytes, spacing}; }
};

/// Cuts scratch memory into aligned arrays. Without memory it only counts, so one function gives
/// both a kernel's layout and its size.
class Scratch {
 public:
  explicit Scratch(std::byte* memory = nullptr) : memory_(memory) {}

  template <class T>
  T* take(Index count) {
    T* array = memory_ == nullptr ? nullptr : reinterpret_cast<T*>(memory_ + bytes_);
    bytes_ += round_up(count * Index{sizeof(T)}, 64);
    return array;
  }

  [[nodiscard]] Index bytes() const { return bytes_; }

 private:
  std::byte* memory_;
  Index bytes_ = 0;
};

/// The bytes of a struct that takes its arrays from a `Scratch` when constructed.
template <class Buffers, class... Arguments>
Index bytes_of(const Arguments&... arguments) {
  Scratch counter;
  [[maybe_unused]] const Buffers buffers(counter, arguments...);
  return counter.bytes();
}

/// One worker's own copy of such a struct.
template <class Buffers, class... Arguments>
Buffers layout_for(int worker, const Workspace& workspace, const Arguments&... arguments) {
  Scratch scratch(workspace.of_worker(worker, worker == 0 ? 0 : bytes_of<Buffers>(arguments...)));
  return Buffers(scratch, arguments...);
}

}  // namespace etch::detail::host
