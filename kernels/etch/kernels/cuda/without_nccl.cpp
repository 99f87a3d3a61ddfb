// Stands in for nccl_communicator.cpp where NCCL is not found.
#include <etch/kernels/cuda/communicator.hpp>

namespace etch::detail::cuda {

const bool Communicator::is_built = false;

Communicator::Invitation Communicator::invite() { return {}; }

std::unique_ptr<Communicator> Communicator::join(const Invitation& /*invitation*/, int /*rank*/,
                                                 int /*size*/) {
  return nullptr;
}

}  // namespace etch::detail::cuda
