#include "fovea/base/allowance.h"

#include <gtest/gtest.h>

#include <map>

#include "support/helpers.h"

namespace fovea {
namespace {

CgroupLimits limits_among(const std::string& groups,
                          const std::map<std::string, std::string>& files) {
  const ScratchFolder root;
  write_file(root / "proc/self/cgroup", groups);
  for (const auto& [name, text] : files) {
    write_file(root / ("sys/fs/cgroup/" + name), text + '\n');
  }
  return cgroup_limits(root.path());
}

TEST(Cgroups, TheTightestAncestorCountsInVersion2) {
  const CgroupLimits limits =
      limits_among("0::/slurm/job:7/step\n", {{"slurm/cpu.max", "250000 100000"},
                                              {"slurm/memory.max", "8000"},
                                              {"slurm/job:7/cpu.max", "200000 50000"},
                                              {"slurm/job:7/memory.max", "4000"},
                                              {"slurm/job:7/step/cpu.max", "max 100000"},
                                              {"slurm/job:7/step/memory.max", "max"},
                                              {"slurm/other/memory.max", "1"}});
  EXPECT_EQ(limits.cores, 2.5);
  EXPECT_EQ(limits.memory_bytes, 4000);
}

TEST(Cgroups, EachControllerHasItsOwnGroupInVersion1) {
  const CgroupLimits limits =
      limits_among("5:cpuset:/b\n4:memory:/b/c\n2:cpu,cpuacct:/a/c\n0::/\n",
                   {{"cpu/a/cpu.cfs_quota_us", "300000"},
                    {"cpu/a/cpu.cfs_period_us", "100000"},
                    {"cpu/a/c/cpu.cfs_quota_us", "-1"},
                    {"cpu/a/c/cpu.cfs_period_us", "100000"},
                    {"cpu/b/cpu.cfs_quota_us", "100000"},
                    {"cpu/b/cpu.cfs_period_us", "100000"},
                    {"memory/b/memory.limit_in_bytes", "5000"},
                    {"memory/b/c/memory.limit_in_bytes", "9223372036854771712"}});
  EXPECT_EQ(limits.cores, 3);
  EXPECT_EQ(limits.memory_bytes, 5000);
}

TEST(Cgroups, AContainerSeesOnlyTheEndOfItsPath) {
  const CgroupLimits limits =
      limits_among("0::/docker/abc/job\n", {{"cpu.max", "100000 100000"}, {"job/memory.max", "7"}});
  EXPECT_EQ(limits.cores, 1);
  EXPECT_EQ(limits.memory_bytes, 7);

  const CgroupLimits none = limits_among("0::/\n", {{"cpu.max", "max 100000"}});
  EXPECT_FALSE(none.cores || none.memory_bytes);
}

}  // namespace
}  // namespace fovea
