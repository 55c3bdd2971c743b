// Which of c10d's backends carries what. Nothing here needs a GPU.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace fovea::cluster {

/// Major, minor and patch.
using NcclVersion = std::array<int, 3>;

/// The versions of nccl.h that Fovea and LibTorch were compiled with.
struct NcclHeaders {
  NcclVersion fovea;
  NcclVersion libtorch;
};

/// Why this build cannot use NCCL, or "" if it can. `headers` is empty in a build without it.
std::string nccl_obstacle(const std::optional<NcclHeaders>& headers);

struct RankGpu {
  /// "rank 2 (node07)".
  std::string rank;
  std::string identity;
  /// That rank's nccl_obstacle().
  std::string obstacle;
};

/// `wanted` is "auto" or "nccl". Where the ranks cannot use NCCL, the first logs why, and the
/// second throws InputError.
bool chooses_nccl(const std::string& wanted, const std::vector<RankGpu>& ranks);

/// One backend each, which keeps the order of its own calls. The first two are Gloo's.
enum class Channel : std::uint8_t { foreground, background, nccl };

/// All that NCCL carries takes one communicator, as two in use at once can deadlock.
Channel channel_for(Channel wanted, bool is_on_gpu, bool uses_nccl);

}  // namespace fovea::cluster
