#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "fovea/train/settings.h"

namespace fovea::cluster {

/// Holds the process id of the rank 0 that started this copy of the program.
inline constexpr const char* kParentVariable = "FOVEA_PARENT";

enum class Launch : std::uint8_t { external, parent, child };

/// Which of how many this process is, and where they meet.
struct Membership {
  int rank = 0;
  int size = 1;
  std::optional<int> local_rank;
  std::string host;
  int port = 0;
  Launch launch = Launch::external;
  /// torchrun's agent serves the store, which outlives the processes that it restarts.
  bool agent_hosts = false;

  bool hosts_store() const { return rank == 0 && !agent_hosts; }
};

/// From the options, else from the first of torchrun, mpirun and srun whose variables name more
/// than one process; empty if none does. Throws InputError if they are incomplete or make no sense.
std::optional<Membership> find_membership(const ProcessSettings& settings);

/// Rank 0 of processes that it starts itself, at a loopback port that is yet to be chosen.
Membership parent_membership(int size);

/// "gpu03" from SLURM's "gpu[03-05,09],cpu1".
std::string first_slurm_host(const std::string& list);

}  // namespace fovea::cluster
