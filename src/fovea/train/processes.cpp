#include "fovea/train/processes.h"

#include <ATen/Context.h>
#include <ATen/DeviceAccelerator.h>

#include <algorithm>
#include <memory>

#include "fovea/base/allowance.h"
#include "fovea/base/environment.h"
#include "fovea/base/error.h"
#include "fovea/base/json/json.h"
#include "fovea/base/log/log.h"
#include "fovea/base/process.h"
#include "fovea/base/process_group.h"
#include "fovea/base/text/text.h"
#include "fovea/train/cache_share.h"
#include "fovea/train/cluster/backends.h"
#include "fovea/train/cluster/c10d_group.h"
#include "fovea/train/cluster/meeting.h"
#include "fovea/train/device/gpu_facts.h"

namespace fovea {
namespace {

// How long a rank that has failed before joining looks for others to tell.
constexpr double kFarewellSeconds = 5;

struct Membership {
  std::unique_ptr<cluster::Meeting> meeting;
  std::unique_ptr<cluster::C10dProcessGroup> group;
  std::optional<int> gpu;
  int threads = 1;
  bool is_expected = false;
};

// Never destroyed: after a failure, destructors would wait for ranks that are gone.
Membership& membership() {
  static auto* state = new Membership;
  return *state;
}

// The GPUs among which the local rank picks, or the one that was named.
std::vector<int> usable_gpus(const std::string& device) {
  const int count = device != "cpu" && at::hasCUDA() ? at::detail::getCUDAHooks().deviceCount() : 0;
  std::vector<int> gpus;
  for (int gpu = 0; gpu < count; ++gpu) {
    if (device == "auto" || device == "cuda" || device == fmt::format("cuda:{}", gpu)) {
      gpus.push_back(gpu);
    }
  }
  return gpus;
}

// A launcher may show each rank one GPU as number 0, or one GPU to several ranks, so neither counts
// nor numbers tell whether they share.
std::vector<cluster::RankGpu> gpu_of_each_rank(ProcessGroup& group, int own) {
  const std::vector<std::string> identities = group.gather(gpu_identity(own), Audience::all);
  const std::vector<std::string> obstacles =
      group.gather(cluster::nccl_obstacle(cluster::nccl_headers()), Audience::all);
  std::vector<cluster::RankGpu> gpus;
  for (int rank = 0; rank < group.size(); ++rank) {
    gpus.push_back({group.name_of(rank), identities[rank], obstacles[rank]});
  }
  return gpus;
}

void take_share_of_machine(const std::vector<int>& gpus) {
  Membership& state = membership();
  const cluster::Meeting& meeting = *state.meeting;
  const cluster::Membership& member = meeting.member();
  state.threads = default_threads(meeting.ranks_on_these_cores(),
                                  member.launch == cluster::Launch::external ? 1 : member.size);
  if (!gpus.empty()) {
    state.gpu = gpus[meeting.local_rank() % gpus.size()];
    at::accelerator::setDeviceIndex(static_cast<at::DeviceIndex>(*state.gpu));
  }
}

}  // namespace

void expect_processes() {
  membership().is_expected = true;
  mute_log(environment_text(cluster::kParentVariable).has_value());
}

void join_processes(const ProcessSettings& settings, const MachineSettings& machine,
                    const std::string& job) {
  Membership& state = membership();
  state.is_expected = false;
  const std::vector<int> gpus = usable_gpus(machine.device);
  const int wanted = settings.processes.value_or(std::max<int>(1, std::ssize(gpus)));
  const cluster::Membership member =
      cluster::find_membership(settings).value_or(cluster::parent_membership(wanted));
  if (member.size == 1 && settings.collectives == "auto") {
    return;
  }
  if (settings.collectives == "nccl" && gpus.empty()) {
    throw InputError("--collectives nccl needs a GPU");
  }
  const std::string collectives = gpus.empty() ? "gloo" : settings.collectives;
  mute_log(member.rank > 0);
  if (settings.processes > 1 && wanted != member.size) {
    log_info(fmt::format("the launcher's {} processes take the place of --processes {}",
                         member.size, wanted));
  }

  state.meeting = std::make_unique<cluster::Meeting>(
      member, cluster::Patience{settings.peer_timeout, settings.wait_timeout});
  state.meeting->await_all({{"the command", job},
                            {"the version", fovea_version()},
                            {"the number of processes", std::to_string(member.size)},
                            {"the device", gpus.empty() ? "cpu" : "cuda"},
                            {"the collectives", collectives}});
  take_share_of_machine(gpus);
  state.group = cluster::make_c10d_group(*state.meeting);
  const bool uses_nccl =
      collectives != "gloo" &&
      cluster::chooses_nccl(collectives, gpu_of_each_rank(*state.group, state.gpu.value_or(0)));
  if (uses_nccl) {
    state.group->open_nccl();
  }
  set_process_group(state.group.get());
  const int machines = state.meeting->machines();
  log_info(fmt::format("{} process{} on {} machine{}, over {}", member.size,
                       member.size > 1 ? "es" : "", machines, machines > 1 ? "s" : "",
                       uses_nccl ? "NCCL" : "Gloo"));
}

void leave_processes() {
  Membership& state = membership();
  if (state.group == nullptr) {
    return;
  }
  wait_for_all_processes();
  set_process_group(nullptr);
  state.group.reset();
  state.meeting->leave();
  state = {};
}

MachineSettings own_share(MachineSettings machine) {
  const Membership& state = membership();
  if (state.group != nullptr) {
    machine.threads = machine.threads.value_or(state.threads);
    machine.cache_mb = cache_share_mb(machine.cache_mb, state.meeting->ranks_on_this_machine());
    machine.device = state.gpu ? fmt::format("cuda:{}", *state.gpu) : machine.device;
  }
  return machine;
}

void require_same_everywhere(const std::string& what,
                             const std::map<std::string, std::string>& values) {
  if (process_group() == nullptr) {
    return;
  }
  std::string own;
  Json::to_cbor(Json(values), own);
  const auto first =
      Json::from_cbor(from_first_process(own)).get<std::map<std::string, std::string>>();
  cluster::require_same_as_first(what, values, first);
  wait_for_all_processes();
}

std::optional<Failure> fail_together(int status, const std::string& message) {
  Membership& state = membership();
  if (state.is_expected) {
    try {
      if (const std::optional<cluster::Membership> member = cluster::find_membership({})) {
        state.meeting = std::make_unique<cluster::Meeting>(
            *member, cluster::Patience{kFarewellSeconds, kFarewellSeconds});
      }
    } catch (const std::exception&) {
      // There is nobody to tell, and the first failure matters more than this one.
      return std::nullopt;
    }
  }
  if (state.meeting == nullptr) {
    return std::nullopt;
  }
  return state.meeting->fail(status, message);
}

}  // namespace fovea
