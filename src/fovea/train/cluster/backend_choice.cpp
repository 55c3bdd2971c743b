#include "fovea/train/cluster/backend_choice.h"

#include <fmt/ranges.h>

#include <map>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"

namespace fovea::cluster {
namespace {

std::string obstacle_among(const std::vector<RankGpu>& ranks) {
  std::map<std::string, std::string> users;
  for (const RankGpu& gpu : ranks) {
    if (!gpu.obstacle.empty()) {
      return fmt::format("on {}, {}", gpu.rank, gpu.obstacle);
    }
    if (const auto [user, is_first] = users.emplace(gpu.identity, gpu.rank); !is_first) {
      return fmt::format("{} and {} share a GPU", user->second, gpu.rank);
    }
  }
  return "";
}

}  // namespace

std::string nccl_obstacle(const std::optional<NcclHeaders>& headers) {
  if (!headers) {
    return "Fovea was built without NCCL";
  }
  // c10d's classes hold NCCL's structs, so their sizes differ between versions.
  if (headers->fovea != headers->libtorch) {
    return fmt::format("Fovea was built with the nccl.h of {}, and LibTorch with that of {}",
                       fmt::join(headers->fovea, "."), fmt::join(headers->libtorch, "."));
  }
  return "";
}

bool chooses_nccl(const std::string& wanted, const std::vector<RankGpu>& ranks) {
  const std::string obstacle = obstacle_among(ranks);
  if (obstacle.empty()) {
    return true;
  }
  if (wanted == "nccl") {
    throw InputError("--collectives nccl: {}", obstacle);
  }
  log_info(fmt::format("not using NCCL: {}", obstacle));
  return false;
}

Channel channel_for(Channel wanted, bool is_on_gpu, bool uses_nccl) {
  return is_on_gpu && uses_nccl ? Channel::nccl : wanted;
}

}  // namespace fovea::cluster
