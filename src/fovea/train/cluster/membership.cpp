#include "fovea/train/cluster/membership.h"

#include <unistd.h>

#include <cstdlib>
#include <limits>
#include <vector>

#include "fovea/base/environment.h"
#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/files/files.h"
#include "fovea/base/text/text.h"

namespace fovea::cluster {
namespace {

constexpr int kLargestPort = 65535;
// From here on, SLURM's step numbers stand for a batch script or the shell of salloc.
constexpr std::int64_t kFirstSpecialStep = 0xFFFFFFF0;

using Variables = std::vector<const char*>;

enum class Starter : std::uint8_t { any, mpirun, srun };

/// What a launcher says. Each may run within another, whose variables are then about other
/// processes.
struct Launcher {
  Starter starter = Starter::any;
  std::optional<int> size;
  Variables rank;
  Variables local_rank;
};

int membership_number(const std::string& text, const std::string& origin) {
  const std::int64_t number = parse_integer(text).value_or(-1);
  if (number < 0 || number > std::numeric_limits<int>::max()) {
    throw InputError("{}: '{}' is not a whole number of 0 or more", origin, text);
  }
  return static_cast<int>(number);
}

// From the first of `names` that is set.
std::optional<int> environment_number(const Variables& names) {
  for (const char* name : names) {
    if (const std::optional<std::string> text = environment_text(name)) {
      return membership_number(*text, name);
    }
  }
  return std::nullopt;
}

std::int64_t slurm_id(const char* name) {
  return parse_integer(environment_text(name).value_or("")).value_or(0);
}

// Whether this was typed into the shell of `srun --pty`, which only the first task has. A program
// that is a task itself has only inherited the port, as from an srun within that shell.
bool is_typed_in_slurm_shell() {
  return environment_text("SLURM_PTY_PORT") && slurm_id("SLURM_PROCID") == 0 &&
         slurm_id("SLURM_TASK_PID") != ::getpid();
}

std::optional<int> slurm_tasks() {
  // A batch script sees the job's number of tasks, but without srun it is a single process.
  const bool is_batch_script = environment_text("SLURM_JOB_ID") &&
                               !environment_text("SLURM_STEP_ID") &&
                               !environment_text("SLURM_STEP_NUM_TASKS");
  return is_batch_script || slurm_id("SLURM_STEP_ID") >= kFirstSpecialStep ||
                 is_typed_in_slurm_shell()
             ? std::nullopt
             : environment_number({"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"});
}

// MPICH and Intel MPI. srun sets PMI's variables too, but not their launcher's own.
std::optional<int> pmi_processes() {
  const bool is_from_srun =
      environment_text("SLURM_STEP_ID") && !environment_text("MPI_LOCALRANKID");
  return is_from_srun ? std::nullopt : environment_number({"PMI_SIZE"});
}

Launcher find_launcher(const ProcessSettings& settings) {
  // A script may give the size and leave the rank to whatever starts the processes.
  Launcher given{
      .size = settings.world_size ? settings.world_size : environment_number({"WORLD_SIZE"}),
      .rank = {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"},
      .local_rank = {"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                     "SLURM_LOCALID"}};
  if (settings.world_size || given.size > 1) {
    return given;
  }
  for (const Launcher& launcher :
       {Launcher{Starter::mpirun,
                 environment_number({"OMPI_COMM_WORLD_SIZE"}),
                 {"OMPI_COMM_WORLD_RANK"},
                 {"OMPI_COMM_WORLD_LOCAL_RANK"}},
        Launcher{Starter::mpirun, pmi_processes(), {"PMI_RANK"}, {"MPI_LOCALRANKID"}},
        Launcher{Starter::srun, slurm_tasks(), {"SLURM_PROCID"}, {"SLURM_LOCALID"}}}) {
    if (launcher.size > 1) {
      return launcher;
    }
  }
  return given;
}

std::string first_node_of(const Variables& lists) {
  for (const char* name : lists) {
    if (const std::optional<std::string> list = environment_text(name)) {
      return first_slurm_host(*list);
    }
  }
  return "";
}

// Empty where the launcher does not tell.
std::string host_of_first_rank(const Launcher& launcher) {
  if (launcher.starter == Starter::srun) {
    return first_node_of({"SLURM_STEP_NODELIST", "SLURM_JOB_NODELIST", "SLURM_NODELIST"});
  }
  if (launcher.starter != Starter::mpirun) {
    return "";
  }
  // Under SLURM, a step is only that of mpirun's daemons on the other nodes.
  return environment_number({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"}) == launcher.size
             ? "127.0.0.1"
             : first_node_of({"SLURM_JOB_NODELIST", "SLURM_NODELIST"});
}

// Below the ports that the kernel hands out, and apart for jobs and steps that share a node.
int port_of_job(Starter starter) {
  constexpr int first_port = 20000;
  constexpr int ports = 9000;
  if (starter == Starter::srun) {
    const std::int64_t job = slurm_id("SLURM_JOB_ID") % ports;
    const std::int64_t step = slurm_id("SLURM_STEP_ID") % ports;
    return first_port + static_cast<int>(std::abs(job + (1009 * step)) % ports);
  }
  if (starter != Starter::mpirun) {
    return 0;
  }
  // Open MPI names its job. Other ranks have only their command line in common.
  const std::optional<std::string> job = environment_text("PMIX_NAMESPACE");
  return first_port +
         static_cast<int>(checksum(job ? *job : read_file("/proc/self/cmdline")) % ports);
}

void find_coordinator(Membership& member, const std::string& option, const Launcher& launcher) {
  if (!option.empty()) {
    const std::size_t colon = option.rfind(':');
    if (colon == std::string::npos || colon == 0) {
      throw InputError("--coordinator: '{}' is not of the form HOST:PORT", option);
    }
    const bool is_bracketed = option.starts_with('[') && option[colon - 1] == ']';
    member.host = is_bracketed ? option.substr(1, colon - 2) : option.substr(0, colon);
    member.port = membership_number(option.substr(colon + 1), "--coordinator's port");
  } else {
    const bool has_agent = environment_text("TORCHELASTIC_USE_AGENT_STORE") == "True";
    member.agent_hosts = has_agent && launcher.starter == Starter::any;
    // A torchrun for each single process has a store for each, where no other would come.
    const bool is_named = member.agent_hosts || !has_agent;
    const auto host = is_named ? environment_text("MASTER_ADDR") : std::nullopt;
    const auto port = is_named ? environment_number({"MASTER_PORT"}) : std::nullopt;
    member.host = host ? *host : host_of_first_rank(launcher);
    member.port = port ? *port : port_of_job(launcher.starter);
  }
  if (member.host.empty() || member.port == 0 || member.port > kLargestPort) {
    throw InputError(
        "{} processes need a place to meet: give --coordinator HOST:PORT, or MASTER_ADDR and "
        "MASTER_PORT, with rank 0's host and a port from 1 to {}",
        member.size, kLargestPort);
  }
}

}  // namespace

std::optional<Membership> find_membership(const ProcessSettings& given) {
  // A copy has its parent's arguments, but a place of its own.
  const bool is_child = environment_text(kParentVariable).has_value();
  const ProcessSettings settings = is_child ? ProcessSettings() : given;
  const Launcher launcher = find_launcher(settings);
  const std::optional<int> size = launcher.size;
  if (!size && (settings.rank || !settings.coordinator.empty())) {
    throw InputError("{} needs --world-size", settings.rank ? "--rank" : "--coordinator");
  }
  if (size.value_or(1) == 1 && settings.rank.value_or(0) == 0) {
    return std::nullopt;
  }

  const std::optional<int> rank = settings.rank ? settings.rank : environment_number(launcher.rank);
  if (!rank) {
    throw InputError("there are {} processes, but neither --rank nor RANK says which this is",
                     *size);
  }
  if (*rank >= *size) {
    throw InputError("there is no rank {} among {} processes; ranks count from 0", *rank, *size);
  }
  Membership member{.rank = *rank,
                    .size = *size,
                    .local_rank = settings.local_rank ? settings.local_rank
                                                      : environment_number(launcher.local_rank),
                    .launch = is_child ? Launch::child : Launch::external};
  find_coordinator(member, settings.coordinator, launcher);
  return member;
}

Membership parent_membership(int size) {
  return {.size = size, .local_rank = 0, .host = "127.0.0.1", .launch = Launch::parent};
}

std::string first_slurm_host(const std::string& list) {
  std::string host;
  for (std::size_t at = 0; at < list.size() && list[at] != ','; ++at) {
    if (list[at] != '[') {
      host += list[at];
      continue;
    }
    const std::size_t close = list.find(']', at);
    if (close == std::string::npos) {
      throw InputError("SLURM's list of nodes, '{}', lacks a closing bracket", list);
    }
    host += list.substr(at + 1, list.find_first_of(",-]", at) - at - 1);
    at = close;
  }
  return host;
}

}  // namespace fovea::cluster
