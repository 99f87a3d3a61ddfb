#include "atomic_file.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>

#include <cerrno>
#include <filesystem>

namespace etch::detail {
namespace {

/// Only root may give a file away, and a user may choose only among their own groups. Writing into
/// the old file would keep both, but a kill would then destroy it.
void copy_owner(const struct stat& old, int file) {
  struct stat made = {};
  if (fstat(file, &made) != 0) refuse_with_errno();
  if (made.st_uid == old.st_uid && made.st_gid == old.st_gid) return;
  if (fchown(file, old.st_uid, old.st_gid) == 0) return;
  const bool group_matters = (old.st_mode >> 3U & 7U) != (old.st_mode & 7U);
  if (made.st_uid == old.st_uid && !group_matters) return;
  throw Refusal(std::string("it belongs to another ") +
                (made.st_uid == old.st_uid ? "group" : "user") +
                ", and replacing it would change that; remove it first, or choose another name");
}

/// Failures pass, since not every file system has modes or access control lists.
void copy_permissions(const std::string& path, const struct stat& old, int file) {
  constexpr const char* access_list = "system.posix_acl_access";
  std::vector<char> list(XATTR_SIZE_MAX);
  const ssize_t size = getxattr(path.c_str(), access_list, list.data(), list.size());
  if (size > 0) {
    fsetxattr(file, access_list, list.data(), static_cast<std::size_t>(size), 0);
  } else {
    fremovexattr(file, access_list);  // which the folder may have handed down
  }
  fchmod(file, old.st_mode & ALLPERMS);
}

}  // namespace

AtomicFile::AtomicFile(const std::string& path) {
  struct stat old = {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) refuse_with_errno();
  if (exists && !S_ISREG(old.st_mode)) throw Refusal("it exists, and is not a regular file");
  follow_links(path);
  // A rename asks only for the folder's permission.
  if (exists && faccessat(folder_.get(), name_.c_str(), W_OK, AT_EACCESS) != 0) {
    if (errno == EACCES) throw Refusal("Permission denied: the file is read-only");
    if (errno != ENOENT || old.st_nlink == 0) refuse_with_errno();
  }
  temporary_ = std::make_unique<TemporaryFile>(folder_.get(), exists ? 0600 : 0666);
  if (!exists) return;
  copy_owner(old, temporary_->descriptor());
  copy_permissions(path, old, temporary_->descriptor());
}

/// It goes from folder to folder, since the whole path might be longer than the system takes.
void AtomicFile::follow_links(const std::string& path) {
  constexpr int max_links = 40;  // as in Linux
  std::filesystem::path next = path;
  for (int links = 0; links <= max_links; ++links) {
    const int base = folder_ ? folder_.get() : AT_FDCWD;
    Descriptor folder(
        openat(base, (next.parent_path() / ".").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder) refuse_with_errno();
    folder_ = std::move(folder);
    name_ = next.filename();
    char target[PATH_MAX];
    const ssize_t size = readlinkat(folder_.get(), name_.c_str(), target, sizeof target);
    if (size < 0 && (errno == EINVAL || errno == ENOENT)) return;  // no link, or nothing yet
    if (size < 0) refuse_with_errno();
    next = std::string_view(target, static_cast<std::size_t>(size));
  }
  errno = ELOOP;
  refuse_with_errno();
}

void AtomicFile::write(Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(temporary_->descriptor(), bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) refuse_with_errno();
    bytes = bytes.subspan(static_cast<std::size_t>(written));
  }
}

void AtomicFile::commit() {
  if (fsync(temporary_->descriptor()) != 0) refuse_with_errno();
  temporary_->rename_to(name_);
  if (const Descriptor folder{openat(folder_.get(), ".", O_RDONLY | O_CLOEXEC)})
    fsync(folder.get());
}

}  // namespace etch::detail
