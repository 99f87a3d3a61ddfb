// Devices, their streams and their memory.
#pragma once

#include <etch/error.hpp>
#include <etch/kernels/cuda/context.hpp>
#include <mutex>
#include <vector>

namespace etch::detail::cuda {

/// Holds the back end's one lock, and makes a device current. Every call of CUDA is within one.
class Scope {
 public:
  /// Throws if there is no such device.
  explicit Scope(int device);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

 private:
  std::lock_guard<std::recursive_mutex> lock_;
  int previous_ = 0;
  int device_;
};

/// The work on one stream. It lasts as long as the process, though a user's stream may not: once a
/// call has ended, only `done` stands for its work.
struct Queue {
  int device;
  cudaStream_t stream;
  cudaEvent_t done = nullptr;
  BadIndex* bad_index = nullptr;
  BadIndex* report = nullptr;
  int* checks_have_run = nullptr;  // in pinned memory; see team.cpp

  /// Null is the device's own stream, which is ordered with CUDA's default stream.
  static Queue& of(int device, cudaStream_t stream);

  /// Begins a call. `cudaStreamPerThread` is another stream in each thread, so there this orders it
  /// after the last one.
  void resume() const;

  /// Ends a call.
  void mark() const;

  /// Orders what comes next after the calls so far on another queue.
  void follow(const Queue& other) const;

  /// Throws if a check is known to have failed, and lets later calls write again.
  void throw_if_check_failed() const;

  /// The same, but it gives the failure, which is all zeros if there is none.
  BadIndex take_failure() const;  // NOLINT(modernize-use-nodiscard)
};

cudaEvent_t make_event();

/// It does not wait.
bool has_happened(cudaEvent_t event);

// One for each device, made at its first use.
cublasLtContext* blas_of(int device);
cudnnContext* dnn_of(int device);

/// A stream that only records graphs, since not every stream can.
cudaStream_t recorder_of(int device);

/// Whether the current device would still have a sixteenth of its memory free after these bytes.
bool has_room_for(Index bytes);

/// At least `bytes` zeros, which last as long as the process.
const std::byte* zeros_of(int device, Index bytes);

/// Memory whose uses, and in the end its release, are ordered across queues.
class DeviceMemory {
 public:
  DeviceMemory() = default;
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory() { release(); }

  /// Readies at least `bytes` for a queue, or with `exact` just so many. Says whether they are new.
  bool reserve(const Queue& queue, Index bytes, bool exact = false);

  std::byte* use(const Queue& queue);

  /// The same for a queue that only reads it, and so does not wait for others that do.
  std::byte* read(const Queue& queue);

  /// Says that the user's own work on the last queue's stream may use it, which no event stands
  /// for.
  void lend() { lent_ = true; }

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] const Queue* last_user() const { return last_; }

 private:
  void release() noexcept;
  void hand_over(const Queue& queue);

  std::byte* data_ = nullptr;
  Index bytes_ = 0;
  const Queue* last_ = nullptr;
  std::vector<const Queue*> readers_;  // the other queues, since the last `use`
  bool lent_ = false;
};

/// In any direction, but see uploads.hpp.
void copy(const Queue& queue, void* to, const void* from, Index bytes, cudaMemcpyKind kind);

}  // namespace etch::detail::cuda
