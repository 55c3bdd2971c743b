#include "fovea/base/allowance.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

#include "fovea/base/environment.h"
#include "fovea/base/process.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

// Empty where there is no limit, which such a file spells "max" or -1.
std::optional<double> limit_in(const fs::path& file, int place = 0) {
  std::ifstream words(file);
  double number = 0;
  for (int word = 0; word <= place; ++word) {
    words >> number;
  }
  return words && number > 0 ? std::optional(number) : std::nullopt;
}

void tighten(std::optional<double>& limit, std::optional<double> other) {
  if (other) {
    limit = std::min(*other, limit.value_or(*other));
  }
}

std::optional<double> quota_in_cores(std::optional<double> quota, std::optional<double> period) {
  return quota && period ? std::optional(*quota / *period) : std::nullopt;
}

// From the mount down to `group`. A container may have a group halfway down at its mount.
std::vector<fs::path> cgroup_folders(const fs::path& mount, const std::string& group) {
  std::vector<fs::path> folders = {mount};
  std::error_code absent;
  for (const std::string& name : split(group, '/')) {
    if (!name.empty() && name != ".." && fs::is_directory(folders.back() / name, absent)) {
      folders.push_back(folders.back() / name);
    }
  }
  return folders;
}

// OpenMP takes a list, with a count for each level of nesting.
std::int64_t thread_bound(const char* variable) {
  const std::string first = trim(split(environment_text(variable).value_or("0"), ',').front());
  const std::int64_t count = parse_integer(first).value_or(0);
  return count > 0 ? count : std::numeric_limits<int>::max();
}

struct MemoryBounds {
  double resident = 0;
  double swap = 0;
  double mapped = 0;
};

const MemoryBounds& memory_bounds() {
  static const MemoryBounds bounds = [] {
    struct sysinfo machine{};
    ::sysinfo(&machine);
    const double unit = machine.mem_unit;
    const double installed = unit * static_cast<double>(machine.totalram);
    rlimit addresses{};
    rlimit data{};
    ::getrlimit(RLIMIT_AS, &addresses);
    ::getrlimit(RLIMIT_DATA, &data);
    return MemoryBounds{
        .resident = std::min(installed, cgroup_limits().memory_bytes.value_or(installed)),
        .swap = unit * static_cast<double>(machine.totalswap),
        .mapped = static_cast<double>(std::min(addresses.rlim_cur, data.rlim_cur))};
  }();
  return bounds;
}

}  // namespace

CgroupLimits cgroup_limits(const fs::path& root) {
  const fs::path mounts = root / "sys/fs/cgroup";
  CgroupLimits limits;
  std::ifstream groups(root / "proc/self/cgroup");
  // "4:cpu,cpuacct:/slurm/job_7" in version 1, and "0::/slurm/job_7" in version 2.
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    const std::vector<std::string> names = split(controllers, ',');
    if (controllers.empty()) {
      for (const fs::path& folder : cgroup_folders(mounts, group)) {
        tighten(limits.cores,
                quota_in_cores(limit_in(folder / "cpu.max"), limit_in(folder / "cpu.max", 1)));
        tighten(limits.memory_bytes, limit_in(folder / "memory.max"));
      }
    }
    if (std::ranges::count(names, "cpu") > 0) {
      for (const fs::path& folder : cgroup_folders(mounts / "cpu", group)) {
        tighten(limits.cores, quota_in_cores(limit_in(folder / "cpu.cfs_quota_us"),
                                             limit_in(folder / "cpu.cfs_period_us")));
      }
    }
    if (std::ranges::count(names, "memory") > 0) {
      for (const fs::path& folder : cgroup_folders(mounts / "memory", group)) {
        tighten(limits.memory_bytes, limit_in(folder / "memory.limit_in_bytes"));
      }
    }
  }
  return limits;
}

int default_threads(int on_cores, int in_task) {
  cpu_set_t allowed;
  std::int64_t cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : ::sysconf(_SC_NPROCESSORS_ONLN);
  if (const std::optional<double> quota = cgroup_limits().cores) {
    cores = std::min(cores, static_cast<std::int64_t>(std::ceil(*quota)));
  }
  const std::int64_t threads =
      std::min({cores / on_cores, thread_bound("SLURM_CPUS_PER_TASK") / in_task,
                thread_bound("OMP_NUM_THREADS")});
  return std::max(1, static_cast<int>(threads));
}

void drop_malformed_thread_counts() {
  for (const std::string& count : split(environment_text("OMP_NUM_THREADS").value_or(""), ',')) {
    if (parse_integer(trim(count)).value_or(0) < 1) {
      ::unsetenv("OMP_NUM_THREADS");
    }
  }
}

std::int64_t memory_limit() {
  return static_cast<std::int64_t>(std::min(memory_bounds().resident, memory_bounds().mapped));
}

std::int64_t memory_left() {
  const MemoryBounds& bounds = memory_bounds();
  const double all = std::min(bounds.resident + bounds.swap, bounds.mapped);
  return static_cast<std::int64_t>(all - (own_memory_mb() * (1 << 20)));
}

}  // namespace fovea
