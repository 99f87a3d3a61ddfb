// The only code that calls MPI.
#pragma once

#include <mpi.h>

#include <vector>

#include "../runtime/exchange.hpp"

namespace etch::detail {

class Ranks final : public Peers {
 public:
  int rank = 0;
  int size = 1;
  int local_rank = 0;

  Ranks();
  ~Ranks() override;

  void average(DType type, double weight, std::span<const Index> counts,
               const std::byte* const* from, std::byte* const* to) override;

  /// Throws unless every rank is about to broadcast a tree of the same `form` from the same root.
  void begin_broadcast(std::uint64_t form, int root);
  void broadcast(void* data, Index bytes, int root);

 private:
  enum class Call : std::uint8_t { average, broadcast, end };

  struct Intent {
    Call call;
    std::uint64_t form;  // a hash of what is to travel
    double weight;
  };

  /// Each call begins with this, so that one which the others will never join cannot hang. It gives
  /// the total weight.
  double agree(const Intent& own);

  template <class T>
  void average_as(double share, std::span<const Index> counts, const std::byte* const* from,
                  std::byte* const* to);

  MPI_Comm all_ = MPI_COMM_NULL;
  bool started_mpi_ = false;
  bool broken_ = false;
  std::vector<Intent> intents_;
  std::vector<double> packed_;  // as bytes, for either type
  std::vector<double> parts_;
};

constexpr std::uint64_t mix(std::uint64_t hash, Index number) {
  return (hash ^ static_cast<std::uint64_t>(number)) * 0x100000001b3 + 1;
}

}  // namespace etch::detail
