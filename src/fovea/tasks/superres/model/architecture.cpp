#include "fovea/tasks/superres/model/architecture.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea::superres {
namespace {

void check_size(const char* what, int value, int lowest, int highest) {
  if (value < lowest || value > highest) {
    throw InputError("the network's {} is {}; expected {} to {}", what, value, lowest, highest);
  }
}

void check_scales(const Architecture& architecture) {
  const std::vector<int>& scales = architecture.scales;
  for (const int scale : scales) {
    if (!std::set{1, 2, 3, 4, 8}.contains(scale)) {
      throw InputError("--scale: a network enlarges by 1, 2, 3, 4 or 8, not by {}", scale);
    }
  }
  if (scales.empty() || std::set(scales.begin(), scales.end()).size() != scales.size()) {
    throw InputError("--scale: expected each scale once, but found '{}'", scales_text(scales));
  }
  if (scales.size() > 1 && !architecture.is_multi_scale()) {
    throw InputError("--scale: {} has one scale, not {}; mdsr-baseline and mdsr have several",
                     architecture.name, scales_text(scales));
  }
}

void check_branches(const Architecture& architecture) {
  if (architecture.branches != 0 && !architecture.name.starts_with("edsr")) {
    throw InputError("--branches: IRL branches need an EDSR, not {}", architecture.name);
  }
  const int scale = architecture.scales.front();
  const auto stages = std::ssize(shuffle_factors(scale));
  if (architecture.branches < 0 || architecture.branches > stages) {
    throw InputError("--branches: x{} allows at most {}, one for each pixel shuffle, not {}", scale,
                     stages, architecture.branches);
  }
}

/// The reach of an upsampler and the last convolution, in pixels of their input.
double tail_reach(int scale) {
  double reach = 0;
  double pixel = 1;
  for (const int factor : shuffle_factors(scale)) {
    reach += pixel;
    pixel /= factor;
  }
  return reach + pixel;
}

}  // namespace

int Architecture::blocks_of(int branch) const { return halve_blocks ? blocks >> branch : blocks; }

int Architecture::width_of(int branch) const {
  return halve_width ? std::max(width >> branch, 1) : width;
}

const std::vector<std::string>& model_names() {
  static const std::vector<std::string> names = {"edsr-baseline", "edsr", "mdsr-baseline",
                                                 "mdsr",          "rcan", "rdn"};
  return names;
}

Architecture named_architecture(const std::string& name) {
  if (name == "edsr-baseline") {
    return {.name = name};
  }
  if (name == "edsr") {
    return {.name = name, .blocks = 32, .width = 256, .residual_scale = 0.1};
  }
  if (name == "rcan") {
    return {.name = name, .blocks = 20, .groups = 10, .reduction = 16};
  }
  if (name == "rdn") {
    return {.name = name, .layers = 8, .growth = 64};
  }
  if (name == "mdsr-baseline" || name == "mdsr") {
    return {.name = name, .scales = {2, 3, 4}, .blocks = name == "mdsr" ? 80 : 16};
  }
  throw InputError("the model '{}' is not one of {}{}", name, join(model_names(), ", "),
                   suggestion(name, model_names()));
}

std::vector<int> shuffle_factors(int scale) {
  if (scale == 3) {
    return {3};
  }
  std::vector<int> factors(std::countr_zero(static_cast<unsigned>(scale)), 2);
  return factors;
}

void check_architecture(const Architecture& architecture) {
  named_architecture(architecture.name);
  check_size("number of channels", architecture.channels, 1, kMaxChannels);
  check_size("number of blocks", architecture.blocks,
             architecture.is_rcan() || architecture.is_rdn() ? 1 : 0, kMaxBlocks);
  check_size("width", architecture.width, 1, kMaxWidth);
  const int in_rcan = architecture.is_rcan() ? 1 : 0;
  const int in_rdn = architecture.is_rdn() ? 1 : 0;
  check_size("number of groups, which only rcan has,", architecture.groups, in_rcan, 64 * in_rcan);
  check_size("reduction, which only rcan has,", architecture.reduction, in_rcan,
             kMaxWidth * in_rcan);
  check_size("number of layers, which only rdn has,", architecture.layers, in_rdn, 64 * in_rdn);
  check_size("growth, which only rdn has,", architecture.growth, in_rdn, kMaxWidth * in_rdn);
  check_scales(architecture);
  check_branches(architecture);
}

std::int64_t reach_of(const Architecture& architecture, int scale) {
  // RCAN's attention sees the whole tile, so no overlap makes tiles equal a whole pass.
  constexpr std::int64_t kRcanOverlap = 32;
  if (architecture.is_rcan()) {
    return kRcanOverlap;
  }
  const auto body_reach = [&](int branch) {
    return architecture.is_rdn() ? (1.0 * architecture.layers * architecture.blocks) + 3
                                 : (2.0 * architecture.blocks_of(branch)) + 2;
  };
  // MDSR has four 5x5 convolutions for each scale.
  const double body = body_reach(0) + (architecture.is_multi_scale() ? 8 : 0);
  double reach = body + tail_reach(scale);
  double features = body;
  int enlarged = 1;
  for (int branch = 1; branch <= architecture.branches; ++branch) {
    if (!architecture.branches_read_body) {
      features += 1.0 / enlarged;
      enlarged *= shuffle_factors(scale).at(branch - 1);
    }
    const double own = body_reach(branch) + tail_reach(scale / enlarged);
    reach = std::max(reach, features + own / enlarged);
  }
  return static_cast<std::int64_t>(std::ceil(reach));
}

std::string branch_prefix(int branch) {
  if (branch == 0) {
    return "master_branch";
  }
  return branch == 1 ? "recons_branch" : fmt::format("recons_branch_{}", branch - 1);
}

std::string scales_text(const std::vector<int>& scales) {
  std::string text;
  for (const int scale : scales) {
    text += fmt::format("{}x{}", text.empty() ? "" : ", ", scale);
  }
  return text;
}

std::string describe(const Architecture& architecture) {
  const auto counted = [](int count, const char* one, const char* several) {
    return fmt::format("{} {}", count, count == 1 ? one : several);
  };
  return fmt::format(
      "{} {}, {} of width {}, {}{}", architecture.name, scales_text(architecture.scales),
      (architecture.is_rcan() ? counted(architecture.groups, "group", "groups") + " of " : "") +
          counted(architecture.blocks, "block", "blocks"),
      architecture.width, counted(architecture.channels, "channel", "channels"),
      architecture.branches > 0 ? ", " + counted(architecture.branches, "branch", "branches") : "");
}

}  // namespace fovea::superres
