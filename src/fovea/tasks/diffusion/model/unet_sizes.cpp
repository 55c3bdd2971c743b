#include "fovea/tasks/diffusion/model/unet_sizes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "fovea/base/error.h"

namespace fovea::diffusion {
namespace {

constexpr std::int64_t kWidestLevel = 4096;
constexpr std::int64_t kMostLevels = 10;
constexpr std::int64_t kMostBlocks = 16;

void require_size_between(const char* what, std::int64_t value, std::int64_t low,
                          std::int64_t high) {
  if (value < low || value > high) {
    throw InputError("the U-Net's {} is {}; expected {} to {}", what, value, low, high);
  }
}

}  // namespace

bool UNetSizes::attends_at(std::int64_t level) const {
  return std::ranges::find(attention_levels, level) != attention_levels.end();
}

std::int64_t UNetSizes::padded(std::int64_t side) const {
  const std::int64_t multiple = std::int64_t{1} << (levels() - 1);
  return (side + multiple - 1) / multiple * multiple;
}

void require_valid(const UNetSizes& sizes) {
  require_size_between("number of condition channels", sizes.condition_channels, 1, kMostChannels);
  require_size_between("number of target channels", sizes.target_channels, 1, kMostChannels);
  require_size_between("number of labels", sizes.labels, 0, kMostLabels);
  require_size_between("width", sizes.width, 4, kWidestLevel);
  require_size_between("number of levels", sizes.levels(), 1, kMostLevels);
  require_size_between("number of blocks", sizes.blocks, 1, kMostBlocks);
  for (const std::int64_t multiplier : sizes.multipliers) {
    require_size_between("multiplier", multiplier, 1, kWidestLevel / sizes.width);
  }
  if (sizes.width % 2 != 0 || sizes.norm_groups < 1 || sizes.width % sizes.norm_groups != 0) {
    throw InputError(
        "the U-Net's width is {}; expected an even number that its {} norm groups divide",
        sizes.width, sizes.norm_groups);
  }
  if (sizes.dropout < 0 || sizes.dropout >= 1) {
    throw InputError("the U-Net's dropout is {}; expected 0 to below 1", sizes.dropout);
  }
}

UNetSizes sizes_of_weights(const StateDict& weights, const std::string& source) {
  const auto shape_of = [&](const std::string& name, std::int64_t axes) {
    const auto found = weights.find(name);
    if (found == weights.end()) {
      throw InputError("{}: no tensor '{}'; expected the weights of a diffusion U-Net", source,
                       name);
    }
    if (found->second.dim() != axes || found->second.numel() == 0) {
      throw InputError("{}: '{}' has the shape [{}]; expected {} axes", source, name,
                       fmt::join(found->second.sizes(), ", "), axes);
    }
    return found->second.sizes();
  };
  const auto first_conv = [](std::int64_t level, std::int64_t block) {
    return fmt::format("down.{}.block.{}.conv1.weight", level, block);
  };
  UNetSizes sizes{.multipliers = {}, .blocks = 1, .attention_levels = {}};
  sizes.width = shape_of("conv_in.weight", 4)[0];
  sizes.norm_groups = std::gcd(sizes.width, sizes.norm_groups);
  sizes.target_channels = shape_of("conv_out.weight", 4)[0];
  sizes.condition_channels = shape_of("conv_in.weight", 4)[1] - sizes.target_channels;
  sizes.labels = weights.contains("label_emb.weight") ? shape_of("label_emb.weight", 2)[0] : 0;
  for (std::int64_t level = 0; level == 0 || weights.contains(first_conv(level, 0)); ++level) {
    sizes.multipliers.push_back(shape_of(first_conv(level, 0), 4)[0] / sizes.width);
    if (weights.contains(fmt::format("down.{}.attn.0.q.weight", level))) {
      sizes.attention_levels.push_back(level);
    }
  }
  while (weights.contains(first_conv(0, sizes.blocks))) {
    ++sizes.blocks;
  }
  try {
    require_valid(sizes);
  } catch (const InputError& failure) {
    throw InputError("{}: {}", source, failure.what());
  }
  return sizes;
}

}  // namespace fovea::diffusion
