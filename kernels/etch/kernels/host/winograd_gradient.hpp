// One thread's share of a weight gradient by Winograd's transforms.
#pragma once

#include <etch/kernels/host/gradient_task.hpp>
#include <etch/kernels/host/scratch.hpp>
#include <etch/kernels/host/winograd_products.hpp>
#include <etch/kernels/host/winograd_tiles.hpp>

namespace etch::detail::host::winograd {

class GradientSums {
 public:
  /// The most channels and filters of a task, whose sums then stay in the second-level cache.
  static Index most_channels(const Window& window);
  static Index most_filters(const Window& window);

  GradientSums(Scratch& scratch, const Window& window);

  /// It also adds to each filter's error scale, by which `gradient_is_accurate` judges the result.
  void run(const GradientTask<float>& task);

 private:
  void transform_inputs(const GradientTask<float>& task, Index first, Index count);
  void transform_outputs(const GradientTask<float>& task, Index count, Index filter, Index filters);
  void look_at_share(const GradientTask<float>& task, Index first, Index count, Index share,
                     Index shares);

  Tiles tiles_;
  const PlaneTerms& terms_;
  Transforms transforms_;
  Index most_tiles_;
  Planes inputs_;
  Planes outputs_;  // for one line of filters
  Planes sums_;     // for the first line of filters; those for the others follow
  float* zeros_;
  float** output_cells_;  // of each tile
  float* input_norms_;    // likewise
  float* squares_;
  Lookahead ahead_;
};

}  // namespace etch::detail::host::winograd
