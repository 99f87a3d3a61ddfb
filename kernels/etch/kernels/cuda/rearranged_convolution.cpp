#include <etch/kernels/cuda/rearranged_convolution.hpp>

namespace etch::detail::cuda {
namespace {

// These are fixed, so that the method depends on the sizes of this call alone.
constexpr Index cudnn_budget = Index{256} << 20;
constexpr Index unfold_budget = Index{128} << 20;

void copy_bytes(const Context& context, void* to, const void* from, Index bytes) {
  check(cudaMemcpyAsync(to, from, static_cast<std::size_t>(bytes), cudaMemcpyDeviceToDevice,
                        context.stream),
        "cudaMemcpyAsync");
}

struct FreeInOrder {
  cudaStream_t stream;

  void operator()(void* memory) const { cudaFreeAsync(memory, stream); }
};

}  // namespace

RearrangedConvolution::RearrangedConvolution(const Context& context, const ArrayForm& wanted,
                                             Face face, const Window& window,
                                             const std::array<TypedLayout, 3>& arrays)
    : result_(face == Face::input     ? 0
              : face == Face::weights ? 1
                                      : 2) {
  const ArrayForm plain{computed_type(wanted.type), false};
  if (context.dnn != nullptr)
    method_ = plan_with_cudnn(context, wanted, face, window, cudnn_budget);
  const ArrayForm form = method_ ? wanted : plain;
  if (context.dnn != nullptr && form != wanted)
    method_ = plan_with_cudnn(context, form, face, window, cudnn_budget);
  if (!method_) {
    method_ = plan_with_unfold(form.type, face, window, unfold_budget);
    needs_alignment_ = false;
  }
  for (std::size_t k = 0; k < arrays.size(); ++k) {
    const auto& [type, layout] = arrays[k];
    const AxisOrder order = form.channels_last ? channels_last(layout.rank) : row_major;
    Array& array = arrays_[k];
    array.bytes = layout.count() * size_of(form.type);
    if (type == form.type && layout.is_dense(order)) continue;
    array.copy = k == result_
                     ? std::make_unique<Copy>(form.type, layout.dense(order), type, layout)
                     : std::make_unique<Copy>(type, layout, form.type, layout.dense(order));
    array.offset = copied_bytes_;
    copied_bytes_ += round_up(array.bytes, 256);
  }
}

/// Only a slice or a user's memory can be misaligned. That is too rare to keep scratch for, so its
/// copy gets memory for just this call.
void RearrangedConvolution::run(const Context& context, const ConvolutionArrays& arrays,
                                std::byte* scratch) const {
  void* const given[] = {arrays.input, arrays.weights, arrays.output};
  void* taken[3] = {};
  std::unique_ptr<void, FreeInOrder> aligned[3];
  for (std::size_t k = 0; k < 3; ++k) {
    const Array& array = arrays_[k];
    taken[k] = array.copy ? scratch + array.offset : given[k];
    if (array.copy && k != result_) array.copy->run(context.stream, given[k], taken[k]);
    if (!needs_alignment_ || is_aligned(taken[k], cudnn_alignment)) continue;
    check(cudaMallocAsync(&taken[k], static_cast<std::size_t>(array.bytes), context.stream),
          "cudaMallocAsync");
    aligned[k] = {taken[k], {context.stream}};
    if (k != result_) copy_bytes(context, taken[k], given[k], array.bytes);
  }
  method_->run(context, {taken[0], taken[1], taken[2]}, scratch + copied_bytes_);
  const Array& result = arrays_[result_];
  if (result.copy) result.copy->run(context.stream, taken[result_], given[result_]);
  if (aligned[result_]) copy_bytes(context, given[result_], taken[result_], result.bytes);
}

}  // namespace etch::detail::cuda
