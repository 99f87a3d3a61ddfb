// How a save takes the place of a file.
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include <atomic>
#include <csignal>
#include <etch/data/image.hpp>
#include <etch/io/load.hpp>
#include <etch/io/save.hpp>
#include <thread>

#include "child.hpp"
#include "support/folder.hpp"

using namespace etch;
using namespace test;
using Catch::Contains;
namespace fs = std::filesystem;

namespace {

constexpr uid_t nobody = 65534;

void save_number(const fs::path& path, float number) { save(path, Scalar<float>(number)); }
float number_in(const fs::path& path) { return load<Scalar<float>>(path).item(); }
auto files_in(const fs::path& folder) { return std::distance(fs::directory_iterator(folder), {}); }

std::tuple<uid_t, gid_t, mode_t> owner_and_mode(const fs::path& path) {
  struct stat status = {};
  stat(path.c_str(), &status);
  return {status.st_uid, status.st_gid, status.st_mode & ALLPERMS};
}

/// Root may write any file.
void give_up_root() {
  if (geteuid() == 0 && (setgroups(0, nullptr) != 0 || setgid(nobody) != 0 || setuid(nobody) != 0))
    throw Error("cannot change the user");
}

/// From now on this process sees file systems that lack O_TMPFILE, as NFS does.
void forbid_unnamed_files() {
  sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
                         BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
                         BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_TMPFILE & ~O_DIRECTORY, 0, 1),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EOPNOTSUPP),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog filter{std::size(steps), steps};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
    throw Error("cannot filter system calls");
}

void save_until_killed(const fs::path& path) {
  const rlimit limit{4096, 4096};
  setrlimit(RLIMIT_FSIZE, &limit);
  std::signal(SIGXFSZ, [](int) { std::raise(SIGKILL); });
  save(path, Tensor<float, 5000>{});
}

}  // namespace

TEST_CASE("a read-only file is not replaced") {
  const Folder folder;
  fs::permissions(folder.path, fs::perms::all);
  for (const char* name : {"a", "a.npy", "a.npz", "a.png"}) {
    const fs::path path = folder.path / name;
    const std::string outcome = in_child([&] {
      give_up_root();
      save_number(path, 1);
      chmod(path.c_str(), 0444);
      if (path.extension() != ".png") return save_number(path, 2);
      data::save_image(path, Tensor<std::uint8_t, 1, 1, 1>{});
    });
    CHECK_THAT(outcome, Contains(name) && Contains("read-only"));
    CHECK(number_in(path) == 1);
  }
  CHECK(files_in(folder.path) == 4);
}

TEST_CASE("a save follows a chain of links, also to a file that is not there yet") {
  const Folder folder;
  fs::create_directories(folder.path / "disk/runs");
  fs::create_symlink(folder.path / "runs/second", folder.path / "first");
  fs::create_symlink("disk/runs", folder.path / "runs");
  fs::create_symlink("../weights", folder.path / "disk/runs/second");
  for (const float number : {1.0F, 2.0F}) {
    save_number(folder.path / "first", number);
    CHECK(number_in(folder.path / "disk/weights") == number);
    CHECK(fs::is_symlink(folder.path / "first"));
    CHECK(fs::is_symlink(folder.path / "runs/second"));
  }
  fs::create_symlink("loop", folder.path / "loop");
  CHECK_THROWS_WITH(save_number(folder.path / "loop", 1), Contains("symbolic links"));
  fs::create_symlink("unmounted/weights", folder.path / "astray");
  CHECK_THROWS_WITH(save_number(folder.path / "astray", 1), Contains("No such file"));
  CHECK(fs::is_symlink(folder.path / "astray"));
}

