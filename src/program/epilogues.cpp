// An epilogue is a loop that runs on each block of a kernel's result while that is in cache.
#include <algorithm>

#include "program.hpp"

namespace etch::detail {
namespace {

/// How a loop's space lies over `result`, if the loop reads each of its elements once, in place.
std::optional<MatrixAxes> find_axes(const Program& program, const Work& loop, ArrayId result) {
  const Layout& whole = program.nominal_layouts[result];
  std::optional<Layout> read;
  for (std::size_t k = 0; k < loop.inputs.size(); ++k) {
    if (program.arrays[loop.inputs[k]].buffer != program.arrays[result].buffer) continue;
    const Layout layout = program.in_space(loop, k);
    if (read && !read->coincides(layout)) return std::nullopt;
    read = layout;
  }
  if (!read || read->offset != 0 || read->count() != whole.count()) return std::nullopt;
  MatrixAxes axes{read->order(), read->rank};
  if (!read->is_dense(axes.order)) return std::nullopt;
  const Index columns = whole.sizes[program.buffer_of(result).order[whole.rank - 1]];
  for (Index covered = 1; covered != columns;) {
    if (axes.rows == 0) return std::nullopt;
    covered = wrapping_product(covered, read->sizes[axes.order[--axes.rows]]);
  }
  return axes;
}

/// Whether the loop reduces nothing, or else just the rows, and no more columns than it may.
bool suits_reductions(const Program& program, const Work& loop, const MatrixAxes& axes,
                      const Contract& contract) {
  if (loop.reduced_axes == 0) return true;
  const dsl::Shape space = program.plan.shape(loop.space);
  dsl::Dim columns = dsl::fixed(1);
  for (int place = 0; place < space.rank; ++place) {
    const int axis = axes.order[place];
    if (dsl::contains(loop.reduced_axes, axis) != (place < axes.rows)) return false;
    if (place >= axes.rows) columns = columns * space.dims[axis];
  }
  return columns.is_static() && columns.offset <= contract.most_reduced_columns;
}

/// Whether each operand has its rows in one piece. An output may also be transposed, since the
/// block is in cache.
bool has_whole_rows(const Program& program, const Work& loop, const MatrixAxes& axes) {
  for (std::size_t k = 0; k < loop.operand_count(); ++k) {
    const auto matrix = as_matrix(program.in_space(loop, k), axes);
    if (!matrix) return false;
    const Index column_stride = matrix->strides[axes.rows];
    const bool transposed =
        k >= loop.inputs.size() && axes.rows > 0 && matrix->strides[axes.rows - 1] == 1;
    if (column_stride != 0 && column_stride != 1 && !transposed) return false;
  }
  return true;
}

class EpilogueFinder {
 public:
  explicit EpilogueFinder(Program& program)
      : program_(program), readers_(program.buffers.size()), writers_(program.buffers.size()) {
    for (std::size_t s = 0; s < program.steps.size(); ++s) {
      for (const BufferId buffer : program.prerequisites(program.steps[s]))
        readers_[buffer].push_back(s);
      note_writes(s);
    }
  }

  void run() {
    for (std::size_t s = 0; s < program_.steps.size(); ++s) {
      const Step& step = program_.steps[s];
      if (step.works.size() != 1 || !step.works[0].contract.takes_epilogue) continue;
      const Buffer& result = program_.buffer_of(step.works[0].outputs[0]);
      if (result.place == Buffer::Place::update) continue;
      const auto& readers = readers_[program_.arrays[step.works[0].outputs[0]].buffer];
      for (const std::size_t reader : readers) {
        if (try_to_join(s, reader, readers.size() > 1)) break;
      }
    }
    std::erase_if(program_.steps, [](const Step& step) { return step.works.empty(); });
  }

 private:
  void note_writes(std::size_t step) {
    for (const Work& work : program_.steps[step].works) {
      for (const ArrayId output : work.outputs) writers_[program_.arrays[output].buffer] = step;
    }
  }

  /// Whether `reader` needs `step` by way of another step.
  [[nodiscard]] bool depends_indirectly(std::size_t reader, std::size_t step) const {
    std::vector<bool> seen(program_.steps.size());
    std::vector<std::size_t> pending{reader};
    while (!pending.empty()) {
      const std::size_t next = pending.back();
      pending.pop_back();
      for (const BufferId buffer : program_.prerequisites(program_.steps[next])) {
        const auto writer = writers_[buffer];
        if (writer == step && next != reader) return true;
        if (!writer || writer == step || seen[*writer]) continue;
        seen[*writer] = true;
        pending.push_back(*writer);
      }
    }
    return false;
  }

  /// Moves the work of `step` to the front of `reader`.
  bool try_to_join(std::size_t step, std::size_t reader, bool has_other_readers) {
    Step& kernel = program_.steps[step];
    Step& loops = program_.steps[reader];
    if (loops.works.empty() || !loops.works[0].function || loops.frozen != kernel.frozen)
      return false;
    const Work& loop = loops.works[0];
    // Stages after the first run once the kernel has ended. Those over whole rows are better left
    // with the first, in cache.
    if (std::ranges::count(loops.works, loop.space, &Work::space) > 1) return false;
    const auto accepts = kernel.works[0].contract.accepts_epilogue;
    if (accepts != nullptr && (has_other_readers || !accepts(program_, kernel.works[0], loops)))
      return false;
    const auto axes = find_axes(program_, loop, kernel.works[0].outputs[0]);
    if (!axes || !suits_reductions(program_, loop, *axes, kernel.works[0].contract) ||
        !has_whole_rows(program_, loop, *axes) ||
        (has_other_readers && depends_indirectly(reader, step))) {
      return false;
    }
    loops.works.insert(loops.works.begin(), std::move(kernel.works[0]));
    loops.epilogue_axes = *axes;
    kernel.works.clear();
    note_writes(reader);
    return true;
  }

  Program& program_;
  std::vector<std::vector<std::size_t>> readers_;  // of each buffer, as it was before any joining
  std::vector<std::optional<std::size_t>> writers_;
};

}  // namespace

std::optional<Layout> as_matrix(const Layout& operand, const MatrixAxes& axes) {
  Layout matrix{axes.rows + 1, operand.offset};
  if (matrix.rank > max_rank) return std::nullopt;
  for (int place = 0; place < axes.rows; ++place) {
    matrix.sizes[place] = operand.sizes[axes.order[place]];
    matrix.strides[place] = operand.strides[axes.order[place]];
  }
  Index& columns = matrix.sizes[axes.rows] = 1;
  Index& stride = matrix.strides[axes.rows];
  for (int place = operand.rank - 1; place >= axes.rows; --place) {
    const int axis = axes.order[place];
    if (operand.sizes[axis] == 1) continue;
    if (columns == 1) stride = operand.strides[axis];
    const bool joins = operand.strides[axis] == wrapping_product(stride, columns);
    if (!joins && operand.count() != 0) return std::nullopt;
    columns = wrapping_product(columns, operand.sizes[axis]);
  }
  return matrix;
}

void fuse_epilogues(Program& program) { EpilogueFinder(program).run(); }

}  // namespace etch::detail
