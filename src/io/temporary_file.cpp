// A temporary name is ".etch-MACHINE-RANDOM.tmp". It leaves out the final name, which may already
// be as long as a name can be.
#include "temporary_file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <cerrno>
#include <cstdio>
#include <ctime>
#include <memory>
#include <random>

#include "refusal.hpp"

namespace etch::detail {
namespace {

constexpr std::string_view prefix = ".etch-";
constexpr std::string_view suffix = ".tmp";

/// A file without a name can be given one only through this folder.
constexpr const char* open_files = "/proc/self/fd/";

std::string prefix_of_this_machine() {
  utsname system = {};
  uname(&system);
  return std::string(prefix) + std::to_string(std::hash<std::string_view>{}(system.nodename)) + "-";
}

std::string unique_name() {
  std::random_device random;
  const std::uint64_t number = std::uniform_int_distribution<std::uint64_t>{}(random);
  return prefix_of_this_machine().append(std::to_string(number)).append(suffix);
}

/// Some network file systems do not show one machine's locks to another, and some have no locks.
/// So a file counts as abandoned at once only if it is from this machine, and else after an hour.
void remove_if_abandoned(int folder, const char* name) {
  constexpr std::time_t hour = 3600;
  const Descriptor file(openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status = {};
  if (!file || fstat(file.get(), &status) != 0) return;
  const bool unlocked = flock(file.get(), LOCK_SH | LOCK_NB) == 0;
  if (!unlocked && errno == EWOULDBLOCK) return;
  if ((unlocked && std::string_view(name).starts_with(prefix_of_this_machine())) ||
      status.st_mtime < std::time(nullptr) - hour) {
    unlinkat(folder, name, 0);
  }
}

/// A folder of n thousand files is searched only at every nth call, so that filling a folder does
/// not take quadratic time.
void remove_abandoned_files(int folder) {
  thread_local ino_t last_folder = 0;
  thread_local int calls_to_skip = 0;
  struct stat status = {};
  if (fstat(folder, &status) != 0) return;
  if (std::exchange(last_folder, status.st_ino) == status.st_ino && calls_to_skip-- > 0) return;

  const int readable = openat(folder, ".", O_RDONLY | O_CLOEXEC);
  if (readable < 0) return;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(readable), closedir);
  if (!listing) {
    close(readable);
    return;
  }
  int entries = 0;
  for (; const dirent* entry = readdir(listing.get()); ++entries) {
    const std::string_view name = entry->d_name;
    if (name.starts_with(prefix) && name.ends_with(suffix))
      remove_if_abandoned(folder, entry->d_name);
  }
  calls_to_skip = entries / 1000;
}

void lock(const Descriptor& file) {
  while (flock(file.get(), LOCK_EX) != 0 && errno == EINTR) continue;
}

}  // namespace

TemporaryFile::TemporaryFile(int folder, mode_t mode) : folder_(folder) {
  remove_abandoned_files(folder);
  if (access(open_files, X_OK) == 0)
    file_ = Descriptor(openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  if (file_) {
    lock(file_);
    return;
  }
  // Until it is locked, another process may take the file for abandoned, and remove it.
  do {
    name_ = unique_name();
    Descriptor file(openat(folder, name_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
    if (!file) refuse_with_errno();
    file_ = std::move(file);
    lock(file_);
  } while (faccessat(folder, name_.c_str(), F_OK, AT_EACCESS) != 0 && errno == ENOENT);
}

TemporaryFile::~TemporaryFile() {
  if (!name_.empty()) unlinkat(folder_, name_.c_str(), 0);
}

void TemporaryFile::rename_to(const std::string& name) {
  if (name_.empty()) {  // a link cannot replace a file, so it needs a temporary name for a moment
    const std::string self = open_files + std::to_string(file_.get());
    name_ = unique_name();
    if (linkat(AT_FDCWD, self.c_str(), folder_, name_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      refuse_with_errno();
  }
  if (renameat(folder_, name_.c_str(), folder_, name.c_str()) != 0) refuse_with_errno();
  name_.clear();
}

}  // namespace etch::detail
