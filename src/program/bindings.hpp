// The sizes that a plan's run-time names have in one call.
#pragma once

#include <etch/detail/trace/handle.hpp>
#include <etch/dsl/passes/plan.hpp>
#include <etch/kernels/layout.hpp>
#include <string>
#include <vector>

namespace etch::detail {

class Bindings {
 public:
  /// Every name starts without a size, and counts as 0.
  explicit Bindings(dsl::PlanView plan);

  /// Gives each name a large size of its own, unless the plan requires one. A quotient
  /// counts as a name here, so that nothing holds that holds only for some remainders.
  static Bindings nominal(dsl::PlanView plan);

  /// Gives each name a size such as real calls have, unless the plan requires one.
  static Bindings typical(dsl::PlanView plan);

  /// Forgets all sizes but those that the plan requires.
  void reset();

  /// Takes a tensor's sizes. Throws if one differs from the size that its name already has.
  void bind(const dsl::Names& names, const Index* sizes);

  /// Takes those of a tensor's sizes whose names have none yet.
  void suggest(const dsl::Names& names, const Index* sizes);

  /// Throws if a name still has none, as one that only an op's option names.
  void check_complete() const;

  /// Changes the size that a name has.
  void resize(dsl::NameId name, Index size) { entry(name).size = size; }

  [[nodiscard]] Index size_of(dsl::NameId name) const;

  /// May be negative.
  [[nodiscard]] Index operator()(const dsl::Dim& dim) const;

  /// Whether each name that an extent depends on is 0.
  [[nodiscard]] bool are_all_zero(const dsl::Dim& dim) const;

  [[nodiscard]] bool same_sizes(const Bindings& other) const;

  /// As "batch = 3, length = 7".
  [[nodiscard]] std::string text() const;

  /// As "[batch, length / 2] = [3, 3]".
  [[nodiscard]] std::string text(const dsl::Shape& shape) const;

 private:
  struct Entry {
    dsl::NameId name;
    const Index* spelling;
    Index size;
    bool bound;
  };

  Entry& entry(dsl::NameId name);
  [[nodiscard]] Index nominal_size(const dsl::Dim& dim) const;
  void bind(dsl::NameId name, Index size);
  static std::string spelling(const Entry& entry);

  dsl::PlanView plan_;
  dsl::Definitions definitions_;
  std::vector<Entry> entries_;
  bool wraps_ = false;
};

/// A shape's sizes, with strides of 0.
Layout sizes_layout(const dsl::Shape& shape, const Bindings& bindings);

}  // namespace etch::detail
