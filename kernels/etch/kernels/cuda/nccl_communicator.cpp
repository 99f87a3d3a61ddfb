#include <nccl.h>

#include <bit>
#include <etch/kernels/cuda/communicator.hpp>
#include <utility>

namespace etch::detail::cuda {
namespace {

void check(ncclResult_t status, const char* what) {
  if (status != ncclSuccess) fail(what, ncclGetErrorString(status));
}

constexpr ncclDataType_t code_of(float /*zero*/) { return ncclFloat32; }
constexpr ncclDataType_t code_of(double /*zero*/) { return ncclFloat64; }

class Nccl final : public Communicator {
 public:
  explicit Nccl(ncclComm_t handle) : handle_(handle) {}

  void sum(DType type, void* data, Index count, cudaStream_t stream) override {
    const auto code = RealTypes::visit(type, [](auto zero) { return code_of(zero); });
    check(
        ncclAllReduce(data, data, static_cast<std::size_t>(count), code, ncclSum, handle_, stream),
        "ncclAllReduce");
  }

  [[nodiscard]] const char* failure() override {
    if (handle_ == nullptr) return "the link has been closed";
    ncclResult_t state = ncclSuccess;
    check(ncclCommGetAsyncError(handle_, &state), "ncclCommGetAsyncError");
    return state == ncclSuccess ? nullptr : ncclGetErrorString(state);
  }

  void abort() override {
    if (handle_ != nullptr) ncclCommAbort(std::exchange(handle_, nullptr));
  }

 private:
  ncclComm_t handle_;
};

}  // namespace

const bool Communicator::is_built = true;

Communicator::Invitation Communicator::invite() {
  ncclUniqueId id{};
  check(ncclGetUniqueId(&id), "ncclGetUniqueId");
  return std::bit_cast<Invitation>(id);
}

std::unique_ptr<Communicator> Communicator::join(const Invitation& invitation, int rank, int size) {
  ncclComm_t handle = nullptr;
  const ncclResult_t status =
      ncclCommInitRank(&handle, size, std::bit_cast<ncclUniqueId>(invitation), rank);
  if (status == ncclInvalidUsage) return nullptr;
  check(status, "ncclCommInitRank");
  return std::make_unique<Nccl>(handle);
}

}  // namespace etch::detail::cuda
