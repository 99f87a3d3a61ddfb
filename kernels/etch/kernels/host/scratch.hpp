#pragma once

#include <cstddef>
#include <etch/kernels/config.hpp>

namespace etch::detail::host {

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

/// One worker's own copy of such a struct, where the copies lie side by side.
template <class Buffers, class... Arguments>
Buffers layout_for(int worker, std::byte* memory, const Arguments&... arguments) {
  Scratch scratch(memory + worker * bytes_of<Buffers>(arguments...));
  return Buffers(scratch, arguments...);
}

}  // namespace etch::detail::host
