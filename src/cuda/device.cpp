#include "device.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <etch/kernels/cuda/average.hpp>
#include <etch/kernels/cuda/convolution.hpp>
#include <etch/kernels/cuda/matmul.hpp>
#include <map>

#include "../run/geometry.hpp"

namespace etch::detail::cuda {
namespace {

struct Device {
  cudaStream_t own = nullptr;
  cudaStream_t recorder = nullptr;
  cudaMemPool_t pool = nullptr;
  cublasLtContext* blas = nullptr;
  cudnnContext* dnn = nullptr;
  std::map<unsigned long long, Queue> queues;  // by the stream's id, which is never used again
  std::map<std::size_t, void*> zeros;
};

struct Registry {
  std::recursive_mutex mutex;
  std::map<int, Device> devices;
};

/// It is never destroyed, since CUDA may have shut down by then.
Registry& registry() {
  static auto* const all = new Registry;
  return *all;
}

void require_device(int device) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) {
    cudaGetLastError();
    throw Error(std::string("Cuda: there is no usable GPU: ") +
                cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status));
  }
  if (device < 0 || device >= count) {
    throw Error("Cuda: there is no device " + std::to_string(device) + "; they are 0 to " +
                std::to_string(count - 1));
  }
}

/// Whether the process has a context on a device. Only the driver can say so without making one. An
/// emulator has no driver.
bool has_context(int device) {
  using State = int(int device, unsigned* flags, int* active);
  static auto* const state = reinterpret_cast<State*>(
      dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuDevicePrimaryCtxGetState"));
  unsigned flags = 0;
  int active = 0;
  return state == nullptr || state(device, &flags, &active) != 0 || active != 0;
}

/// CUDA's own pool gives freed memory back at each wait, which makes the next allocation slow.
cudaMemPool_t pool_of(int device) {
  cudaMemPool_t& pool = registry().devices[device].pool;
  if (pool != nullptr) return pool;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  check(cudaMemPoolCreate(&pool, &properties), "cudaMemPoolCreate");
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  std::uint64_t kept = total / 4;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept),
        "cudaMemPoolSetAttribute");
  return pool;
}

[[noreturn]] void throw_failure(const BadIndex& found) {
  if (found.role >= 0)
    throw_bad_index(found.index, found.limit, static_cast<dsl::IndexRole>(found.role));
  const auto fault = static_cast<ExchangeFault>(found.role);
  throw Error(std::string("all_reduce_mean: ") +
              (fault == ExchangeFault::lost_rank ? "a rank was lost"
               : fault == ExchangeFault::other_rank
                   ? "an index was out of range on another rank"
                   : "the weight of a rank is negative or not finite"));
}

template <class T>
T* pinned() {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, sizeof(T), cudaHostAllocMapped), "cudaHostAlloc");
  return new (memory) T{};
}

}  // namespace

void fail(const char* what, const char* cause) {
  throw Error(std::string("Cuda: ") + what + " failed: " + cause);
}

void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would report it again
  fail(what, cudaGetErrorString(status));
}

Scope::Scope(int device) : lock_(registry().mutex), device_(device) {
  if (!registry().devices.contains(device)) require_device(device);
  check(cudaGetDevice(&previous_), "cudaGetDevice");
  if (previous_ != device) check(cudaSetDevice(device), "cudaSetDevice");
  registry().devices.try_emplace(device);
}

/// Choosing a device makes a context on it, of hundreds of megabytes. A thread that has never
/// chosen one has device 0, which may be another process's.
Scope::~Scope() {
  if (previous_ != device_ && has_context(previous_)) cudaSetDevice(previous_);
}

Queue& Queue::of(int device, cudaStream_t stream) {
  Device& state = registry().devices[device];
  if (state.own == nullptr) check(cudaStreamCreate(&state.own), "cudaStreamCreate");
  if (stream == nullptr) stream = state.own;
  unsigned long long id = 0;
  check(cudaStreamGetId(stream, &id), "cudaStreamGetId");
  if (const auto known = state.queues.find(id); known != state.queues.end()) return known->second;

  Queue queue{device, stream, make_event()};
  check(cudaMalloc(reinterpret_cast<void**>(&queue.bad_index), sizeof(BadIndex)), "cudaMalloc");
  check(cudaMemsetAsync(queue.bad_index, 0, sizeof(BadIndex), stream), "cudaMemsetAsync");
  queue.report = pinned<BadIndex>();
  queue.checks_have_run = pinned<int>();
  queue.mark();
  return state.queues.emplace(id, queue).first->second;
}

void Queue::resume() const {
  if (stream == cudaStreamPerThread)
    check(cudaStreamWaitEvent(stream, done), "cudaStreamWaitEvent");
}

void Queue::mark() const { check(cudaEventRecord(done, stream), "cudaEventRecord"); }

