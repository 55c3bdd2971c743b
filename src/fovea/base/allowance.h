// What the machine, its control groups and the scheduler allow this process.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace fovea {

struct CgroupLimits {
  /// Cores' worth of time.
  std::optional<double> cores;
  std::optional<double> memory_bytes;
};

/// The tightest limits of this process's control groups and of all above them, in version 1 and 2.
/// `root` holds `proc` and `sys`.
CgroupLimits cgroup_limits(const std::filesystem::path& root = "/");

/// The default for compute threads: a share of the cores that affinity and control groups allow,
/// within SLURM_CPUS_PER_TASK and OMP_NUM_THREADS. `on_cores` processes divide those cores, and
/// `in_task` of them one task of SLURM's.
int default_threads(int on_cores = 1, int in_task = 1);

/// Unsets an OMP_NUM_THREADS that is no list of counts, on which LLVM's OpenMP may abort. Call it
/// before anything uses OpenMP.
void drop_malformed_thread_counts();

/// Bytes of memory: the least of the machine's, the control groups' and `ulimit`'s.
std::int64_t memory_limit();

/// An upper bound on the bytes that this process can still fill, with swap.
std::int64_t memory_left();

}  // namespace fovea
