// The elements of a program's constant buffers, in one block on the host.
#pragma once

#include "geometry.hpp"

namespace etch::detail {

class Constants {
 public:
  explicit Constants(const Program& program)
      : program_(program), offsets_(program.buffers.size()) {}

  /// Computes them for a call's sizes. `bytes` has the size of each buffer.
  void fill(const Bindings& bindings, const std::vector<Index>& bytes);

  /// Puts the arguments' marks among them, and says whether any changed.
  bool read_marks(Handle* const* inputs);

  [[nodiscard]] Index offset(BufferId buffer) const { return offsets_[buffer]; }
  std::span<std::byte> block() { return std::as_writable_bytes(std::span(cells_)); }

 private:
  /// A buffer that says whether each of some marks holds.
  struct Flags {
    std::span<const Index> marks;
    bool* hold;
  };

  const Program& program_;
  std::vector<Index> offsets_;
  std::vector<Number> cells_;
  std::vector<Flags> flags_;
};

}  // namespace etch::detail
