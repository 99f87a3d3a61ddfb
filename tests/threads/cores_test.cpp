#include <sched.h>

#include <catch2/catch.hpp>
#include <etch/kernels/host/cores.hpp>
#include <map>

#include "process.hpp"
#include "support/folder.hpp"

using namespace etch::detail::host;
using namespace test;

namespace {

using Files = std::map<std::string, std::string>;

/// The quota on a system that has these files.
int quota_with(const Files& files) {
  const Folder root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root.path / name).parent_path());
    std::ofstream(root.path / name) << text << '\n';
  }
  return cpu_quota(root.path.c_str());
}

}  // namespace

TEST_CASE("the tightest quota of nested version 2 groups counts, rounded up") {
  const auto quota = [](const char* top, const char* middle, const char* own) {
    return quota_with({{"proc/self/cgroup", "0::/pod/a:b"},
                       {"proc/self/mountinfo",
                        "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                        "30 20 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate"},
                       {"sys/fs/cgroup/cpu.max", top},
                       {"sys/fs/cgroup/pod/cpu.max", middle},
                       {"sys/fs/cgroup/pod/other/cpu.max", "1000 100000"},
                       {"sys/fs/cgroup/pod/a:b/cpu.max", own}});
  };
  const char* none = "max 100000";
  CHECK(quota(none, none, none) == max_threads);
  CHECK(quota(none, none, "300000 100000") == 3);
  CHECK(quota(none, "250000 100000", "800000 100000") == 3);
  CHECK(quota("100000 50000", none, "800000 100000") == 2);
  CHECK(quota(none, none, "5000 100000") == 1);
  CHECK(quota("", "1 0", "nonsense") == max_threads);
}

TEST_CASE("a version 1 quota is found where the container has mounted its group") {
  const auto quota = [](const std::string& group, const char* top, const char* inner) {
    return quota_with(
        {{"proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:" + group + "\n0::/"},
         {"proc/self/mountinfo",
          "31 30 0:27 / /groups/cpuset rw - cgroup cgroup rw,cpuset\n"
          "32 30 0:28 /box\\134x2d1 /groups/c\\040pu rw - cgroup cgroup rw,cpu,cpuacct\n"
          "33 30 0:29 / /groups/unified rw - cgroup2 cgroup2 rw"},
         {"groups/c pu/cpu.cfs_quota_us", top},
         {"groups/c pu/cpu.cfs_period_us", "100000"},
         {"groups/c pu/inner/cpu.cfs_quota_us", inner},
         {"groups/c pu/inner/cpu.cfs_period_us", "10000"}});
  };
  CHECK(quota("/box\\x2d1", "-1", "10000") == max_threads);
  CHECK(quota("/box\\x2d1", "150000", "10000") == 2);
  CHECK(quota("/box\\x2d1/inner", "400000", "30000") == 3);
  CHECK(quota("/box\\x2d1/inner", "400000", "-1") == 4);
  CHECK(quota("/box\\x2d12", "400000", "-1") == max_threads);
  CHECK(quota_with({}) == max_threads);
}

TEST_CASE("the default thread count is OMP_NUM_THREADS, or else follows the affinity") {
  const auto [text, want] = GENERATE(table<const char*, int>(
      {{"", 1}, {"0", 1}, {"-2", 1}, {"many", 1}, {"5", 5}, {" 3,2", 3}, {"99999999999", 1024}}));
  CAPTURE(text);
  CHECK(holds_in_child([text = text, want = want] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    setenv("OMP_NUM_THREADS", text, 1);
    return sched_setaffinity(0, sizeof one, &one) == 0 && default_threads() == want;
  }));
}
