// The samples of a batch usually pass through a loop's body without meeting. Threads can then each
// take some through all the steps, and never wait for each other.
#include <algorithm>

#include "program.hpp"

namespace etch::detail {
namespace {

/// Each thread reads all of what the rows share at every step, so it must stay in the thread's
/// cache.
constexpr Index most_shared_bytes = Index{512} << 10;

/// The kernels share out larger rows well enough themselves.
constexpr Index most_row_elements = Index{1} << 16;

/// Nominal sizes are larger, so a view that starts further in may follow a run-time extent.
constexpr Index most_static_offset = Index{1} << 19;

class RowCheck {
 public:
  RowCheck(const Program& program, dsl::NameId name) : program_(program), rows_(dsl::named(name)) {}

  [[nodiscard]] bool passes() const {
    Index shared_bytes = 0;
    for (ArrayId a = 0; a < program_.arrays.size(); ++a) {
      if (!is_simple(a)) return false;
      const Array& array = program_.arrays[a];
      if (!array.parent && !has_rows(a) && array.buffer < program_.input_count())
        shared_bytes += elements(a) * size_of(program_.node_of(a).type);
    }
    return shared_bytes <= most_shared_bytes &&
           std::ranges::all_of(program_.steps,
                               [this](const Step& step) { return keeps_rows_apart(step); });
  }

 private:
  /// Whether only the first extent may be the rows', and all others are static.
  [[nodiscard]] bool is_simple(const dsl::Shape& shape) const {
    return std::all_of(shape.dims + (has_rows(shape) ? 1 : 0), shape.dims + shape.rank,
                       [](const dsl::Dim& dim) { return dim.is_static(); });
  }
  [[nodiscard]] bool has_rows(const dsl::Shape& shape) const {
    return shape.rank > 0 && shape.dims[0] == rows_;
  }
  [[nodiscard]] bool has_rows(ArrayId a) const {
    return has_rows(program_.shape(program_.arrays[a].node));
  }

  /// Of one row, if it has rows.
  [[nodiscard]] Index elements(ArrayId a) const {
    const dsl::Shape shape = program_.shape(program_.arrays[a].node);
    return shape.count(has_rows(a) ? 1 : 0, shape.rank).offset;
  }

  /// A view must show each row in its own place, and the same part of it whatever the sizes are.
  [[nodiscard]] bool is_simple(ArrayId a) const {
    if (!is_simple(program_.shape(program_.arrays[a].node))) return false;
    const Layout& layout = program_.nominal_layouts[a];
    const auto parent = program_.arrays[a].parent;
    if (!parent)
      return !has_rows(a) || (layout.strides[0] == elements(a) && elements(a) <= most_row_elements);
    const Layout& whole = program_.nominal_layouts[*parent];
    if (std::abs(layout.offset - whole.offset) > most_static_offset) return false;
    if (!has_rows(a)) return !has_rows(*parent);
    return layout.strides[0] == (has_rows(*parent) ? whole.strides[0] : 0);
  }

  [[nodiscard]] bool keeps_rows_apart(const Step& step) const {
    const auto with_rows = [this](ArrayId a) { return has_rows(a); };
    return std::ranges::all_of(step.works, [&](const Work& work) {
      if (step.frozen && std::ranges::none_of(work.inputs, with_rows) &&
          std::ranges::none_of(work.outputs, with_rows))
        return true;
      if (work.kind == Work::Kind::pack) return false;
      if (!std::ranges::all_of(work.outputs, with_rows)) return false;
      if (work.kind == Work::Kind::primitive) return work.contract.row_by_row;
      const dsl::Shape space = program_.plan.shape(work.space);
      return has_rows(space) && is_simple(space) && !dsl::contains(work.reduced_axes, 0);
    });
  }

  const Program& program_;
  dsl::Dim rows_;
};

}  // namespace

std::optional<dsl::NameId> find_independent_rows(const Program& program) {
  const auto results = program.plan.section(dsl::Section::results);
  if (results.empty()) return std::nullopt;
  const dsl::Shape shape = program.shape(static_cast<dsl::NodeId>(results[0]));
  if (shape.rank == 0) return std::nullopt;
  const dsl::NameId name = shape.dims[0].name(0);
  if (name == 0 || dsl::is_derived(name) || !RowCheck(program, name).passes()) return std::nullopt;
  return name;
}

}  // namespace etch::detail
