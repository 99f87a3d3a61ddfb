#include <etch/kernels/host/linear.hpp>
#include <etch/kernels/host/linear_tiles.hpp>
#include <etch/kernels/host/pairs.hpp>
#include <etch/kernels/host/product.hpp>
#include <etch/kernels/host/scratch.hpp>
#include <etch/kernels/host/widen.hpp>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace etch::detail::host {
namespace {

/// Dot products widen a 16-bit weight again for each few rows.
template <class Stored>
constexpr Index most_dot_rows = sizeof(Stored) == 4 ? 20 : 12;
constexpr Index row_block = 216;
/// The inputs of one pass, which stay in the second-level cache. Fewer rows go deeper.
constexpr Index block_inputs = row_block * depth_block;
constexpr Index most_depth = 2 * depth_block;
/// A matrix up to this size is likely to be in a cache already, and needs no fetching ahead.
constexpr Index cached_weights = Index{128} << 10;
/// The columns that share one conversion of the inputs.
constexpr Index converting_columns = 192;
/// The rows that share one packing of pairs.
constexpr Index pair_rows = 288;
constexpr Index widest = panel_columns(64);

struct Buffers {
  float* panel;
  float* inputs;
  float* weight_pairs;

  explicit Buffers(Scratch& scratch)
      : panel(scratch.take<float>(most_depth * widest)),
        inputs(scratch.take<float>(block_inputs)),
        weight_pairs(scratch.take<float>(depth_block * (converting_columns + 2 * widest))) {}
};

/// A block of the result.
struct Task {
  Index row;
  Index rows;
  Index first;  // these two count the columns
  Index end;
};

template <class Stored>
class Linear {
 public:
  Linear(const MatmulShape& shape, Reals input, const Stored* matrix, float* output,
         const Epilogue& epilogue)
      : shape_(shape), input_(input), matrix_(matrix), output_(output), epilogue_(epilogue) {}

  void run(const Workspace& workspace, const PairKernel& pairs) const {
    const int threads = threads_for_products(
        workspace.threads, static_cast<double>(std::max<Index>(shape_.rows, 8) * shape_.depth) *
                               static_cast<double>(shape_.columns));
    if (shape_.rows <= most_dot_rows<Stored> && shape_.b.row == 1 &&
        (input_is_ready() || shape_.rows * shape_.depth <= block_inputs)) {
      parallel_for(threads, ceil_div(shape_.columns, widest),
                   [&](Index begin, Index end, int worker) {
                     multiply_as_dots(
                         {0, shape_.rows, begin * widest, std::min(end * widest, shape_.columns)},
                         layout_for<Buffers>(worker, workspace));
                   });
      return;
    }
    const bool in_pairs =
        pairs.multiply != nullptr && std::is_same_v<Stored, bfloat16> && input_.type == DType::bf16;
    const Index row_step = even_block(shape_.rows, in_pairs ? pair_rows : row_block, 24);
    const Index row_tasks = ceil_div(shape_.rows, row_step);
    // The threads get equal shares of the columns, in small tasks so that one can help another.
    const Index column_block = input_is_ready() ? widest : converting_columns;
    const Index panels = ceil_div(shape_.columns, widest);
    const Index parts = std::min(round_up(ceil_div(shape_.columns, column_block), threads), panels);
    parallel_for(threads, row_tasks * parts, [&](Index begin, Index end, int worker) {
      const auto buffers = layout_for<Buffers>(worker, workspace);
      for (Index k = begin; k < end; ++k) {
        const Index row = k / parts * row_step;
        const Task task{row, std::min(row_step, shape_.rows - row),
                        panels * (k % parts) / parts * widest,
                        std::min(panels * (k % parts + 1) / parts * widest, shape_.columns)};
        if (in_pairs) multiply_in_pairs(task, buffers, pairs);
        if (!in_pairs) multiply_in_panels(task, buffers);
        epilogue_(task.row, task.rows, task.first, task.end - task.first);
      }
    });
  }

 private:
  [[nodiscard]] const Stored* weights_at(Index k, Index column) const {
    return matrix_ + k * shape_.b.row + column * shape_.b.column;
  }
  [[nodiscard]] const void* inputs_at(Index row, Index k) const {
    return static_cast<const std::byte*>(input_.data) +
           (row * shape_.a.row + k * shape_.a.column) * size_of(input_.type);
  }
  [[nodiscard]] bool input_is_ready() const {
    return input_.type == DType::f32 && shape_.a.column == 1;
  }

  /// A task's part from depth `k` on, with inputs that are runs of floats.
  [[nodiscard]] LinearBlock<Stored> block_of(const Task& task, Index k, Index depth,
                                             const Buffers& buffers) const {
    const bool ready = input_is_ready();
    if (!ready)
      widen_matrix(buffers.inputs, {depth, 1}, inputs_at(task.row, k), input_.type,
                   {shape_.a.row, shape_.a.column}, task.rows, depth);
    return {ready ? static_cast<const float*>(inputs_at(task.row, k)) : buffers.inputs,
            ready ? shape_.a.row : depth,
            task.rows,
            weights_at(k, task.first),
            shape_.b.column,
            task.end - task.first,
            depth,
            output_ + task.row * shape_.columns + task.first,
            shape_.columns};
  }

  void multiply_as_dots(const Task& task, const Buffers& buffers) const {
    clones<DotTiles<Stored>, LinearBlock<Stored>>.active()(
        block_of(task, 0, shape_.depth, buffers));
    epilogue_(0, task.rows, task.first, task.end - task.first);
  }