TEST_CASE("a save keeps the permissions, and other hard links keep the old content") {
  const Folder folder;
  const fs::path path = folder.path / "last";
  save_number(path, 1);
  fs::create_hard_link(path, folder.path / "best");
  for (const mode_t mode : {0600, 0666, 0750}) {
    chmod(path.c_str(), mode);
    save_number(path, 2);
    CHECK(std::get<2>(owner_and_mode(path)) == mode);
  }
  CHECK(number_in(folder.path / "best") == 1);

  // A version, and then a tag, permissions and an id for: the owner, a user, the group, the mask
  // and all others.
  using List = std::array<std::uint32_t, 11>;
  const List list = {2, 0x6'0001, ~0U, 0x4'0002, nobody, 0x04, ~0U, 0x4'0010, ~0U, 0x20, ~0U};
  REQUIRE(setxattr(path.c_str(), "system.posix_acl_access", list.data(), sizeof list, 0) == 0);
  save_number(path, 3);
  List kept = {};
  getxattr(path.c_str(), "system.posix_acl_access", kept.data(), sizeof kept);
  CHECK(kept == list);
}

TEST_CASE("a save keeps the owner and the group, or else is refused") {
  if (geteuid() != 0) {
    WARN("skipped: only root can make other users' files");
    return;
  }
  const Folder folder;
  fs::permissions(folder.path, fs::perms::all);
  const fs::path path = folder.path / "a";
  const auto make = [&](uid_t user, gid_t group, mode_t mode) {
    save_number(path, 1);
    REQUIRE(chown(path.c_str(), user, group) == 0);
    chmod(path.c_str(), mode);
  };
  const auto save_as_nobody = [&] {
    return in_child([&] { give_up_root(), save_number(path, 2); });
  };
  make(1234, 5678, 0640);
  save_number(path, 2);
  CHECK(owner_and_mode(path) == std::tuple(1234U, 5678U, 0640U));
  make(1234, nobody, 0664);
  CHECK_THAT(save_as_nobody(), Contains("another user"));
  make(nobody, 5678, 0640);
  CHECK_THAT(save_as_nobody(), Contains("another group"));
  CHECK(number_in(path) == 1);
  make(nobody, 5678, 0644);  // its group may do just what everyone may
  CHECK(save_as_nobody() == "done");
  CHECK(files_in(folder.path) == 1);
}

TEST_CASE("a save takes the longest name and the longest path") {
  const Folder folder;
  fs::path deep = folder.path;
  while (deep.native().size() < PATH_MAX - 250) deep /= std::string(200, 'd');
  deep /= std::string(PATH_MAX - 4 - deep.native().size(), 'd');
  fs::create_directories(deep);
  for (const fs::path& path : {folder.path / std::string(NAME_MAX, 'n'), deep / "a"}) {
    save_number(path, 1);
    save_number(path, 2);
    CHECK(number_in(path) == 2);
  }
  CHECK_THROWS_WITH(save_number(folder.path / std::string(NAME_MAX + 1, 'n'), 1),
                    Contains("too long"));
}

TEST_CASE("killed saves leave the old file, and no pile of others") {
  const bool named = GENERATE(false, true);
  const Folder folder;
  save_number(folder.path / "a", 1);
  for (const char* name : {"a", "b", "c", "a"}) {
    const std::string outcome = in_child([&] {
      if (named) forbid_unnamed_files();
      save_until_killed(folder.path / name);
    });
    CHECK(outcome == "signal 9");
    CHECK(files_in(folder.path) == (named ? 2 : 1));
  }
  CHECK(number_in(folder.path / "a") == 1);
  save_number(folder.path / "a", 2);
  CHECK(files_in(folder.path) == 1);

  const fs::path remote =
      folder.path / ".etch-1-2.tmp";  // of another machine, which may be at work
  std::ofstream{remote} << "part";
  save_number(folder.path / "a", 3);
  REQUIRE(fs::exists(remote));
  fs::last_write_time(remote, fs::last_write_time(remote) - std::chrono::hours(2));
  save_number(folder.path / "a", 4);
  CHECK(!fs::exists(remote));
}

TEST_CASE("saves and loads of one file at once all succeed, and each sees a whole file") {
  const bool named = GENERATE(false, true);
  const Folder folder;
  const fs::path path = folder.path / "a";
  const std::string outcome = in_child([&] {
    if (named) forbid_unnamed_files();
    std::atomic<int> faults = 0;
    const auto work = [&](float number) {
      Tensor<float, 30'000> own;
      std::ranges::fill(own.mutable_values(), number);
      for (int k = 0; k < 15; ++k) {
        try {
          save(path, own);
          const auto seen = load<decltype(own)>(path);
          if (std::ranges::count(seen.values(), seen.values()[0]) != 30'000) ++faults;
        } catch (const Error&) {
          ++faults;
        }
      }
    };
    for (std::thread threads[] = {std::thread(work, 1), std::thread(work, 2), std::thread(work, 3)};
         std::thread & thread : threads)
      thread.join();
    if (faults > 0) throw Error(std::to_string(faults) + " faults");
  });
  CHECK(outcome == "done");
  CHECK(files_in(folder.path) == 1);
}
