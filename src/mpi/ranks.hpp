// Moves arrays among the ranks.
#pragma once

#include <vector>

#include "job.hpp"

namespace etch::detail {

class Ranks final : public Peers {
 public:
  Ranks();
  ~Ranks() override;

  [[nodiscard]] const Job& job() const { return job_; }

  void average(DType type, double weight, std::span<const Index> counts,
               const std::byte* const* from, std::byte* const* to) override;
  void report(const std::exception& error, bool midway) override;

  /// Throws unless every rank is about to broadcast a tree of the same `form` from the same root.
  void begin_broadcast(std::uint64_t form, int root);
  void broadcast(void* data, Index bytes, int root);

 private:
  template <class T>
  void average_as(double share, std::span<const Index> counts, const std::byte* const* from,
                  std::byte* const* to);

  Job& job_;
  std::vector<double> packed_;  // as bytes, for either type
  std::vector<double> parts_;
};

constexpr std::uint64_t mix(std::uint64_t hash, Index number) {
  return (hash ^ static_cast<std::uint64_t>(number)) * 0x100000001b3 + 1;
}

}  // namespace etch::detail
