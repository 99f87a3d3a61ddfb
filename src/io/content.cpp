#include "content.hpp"

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <thread>

namespace etch::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_stream_bytes = std::size_t{2} << 30;

std::vector<std::byte> read_to_end(int descriptor) {
  constexpr std::size_t step = 1 << 16;
  std::vector<std::byte> bytes;
  for (;;) {
    const std::size_t size = bytes.size();
    if (size >= max_stream_bytes)
      throw Refusal("it is no regular file, and passes the limit of 2 GiB");
    bytes.resize(size + step);
    const ssize_t got = read(descriptor, &bytes[size], step);
    if (got < 0 && errno != EINTR) refuse_with_errno();
    bytes.resize(size + static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
    if (got == 0) return bytes;
  }
}

std::chrono::nanoseconds time_of(const timespec& time) {
  // Unsigned, since a file's date may lie beyond the 292 years that the count holds.
  return std::chrono::nanoseconds(static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000U +
                                  static_cast<std::uint64_t>(time.tv_nsec));
}

/// Returns once any write that could still change the file would also change its `status`.
void wait_for_writes(int file, const struct stat& status) {
  // Time stamps come from a clock that ticks every few milliseconds, so a second write within one
  // tick would not show. A stamp that is further ahead is from another machine's clock.
  const std::chrono::nanoseconds stamp = time_of(status.st_ctim);
  for (timespec now = {}; clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0;) {
    if (stamp < time_of(now) || stamp > time_of(now) + 20ms) break;
    std::this_thread::sleep_for(500us);
  }
  // A write stamps the file as it begins. Reads do not wait for its end, but this kind of seek
  // does.
  lseek(file, 0, SEEK_DATA);
}

[[noreturn]] void refuse_changed() {
  throw Refusal("the file changed while it was being read; load it again once it is written");
}

}  // namespace

Content::Content(const Source& source)
    : path_(source.path), memory_(source.bytes), size_(memory_.size()) {
  if (source.in_memory) return;
  Descriptor file(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file || fstat(file.get(), &opened_) != 0) refuse_with_errno();
  if (S_ISCHR(opened_.st_mode)) throw Refusal("it is a device, not a file");
  if (S_ISREG(opened_.st_mode)) {
    wait_for_writes(file.get(), opened_);
    file_ = std::move(file);
    size_ = static_cast<std::size_t>(opened_.st_size);
  } else {
    memory_ = piped_ = read_to_end(file.get());
    size_ = memory_.size();
  }
}

void Content::read(std::size_t at, std::span<std::byte> to) const {
  if (!file_) {
    std::ranges::copy(memory_.subspan(at, to.size()), to.begin());
    return;
  }
  for (std::size_t done = 0; done < to.size();) {
    const ssize_t got =
        pread(file_.get(), &to[done], to.size() - done, static_cast<off_t>(at + done));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) refuse_with_errno();
    if (got == 0) refuse_changed();
    done += static_cast<std::size_t>(got);
  }
}

std::vector<std::byte> Content::read(std::size_t at, std::size_t count) const {
  std::vector<std::byte> bytes(std::min(count, size_ - at));
  read(at, bytes);
  return bytes;
}

void Content::check_unchanged() const {
  if (!file_) return;
  struct stat now = {};
  if (fstat(file_.get(), &now) != 0) refuse_with_errno();
  if (now.st_size != opened_.st_size || time_of(now.st_mtim) != time_of(opened_.st_mtim))
    refuse_changed();
  if (time_of(now.st_ctim) == time_of(opened_.st_ctim)) return;
  // A writer may set the modification time back, as `cp -p` does, but not the time of the last
  // change. That one also moves with the file's names and permissions, which do no harm.
  const auto attributes = [](const struct stat& s) {
    return std::tuple(s.st_dev, s.st_ino, s.st_nlink, s.st_mode, s.st_uid, s.st_gid);
  };
  if (stat(path_.c_str(), &now) == 0 && attributes(now) == attributes(opened_)) refuse_changed();
}

std::uint64_t read_number(Bytes bytes, std::size_t at, std::size_t size, bool big_endian) {
  std::uint64_t number = 0;
  for (std::size_t k = 0; k < size; ++k) {
    number =
        number << 8U | std::to_integer<std::uint64_t>(bytes[at + (big_endian ? k : size - 1 - k)]);
  }
  return number;
}

}  // namespace etch::detail
