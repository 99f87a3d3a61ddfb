#pragma once

#include <etch/detail/plan/runner.hpp>

namespace etch::detail {

/// A plan on one back end, with the memory that its calls need.
class Instance {
 public:
  Instance() = default;
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  virtual ~Instance() = default;

  /// Allocates all that a call with these arguments needs.
  virtual void prepare(Handle* const* inputs) = 0;
  virtual void run(Handle* const* inputs, Handle* const* results) = 0;
  virtual Plan describe(Handle* const* inputs) = 0;
};

}  // namespace etch::detail
