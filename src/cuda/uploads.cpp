#include "uploads.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <map>
#include <utility>
#include <vector>

namespace etch::detail::cuda {
namespace {

class Ring {
 public:
  /// A ring holds at least four uploads, and so larger ones go in pieces.
  static constexpr Index largest_piece = Index{64} << 20;

  void send(const Queue& queue, std::byte* to, const std::byte* from, Index bytes) {
    if (4 * bytes > capacity_) grow(4 * bytes);
    if (position_ % capacity_ + bytes > capacity_) position_ = round_up(position_, capacity_);
    while (!sent_.empty() && (sent_.front().position + capacity_ < position_ + bytes ||
                              sent_.size() >= most_pending)) {
      retire_oldest();
    }
    if (spare_events_.empty()) spare_events_.push_back(make_event());
    std::byte* staged = memory_ + position_ % capacity_;
    std::memcpy(staged, from, static_cast<std::size_t>(bytes));
    copy(queue, to, staged, bytes, cudaMemcpyHostToDevice);
    sent_.push_back({position_, spare_events_.back()});
    spare_events_.pop_back();
    position_ += round_up(bytes, 256);
    check(cudaEventRecord(sent_.back().done, queue.stream), "cudaEventRecord");
  }

 private:
  static constexpr Index least_capacity = Index{8} << 20;
  static constexpr std::size_t most_pending = 4096;

  struct Sent {
    Index position;  // counted without wrapping around
    cudaEvent_t done;
  };

  /// The smaller ring is kept, since freeing pinned memory waits for the whole device.
  void grow(Index bytes) {
    const std::size_t capacity =
        std::bit_ceil(static_cast<std::size_t>(std::max(bytes, least_capacity)));
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, capacity, cudaHostAllocDefault), "allocating pinned memory");
    memory_ = static_cast<std::byte*>(memory);
    capacity_ = static_cast<Index>(capacity);
    position_ = 0;
    for (const Sent& each : std::exchange(sent_, {})) spare_events_.push_back(each.done);
  }

  void retire_oldest() {
    cudaEvent_t done = sent_.front().done;
    if (!has_happened(done)) check(cudaEventSynchronize(done), "waiting for the device");
    spare_events_.push_back(done);
    sent_.pop_front();
  }

  std::byte* memory_ = nullptr;
  Index capacity_ = 0;
  Index position_ = 0;
  std::deque<Sent> sent_;
  std::vector<cudaEvent_t> spare_events_;
};

}  // namespace

void upload(const Queue& queue, void* to, const void* from, Index bytes) {
  static auto* const rings = new std::map<int, Ring>;  // never destroyed, as CUDA may end first
  for (Index done = 0; done < bytes; done += Ring::largest_piece) {
    (*rings)[queue.device].send(queue, static_cast<std::byte*>(to) + done,
                                static_cast<const std::byte*>(from) + done,
                                std::min(bytes - done, Ring::largest_piece));
  }
}

}  // namespace etch::detail::cuda
