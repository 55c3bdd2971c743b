#include "fovea/train/cluster/membership.h"

#include <cstdlib>
#include <initializer_list>
#include <limits>

#include "fovea/base/error.h"
#include "fovea/base/text.h"

namespace fovea::cluster {
namespace {

constexpr int kLargestPort = 65535;

int membership_number(const std::string& text, const std::string& origin) {
  const std::int64_t number = parse_integer(text).value_or(-1);
  if (number < 0 || number > std::numeric_limits<int>::max()) {
    throw InputError("{}: '{}' is not a whole number of 0 or more", origin, text);
  }
  return static_cast<int>(number);
}

// From the first of `names` that is set.
std::optional<int> environment_number(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const std::optional<std::string> text = environment_text(name)) {
      return membership_number(*text, name);
    }
  }
  return std::nullopt;
}

std::optional<int> slurm_tasks() {
  // A batch script sees the job's number of tasks, but without srun it is a single process.
  const bool is_batch_script = environment_text("SLURM_JOB_ID") &&
                               !environment_text("SLURM_STEP_ID") &&
                               !environment_text("SLURM_STEP_NUM_TASKS");
  return is_batch_script ? std::nullopt
                         : environment_number({"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"});
}

std::string slurm_coordinator() {
  for (const char* name : {"SLURM_STEP_NODELIST", "SLURM_JOB_NODELIST", "SLURM_NODELIST"}) {
    if (const std::optional<std::string> list = environment_text(name)) {
      return first_slurm_host(*list);
    }
  }
  return "";
}

// Below the ports that the kernel hands out, and apart for jobs and steps that share a node.
int slurm_port() {
  const std::int64_t job = parse_integer(environment_text("SLURM_JOB_ID").value_or("")).value_or(0);
  const std::int64_t step =
      parse_integer(environment_text("SLURM_STEP_ID").value_or("")).value_or(0);
  return static_cast<int>(20000 + (std::abs((job % 9000) + (1009 * (step % 9000))) % 9000));
}

void find_coordinator(Membership& member, const std::string& option, bool is_slurm) {
  if (!option.empty()) {
    const std::size_t colon = option.rfind(':');
    if (colon == std::string::npos || colon == 0) {
      throw InputError("--coordinator: '{}' is not of the form HOST:PORT", option);
    }
    const bool is_bracketed = option.starts_with('[') && option[colon - 1] == ']';
    member.host = is_bracketed ? option.substr(1, colon - 2) : option.substr(0, colon);
    member.port = membership_number(option.substr(colon + 1), "--coordinator's port");
  } else {
    member.host = environment_text("MASTER_ADDR").value_or(is_slurm ? slurm_coordinator() : "");
    member.port = environment_number({"MASTER_PORT"}).value_or(is_slurm ? slurm_port() : 0);
    member.agent_hosts = environment_text("TORCHELASTIC_USE_AGENT_STORE") == "True";
  }
  if (member.host.empty() || member.port == 0 || member.port > kLargestPort) {
    throw InputError(
        "{} processes need a place to meet: give --coordinator HOST:PORT, or MASTER_ADDR and "
        "MASTER_PORT, with rank 0's host and a port from 1 to {}",
        member.size, kLargestPort);
  }
}

}  // namespace

std::optional<Membership> find_membership(const ProcessSettings& settings) {
  std::optional<int> size =
      settings.world_size ? settings.world_size : environment_number({"WORLD_SIZE"});
  const bool is_slurm = !size && slurm_tasks();
  size = is_slurm ? slurm_tasks() : size;
  if (!size && (settings.rank || !settings.coordinator.empty())) {
    throw InputError("{} needs --world-size", settings.rank ? "--rank" : "--coordinator");
  }
  if (size.value_or(1) == 1 && settings.rank.value_or(0) == 0) {
    return std::nullopt;
  }

  const std::optional<int> rank =
      settings.rank ? settings.rank : environment_number({"RANK", "SLURM_PROCID"});
  if (!rank) {
    throw InputError("there are {} processes, but neither --rank nor RANK says which this is",
                     *size);
  }
  if (*rank >= *size) {
    throw InputError("there is no rank {} among {} processes; ranks count from 0", *rank, *size);
  }
  Membership member{.rank = *rank,
                    .size = *size,
                    .local_rank = settings.local_rank
                                      ? settings.local_rank
                                      : environment_number({"LOCAL_RANK", "SLURM_LOCALID"}),
                    .launch = environment_text(kParentVariable) ? Launch::child : Launch::external};
  find_coordinator(member, member.launch == Launch::child ? "" : settings.coordinator, is_slurm);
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

std::optional<std::string> environment_text(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

}  // namespace fovea::cluster
