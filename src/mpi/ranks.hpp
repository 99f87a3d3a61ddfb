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

  [[nodiscard]] int rank() const override { return job_.rank; }
  [[nodiscard]] int size() const override { return job_.size; }
  [[nodiscard]] bool has_ended() const override { return job_.has_ended(); }
  std::vector<Note> gather(std::uint64_t form, const Note& own) override {
    return job_.gather(form, own);
  }
  void average(DType type, double weight, std::span<const Index> counts,
               const std::byte* const* from, std::byte* const* to) override;
  void report(const std::exception& error, bool midway) override;

  /// Throws unless every rank is about to broadcast a tree of the same `form` from the same root.
  void begin_broadcast(std::uint64_t form, int root);
  void broadcast(void* data, Index bytes, int root) override;

 private:
  template <class T>
  void average_as(double share, std::span<const Index> counts, const std::byte* const* from,
                  std::byte* const* to);

  Job& job_;
  std::vector<double> packed_;  // as bytes, for either type
  std::vector<double> parts_;
};

}  // namespace etch::detail
