// The weight gradient is the product of the transposed patches and the output's gradient, summed
// over all positions. Threads share out the filters, and then the positions if there are too few.
#include <etch/kernels/host/convolution.hpp>
#include <etch/kernels/host/patches.hpp>
#include <etch/kernels/host/product.hpp>

namespace etch::detail::host {
namespace {

/// How the work is cut. A block is some filters of one group, and a part is some positions.
struct Split {
  Index rows;     // of a block: the weights of one filter
  Index filters;  // of one group
  Index step;     // the filters of a block
  Index blocks_per_group;
  Index blocks;
  Index parts;

  Split(const Window& window, int threads)
      : rows(window.taps() * (window.channels / window.groups)),
        filters(window.filters / window.groups),
        step(std::min(filters, even_block(filters, 2 * widest_panel, widest_panel))),
        blocks_per_group(ceil_div(filters, std::max<Index>(step, 1))),
        blocks(window.groups * blocks_per_group),
        parts(count_parts(window, threads)) {}

  /// Each part costs a copy of the weights. Small ones allow spare parts, which even out the load.
  [[nodiscard]] Index count_parts(const Window& window, int threads) const {
    if (threads == 1 || blocks == 0) return 1;
    if (window.weights() <= Index{32} * 1024) return ceil_div(Index{8} * threads, blocks);
    return blocks % threads == 0 || blocks >= Index{6} * threads ? 1 : ceil_div(threads, blocks);
  }

  [[nodiscard]] Index group(Index block) const { return block / blocks_per_group; }
  [[nodiscard]] Index column(Index block) const { return block % blocks_per_group * step; }
  [[nodiscard]] Index first_filter(Index block) const {
    return group(block) * filters + column(block);
  }
  [[nodiscard]] Index columns(Index block) const { return std::min(step, filters - column(block)); }
  [[nodiscard]] Index block_size() const { return round_up(rows * step, 16); }
};

template <class T>
struct Buffers {
  Patches<T> patches;
  Index* sum_rows;
  T* packed;
  T* sums;

  Buffers(Scratch& scratch, const Window& window, const Split& split)
      : patches(scratch, window),
        sum_rows(scratch.take<Index>(split.rows)),
        packed(scratch.take<T>(Boxes::max_positions * round_up(split.step, widest_panel))),
        sums(scratch.take<T>(split.parts == 1 ? split.block_size() : 0)) {}
};

/// The bytes in front of the workers' buffers, for the parts' sums.
template <class T>
Index shared_bytes(const Split& split) {
  return split.parts == 1 ? 0 : split.parts * split.blocks * split.block_size() * Index{sizeof(T)};
}

}  // namespace

template <class T>
Index WeightGradient<T>::scratch_bytes(const Window& window, int threads) {
  const auto bytes = [&](int team) {
    const Split split(window, team);
    return shared_bytes<T>(split) + team * bytes_of<Buffers<T>>(window, split);
  };
  return std::max(bytes(1), bytes(threads));
}

template <class T>
void WeightGradient<T>::run(const Window& window, const T* input, const T* output_gradient,
                            T* gradient, const Workspace& workspace) {
  const int threads = threads_for_products(
      workspace.threads, static_cast<double>(window.batch * window.output_cells()) *
                             static_cast<double>(window.weights()));
  const Split split(window, threads);
  const Boxes boxes(window, split.parts == 1 ? 1 : 2 * split.parts);
  const Multiplier<T> kernel = multiplier<T>();
  const auto part_sums = [&](Index task) {
    return reinterpret_cast<T*>(workspace.scratch) + task * split.block_size();
  };
  const auto write_out = [&](Index block, const T* sums, Index row, Index rows) {
    copy_matrix(gradient + split.first_filter(block) * split.rows + row, {1, split.rows},
                sums + row * split.step, {split.step, 1}, rows, split.columns(block), sizeof(T));
  };

  parallel_for(threads, split.parts * split.blocks, [&](Index begin, Index end, int worker) {
    auto buffers =
        layout_for<Buffers<T>>(worker, workspace.scratch + shared_bytes<T>(split), window, split);
    for (Index r = 0; r < split.rows; ++r) buffers.sum_rows[r] = r * split.step;
    for (Index task = begin; task < end; ++task) {
      const Index part = task / split.blocks;
      const Index block = task % split.blocks;
      T* sums = split.parts == 1 ? buffers.sums : part_sums(task);
      std::fill_n(sums, split.block_size(), T{});
      const Index last = boxes.count() * (part + 1) / split.parts;
      for (Index b = boxes.count() * part / split.parts; b < last; ++b) {
        const Box box = boxes[b];
        buffers.patches.select(window, input, box, split.group(block),
                               Patches<T>::Order::taps_last);
        const T* right = output_gradient + box.first * window.filters + split.first_filter(block);
        Panels<T> panels = kernel.panels(buffers.packed, box.count, split.columns(block));
        if (panels.width == window.filters && panels.columns == window.filters) {
          panels.data = const_cast<T*>(right);  // it is one panel already
        } else {
          panels.pack(0, box.count, right, {window.filters, 1});
        }
        kernel.multiply({split.rows, buffers.patches.data(), buffers.patches.taps(),
                         buffers.patches.positions(), panels, sums, buffers.sum_rows, true});
      }
      if (split.parts == 1) write_out(block, sums, 0, split.rows);
    }
  });
  if (split.parts == 1) return;

  const int merging = threads_for_elements(threads, split.parts * window.weights());
  parallel_for(merging, split.rows, [&](Index begin, Index end, int) {
    for (Index block = 0; block < split.blocks; ++block) {
      T* total = part_sums(block);
      for (Index part = 1; part < split.parts; ++part) {
        const T* sums = part_sums(part * split.blocks + block);
#pragma omp simd
        for (Index i = begin * split.step; i < end * split.step; ++i) total[i] += sums[i];
      }
      write_out(block, total, begin, end - begin);
    }
  });
}

template struct WeightGradient<float>;
template struct WeightGradient<double>;

}  // namespace etch::detail::host
