// A chain of loops, run on one band of their first axis after another. A band stays in cache from
// loop to loop, so a softmax or a layer norm passes through memory once.
#include <algorithm>

#include "launchers.hpp"

namespace etch::detail {
namespace {

class ChainLauncher final : public Launcher {
 public:
  ChainLauncher(const Program& program, std::span<const Step> steps, const void* const* kernels) {
    for (const Step& step : steps) {
      const Work& work = step.work;
      Link& link =
          links_.emplace_back(Link{work, make_loop(work, kernels), make_loop(work, kernels)});
      link.whole.reserve(link.operands());
      link.last.reserve(link.operands());
      for (const ArrayId input : work.inputs) add_use(program, input, false);
      for (const ArrayId output : work.outputs) add_use(program, output, true);
    }
  }

  Index bind(const Geometry& geometry) override {
    plan_bands(geometry);
    return geometry.threads * host::Loop::most_scratch_per_thread;
  }

  [[nodiscard]] bool applies() const override { return band_ > 0; }

  void run(Operands operands, const Workspace& workspace) const override {
    const Index bands = ceil_div(rows_, band_);
    host::parallel_for(workspace.threads, bands, [&](Index begin, Index end, int thread) {
      const Workspace own{1, workspace.scratch + thread * host::Loop::most_scratch_per_thread};
      for (Index band = begin; band < end; ++band) {
        std::size_t next = 0;
        for (const Link& link : links_) {
          std::byte* data[max_operands];
          for (std::size_t k = 0; k < link.operands(); ++k, ++next) {
            data[k] = operands.data[next] + band * band_ * uses_[next].row_bytes;
          }
          (band + 1 < bands ? link.whole : link.last).run(data, own);
        }
      }
    });
  }

 private:
  struct Link {
    const Work& work;
    host::Loop whole;
    host::Loop last;  // for the last band, which may be short

    [[nodiscard]] std::size_t operands() const { return work.inputs.size() + work.outputs.size(); }
  };

  struct Use {
    ArrayId array;
    std::size_t link;
    std::size_t first;  // the first use of the same memory
    bool written;       // in that one: whether any of them writes
    Index row_bytes = 0;
  };

  void plan_bands(const Geometry& geometry) {
    const Program& program = geometry.program;
    rows_ = sizes_view(program.plan.shape(links_[0].work.space), geometry.bindings).sizes[0];
    band_ = 0;
    const Index bytes = rows_ < 2 ? 0 : bytes_per_row(geometry);
    if (bytes == 0 || bytes > 2 * band_bytes || rows_ * bytes < 2 * band_bytes * geometry.threads)
      return;
    const Index band = std::max<Index>(1, band_bytes / bytes);
    const Index bands = ceil_div(rows_, band);
    if (bands % geometry.threads != 0 && bands < Index{3} * geometry.threads) return;
    band_ = band;
    for (Link& link : links_) {
      LoopShape shape = loop_shape_of(geometry, link.work);
      shape.space.sizes[0] = band;
      link.whole.plan(shape.space, shape.operands(), 1);
      shape.space.sizes[0] = rows_ - (bands - 1) * band;
      link.last.plan(shape.space, shape.operands(), 1);
    }
  }

  void add_use(const Program& program, ArrayId array, bool writes) {
    const auto same = std::ranges::find(uses_, program.owner_of(array), [&](const Use& use) {
      return program.owner_of(use.array);
    });
    const auto first = static_cast<std::size_t>(same - uses_.begin());
    uses_.push_back({array, links_.size() - 1, first, false});
    uses_[first].written = uses_[first].written || writes;
  }

  /// Gives 0 unless all memory that is written is used by each row in a stretch of its own.
  Index bytes_per_row(const Geometry& geometry) {
    const Program& program = geometry.program;
    Index total = 0;
    for (Use& use : uses_) {
      const View space =
          sizes_view(program.plan.shape(links_[use.link].work.space), geometry.bindings);
      const View view = broadcast_view(geometry.views[use.array], space);
      if (view.count() == 0) return 0;
      use.row_bytes = view.strides[0] * size_of(program.node_of(use.array).type);
      const Use& first = uses_[use.first];
      if (&use == &first) total += std::abs(use.row_bytes);
      Index lowest = view.offset;
      Index highest = view.offset;
      for (int a = 1; a < view.rank; ++a) {
        (view.strides[a] < 0 ? lowest : highest) += view.strides[a] * (view.sizes[a] - 1);
      }
      const bool apart =
          lowest >= 0 && highest < view.strides[0] && use.row_bytes == first.row_bytes;
      if (first.written && !apart) return 0;
    }
    return total;
  }

  std::vector<Link> links_;
  std::vector<Use> uses_;
  Index rows_ = 0;
  Index band_ = 0;
};

}  // namespace

std::unique_ptr<Launcher> make_chain_launcher(const Program& program, std::span<const Step> steps,
                                              const void* const* kernels) {
  return std::make_unique<ChainLauncher>(program, steps, kernels);
}

}  // namespace etch::detail
