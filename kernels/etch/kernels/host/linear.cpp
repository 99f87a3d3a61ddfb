#include <etch/kernels/host/linear.hpp>
#include <etch/kernels/host/linear_tiles.hpp>
#include <etch/kernels/host/product.hpp>
#include <etch/kernels/host/scratch.hpp>

namespace etch::detail::host {
namespace {

/// Dot products widen a 16-bit weight again for each few rows.
template <class Stored>
constexpr Index most_dot_rows = sizeof(Stored) == 4 ? 20 : 12;
/// With more, `Matmul` gains by packing the matrix once for all rows.
constexpr Index most_float_rows = 224;
constexpr Index row_block = 144;  // whose inputs stay in the second-level cache
constexpr Index column_block = 192;
constexpr Index widest = panel_columns(64);

struct Buffers {
  float* panel;
  float* inputs;

  explicit Buffers(Scratch& scratch)
      : panel(scratch.take<float>(depth_block * widest)),
        inputs(scratch.take<float>(row_block * depth_block)) {}
};

template <class Stored>
class Linear {
 public:
  Linear(const MatmulShape& shape, const float* input, const Stored* matrix, float* output,
         const Epilogue& epilogue)
      : shape_(shape), input_(input), matrix_(matrix), output_(output), epilogue_(epilogue) {}

  void run(const Workspace& workspace) const {
    const int threads = threads_for_products(
        workspace.threads, static_cast<double>(std::max<Index>(shape_.rows, 8) * shape_.depth) *
                               static_cast<double>(shape_.columns));
    if (shape_.rows <= most_dot_rows<Stored> && shape_.b.row == 1 && shape_.a.column == 1) {
      parallel_for(threads, ceil_div(shape_.columns, widest), [&](Index begin, Index end, int) {
        multiply_as_dots(begin * widest, std::min(end * widest, shape_.columns));
      });
      return;
    }
    const Index row_step = even_block(shape_.rows, row_block, 12);
    const Index row_tasks = ceil_div(shape_.rows, row_step);
    // The threads get equal shares of the columns, in blocks that suit an epilogue.
    const Index panels = ceil_div(shape_.columns, widest);
    const Index column_tasks =
        std::min(round_up(ceil_div(shape_.columns, column_block), threads), panels);
    parallel_for(threads, row_tasks * column_tasks, [&](Index begin, Index end, int worker) {
      const auto buffers = layout_for<Buffers>(worker, workspace.scratch);
      for (Index task = begin; task < end; ++task) {
        const Index row = task / column_tasks * row_step;
        const Index part = task % column_tasks;
        multiply_in_panels(
            row, std::min(row_step, shape_.rows - row), panels * part / column_tasks * widest,
            std::min(panels * (part + 1) / column_tasks * widest, shape_.columns), buffers);
      }
    });
  }

 private:
  [[nodiscard]] const Stored* weights_at(Index k, Index column) const {
    return matrix_ + k * shape_.b.row + column * shape_.b.column;
  }

  void multiply_as_dots(Index first, Index end) const {
    clones<DotTiles<Stored>, LinearBlock<Stored>>.active()(
        {input_, shape_.a.row, shape_.rows, weights_at(0, first), shape_.b.column, end - first,
         shape_.depth, output_ + first, shape_.columns});
    epilogue_(0, shape_.rows, first, end - first);
  }

  void multiply_in_panels(Index row, Index rows, Index first, Index end,
                          const Buffers& buffers) const {
    constexpr Index size = sizeof(Stored);
    const auto multiply = clones<PanelTiles<Stored>, PanelTiles<Stored>>.active();
    const Index width = active_isa() == Isa::baseline ? panel_columns(16)
                        : active_isa() == Isa::avx2   ? panel_columns(32)
                                                      : widest;
    const Index depth_step = even_block(shape_.depth, depth_block, 16);
    for (Index k = 0; k == 0 || k < shape_.depth; k += depth_step) {
      const Index depth = std::min(depth_step, shape_.depth - k);
      const float* inputs = input_ + row * shape_.a.row + k * shape_.a.column;
      const bool copies = shape_.a.column != 1;
      if (copies)
        copy_matrix(buffers.inputs, {depth, 1}, inputs, {shape_.a.row, shape_.a.column}, rows,
                    depth, sizeof(float));
      for (Index column = first; column < end; column += width) {
        // The next panel: along the columns, or else further down, or else in the next block.
        const Index next =
            column + width < end       ? k * shape_.b.row + (column + width) * shape_.b.column
            : k + depth < shape_.depth ? (k + depth) * shape_.b.row + first * shape_.b.column
                                       : end * shape_.b.column;
        const Upcoming upcoming{
            reinterpret_cast<std::uintptr_t>(matrix_) + static_cast<std::uintptr_t>(next * size),
            shape_.b.column * size, shape_.b.row == 1 ? width : 0};
        multiply({{copies ? buffers.inputs : inputs, copies ? depth : shape_.a.row, rows,
                   weights_at(k, column), shape_.b.column, std::min(width, end - column), depth,
                   output_ + row * shape_.columns + column, shape_.columns},
                  shape_.b.row,
                  buffers.panel,
                  k > 0,
                  upcoming});
      }
    }
    epilogue_(row, rows, first, end - first);
  }

  const MatmulShape& shape_;
  const float* input_;
  const Stored* matrix_;
  float* output_;
  const Epilogue& epilogue_;
};

}  // namespace

bool suits_linear(const MatmulShape& shape) {
  return shape.rows <= most_float_rows && shape.b.row == 1 && shape.a.column == 1 &&
         shape.depth >= 64 && shape.columns >= 2 * widest;
}

Index linear_scratch_bytes(int threads) { return threads * bytes_of<Buffers>(); }

void linear(const MatmulShape& shape, const float* input, const void* matrix, DType type,
            float* output, const Workspace& workspace, const Epilogue& epilogue) {
  if (shape.rows * shape.columns == 0) return;
  FloatStorage::visit(type, [&]<class Stored>(Stored) {
    Linear<Stored>(shape, input, static_cast<const Stored*>(matrix), output, epilogue)
        .run(workspace);
  });
}

}  // namespace etch::detail::host