  /// The panel after one: along the columns, or else further down, or else in the next task.
  [[nodiscard]] Upcoming upcoming(const Task& task, Index k, Index depth, Index column,
                                  Index width) const {
    constexpr Index size = sizeof(Stored);
    const Index next =
        column + width < task.end  ? k * shape_.b.row + (column + width) * shape_.b.column
        : k + depth < shape_.depth ? (k + depth) * shape_.b.row + task.first * shape_.b.column
                                   : task.end * shape_.b.column;
    return {reinterpret_cast<std::uintptr_t>(matrix_) + static_cast<std::uintptr_t>(next * size),
            shape_.b.column * size, shape_.b.row == 1 ? width : 0};
  }

  void multiply_in_panels(const Task& task, const Buffers& buffers) const {
    const auto multiply = clones<PanelTiles<Stored>, PanelTiles<Stored>>.active();
    const Index width =
        panel_columns(16 << static_cast<int>(active_isa()));  // each doubles the registers
    const Index depth_step =
        even_block(shape_.depth, std::min(block_inputs / task.rows / 16 * 16, most_depth), 16);
    for (Index k = 0; k == 0 || k < shape_.depth; k += depth_step) {
      const LinearBlock<Stored> block =
          block_of(task, k, std::min(depth_step, shape_.depth - k), buffers);
      for (Index column = task.first; column < task.end; column += width) {
        PanelTiles<Stored> tiles{block, shape_.b.row, buffers.panel, k > 0,
                                 upcoming(task, k, block.depth, column, width)};
        tiles.weights = weights_at(k, column);
        tiles.columns = std::min(width, task.end - column);
        tiles.output += column - task.first;
        multiply(tiles);
      }
    }
  }

  void multiply_in_pairs(const Task& task, const Buffers& buffers, const PairKernel& kernel) const {
    const Index columns = task.end - task.first;
    const Index depth_step = even_block(shape_.depth, depth_block + depth_block / 3, 32);
    for (Index k = 0; k == 0 || k < shape_.depth; k += depth_step) {
      const Index depth = std::min(depth_step, shape_.depth - k);
      const Pairs inputs = as_pairs(buffers.inputs, inputs_at(task.row, k),
                                    {shape_.a.row, shape_.a.column}, task.rows, depth);
      const Pairs weights = as_pairs(buffers.weight_pairs, weights_at(k, task.first),
                                     {shape_.b.column, shape_.b.row}, columns, depth);
      Lookahead ahead;
      look_past(ahead, task, k + depth, std::min(depth_step, shape_.depth - k - depth));
      ahead.spread_over(ceil_div(columns, kernel.columns) * (task.rows / 8));
      for (Index c = 0; c < columns; c += kernel.columns) {
        kernel.multiply({{inputs.data, inputs.run, task.rows, weights.data + c * weights.run,
                          weights.run, std::min(kernel.columns, columns - c), ceil_div(depth, 2),
                          output_ + task.row * shape_.columns + task.first + c, shape_.columns},
                         weights.step,
                         buffers.panel,
                         k > 0,
                         upcoming(task, k, depth, task.first + c, kernel.columns),
                         inputs.step,
                         &ahead});
      }
    }
  }

  /// Adds what comes after a pass and `upcoming` does not fetch: the weights from depth `k` on if
  /// they are transposed, and at the end what the epilogue needs.
  void look_past(Lookahead& ahead, const Task& task, Index k, Index depth) const {
    const Index columns = task.end - task.first;
    if (depth > 0 && shape_.b.column == 1)
      ahead.add_rows(weights_at(k, task.first), depth, shape_.b.row, columns);
    if (depth <= 0) epilogue_.look_at(ahead, task.row, task.rows, task.first, columns, output_);
  }

  const MatmulShape& shape_;
  Reals input_;
  const Stored* matrix_;
  float* output_;
  const Epilogue& epilogue_;
};

#if defined(__x86_64__)
#define ETCH_BF16 gnu::target("avx2,fma,avx512f,avx512dq,avx512bw,avx512vl,avx512bf16")

struct PairDots {
  using V = Vector<float, 16>;

  [[ETCH_BF16]] static void add(V& sums, const V& a, const V& b) {
    sums = _mm512_dpbf16_ps(sums, reinterpret_cast<__m512bh>(a), reinterpret_cast<__m512bh>(b));
  }
};

[[ETCH_BF16, gnu::flatten]] void multiply_pairs(const PanelTiles<float>& tiles) {
  PanelTiles<float>::run<64, PairDots>(tiles);
}
#endif

}  // namespace

PairKernel pair_kernel() {
#if defined(__x86_64__)
  if (active_isa() == Isa::avx512 && __builtin_cpu_supports("avx512bf16"))
    return {multiply_pairs, widest};
#endif
  return {};
}

bool suits_linear(const MatmulShape& shape, int threads) {
  // Its tasks are whole panels.
  const Index tasks = ceil_div(shape.rows, row_block) * ceil_div(shape.columns, widest);
  if (shape.rows > most_dot_rows<float> && 4 * round_up(tasks, threads) > 5 * tasks) return false;
  // With many rows and a small matrix, `Matmul` gains by packing it only once.
  return (shape.rows <= row_block || shape.depth * shape.columns > cached_weights) &&
         shape.b.row == 1 && shape.a.column == 1 && shape.depth >= 64 &&
         shape.columns >= 2 * widest;
}

Index linear_scratch_bytes(int threads) { return threads * bytes_of<Buffers>(); }

void linear(const MatmulShape& shape, Reals input, Reals matrix, float* output,
            const Workspace& workspace, const Epilogue& epilogue, const PairKernel& pairs) {
  if (shape.rows * shape.columns == 0) return;
  FloatStorage::visit(matrix.type, [&]<class Stored>(Stored) {
    Linear<Stored>(shape, input, static_cast<const Stored*>(matrix.data), output, epilogue)
        .run(workspace, pairs);
  });
}

}  // namespace etch::detail::host