void Queue::follow(const Queue& other) const {
  if (&other != this) check(cudaStreamWaitEvent(stream, other.done), "cudaStreamWaitEvent");
}

void Queue::throw_if_check_failed() const {
  if (const BadIndex found = take_failure(); found.raised != 0) throw_failure(found);
}

BadIndex Queue::take_failure() const {
  if (*static_cast<volatile int*>(&report->raised) == 0) return {};
  check(cudaEventSynchronize(done), "waiting for the device");
  const BadIndex found = std::exchange(*report, {});
  const Queue& own = of(device, nullptr);
  check(cudaMemsetAsync(bad_index, 0, sizeof(BadIndex), own.stream), "cudaMemsetAsync");
  check(cudaStreamSynchronize(own.stream), "waiting for the device");
  return found;
}

cudaEvent_t make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreate");
  return event;
}

bool has_happened(cudaEvent_t event) {
  const cudaError_t status = cudaEventQuery(event);
  if (status != cudaErrorNotReady) check(status, "waiting for the device");
  if (cudaPeekAtLastError() == cudaErrorNotReady) forget_last_error();
  return status == cudaSuccess;
}

cublasLtContext* blas_of(int device) {
  cublasLtContext*& blas = registry().devices[device].blas;
  return blas != nullptr ? blas : blas = create_blas();
}

cudnnContext* dnn_of(int device) {
  cudnnContext*& dnn = registry().devices[device].dnn;
  return dnn != nullptr ? dnn : dnn = create_dnn();
}

cudaStream_t recorder_of(int device) {
  cudaStream_t& stream = registry().devices[device].recorder;
  if (stream == nullptr)
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
  return stream;
}

bool has_room_for(Index bytes) {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return free >= static_cast<std::size_t>(bytes) + total / 16;
}

const std::byte* zeros_of(int device, Index bytes) {
  const std::size_t size = std::bit_ceil(static_cast<std::size_t>(bytes));
  void*& zeros = registry().devices[device].zeros[size];
  if (zeros == nullptr) {
    cudaStream_t stream = Queue::of(device, nullptr).stream;
    check(cudaMalloc(&zeros, size), "cudaMalloc");
    check(cudaMemsetAsync(zeros, 0, size, stream), "cudaMemsetAsync");
    check(cudaStreamSynchronize(stream), "waiting for the device");
  }
  return static_cast<const std::byte*>(zeros);
}

bool DeviceMemory::reserve(const Queue& queue, Index bytes, bool exact) {
  bytes = std::max<Index>(bytes, 1);  // kernels are never given a null address
  if (data_ != nullptr && last_->device == queue.device &&
      (exact ? bytes_ == bytes : bytes_ >= bytes)) {
    use(queue);
    return false;
  }
  release();
  void* memory = nullptr;
  const cudaError_t status = cudaMallocFromPoolAsync(&memory, static_cast<std::size_t>(bytes),
                                                     pool_of(queue.device), queue.stream);
  if (status != cudaSuccess) {
    check(status, ("allocating " + std::to_string(bytes) + " bytes on device " +
                   std::to_string(queue.device))
                      .c_str());
  }
  data_ = static_cast<std::byte*>(memory);
  bytes_ = bytes;
  last_ = &queue;
  return true;
}

std::byte* DeviceMemory::use(const Queue& queue) {
  if (&queue != last_ || !readers_.empty()) hand_over(queue);
  return data_;
}

std::byte* DeviceMemory::read(const Queue& queue) {
  if (&queue == last_ || std::ranges::count(readers_, &queue) > 0) return data_;
  if (lent_) return use(queue);
  queue.follow(*last_);
  readers_.push_back(&queue);
  return data_;
}

/// The stream of a loan may be gone by now. So unless it is etch's own, all the device is waited
/// for.
void DeviceMemory::hand_over(const Queue& queue) {
  if (std::exchange(lent_, false)) {
    if (last_ == &Queue::of(last_->device, nullptr)) {
      last_->mark();
    } else {
      check(cudaDeviceSynchronize(), "waiting for the device");
    }
  }
  for (const Queue* reader : readers_) queue.follow(*reader);
  readers_.clear();
  queue.follow(*std::exchange(last_, &queue));
}

void DeviceMemory::release() noexcept {
  if (data_ == nullptr) return;
  try {
    const Scope scope(last_->device);
    const Queue& own = Queue::of(last_->device, nullptr);
    hand_over(own);
    check(cudaFreeAsync(data_, own.stream), "cudaFreeAsync");
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The device has failed, or CUDA has shut down. Either way the memory is gone.
  }
  data_ = nullptr;
}

void copy(const Queue& queue, void* to, const void* from, Index bytes, cudaMemcpyKind kind) {
  if (bytes == 0) return;
  check(cudaMemcpyAsync(to, from, static_cast<std::size_t>(bytes), kind, queue.stream),
        "cudaMemcpyAsync");
}

}  // namespace etch::detail::cuda
