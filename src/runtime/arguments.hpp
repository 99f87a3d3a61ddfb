// The tensors that a plan takes, assigns and returns, and their sizes in one call.
#pragma once

#include "program.hpp"

namespace etch::detail {

class Arguments {
 public:
  struct Input {
    dsl::Names names;
    bool assigned = false;
    bool read = false;
    bool unsized = false;     // it takes the call's sizes while it has none of its own
    bool seen_twice = false;  // in this call
  };

  /// An assigned argument or a result.
  struct Output {
    BufferId buffer;
    std::size_t slot;
    dsl::Names names;
    bool scalar;
  };

  std::vector<Input> inputs;
  std::vector<Output> updates;
  std::vector<Output> results;

  explicit Arguments(const Program& program);

  /// Checks the handles of a call, and takes their sizes.
  const Bindings& bind(Handle* const* handles);

  [[nodiscard]] bool has_sizes(const Output& output, const Handle& handle) const;
  void give_sizes(const Output& output, Handle& handle) const;

 private:
  void find_repeats(Handle* const* handles);

  Bindings bindings_;
  std::vector<const Handle*> last_handles_;
  std::vector<std::size_t> by_address_;
};

/// Some bytes, of a host or a device.
struct Range {
  const std::byte* begin = nullptr;
  Index bytes = 0;

  [[nodiscard]] bool overlaps(const Range& other) const;
};

[[noreturn]] void throw_assigned_twice();

}  // namespace etch::detail
