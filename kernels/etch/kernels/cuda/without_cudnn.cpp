// Stands in for cudnn_convolution.cpp where cuDNN is not found.
#include <etch/kernels/cuda/convolution.hpp>

namespace etch::detail::cuda {

cudnnContext* create_dnn() { return nullptr; }

std::unique_ptr<Convolution> plan_with_cudnn(const Context& /*context*/, const ArrayForm& /*form*/,
                                             Face /*face*/, const Window& /*window*/,
                                             Index /*budget*/) {
  return nullptr;
}

}  // namespace etch::detail::cuda
