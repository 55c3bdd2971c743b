#include "fovea/tasks/diffusion/model/layout.h"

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

bool Layout::attends_at(std::int64_t level) const {
  return std::ranges::find(attention_levels, level) != attention_levels.end();
}

std::int64_t Layout::padded(std::int64_t side) const {
  const std::int64_t multiple = std::int64_t{1} << (levels() - 1);
  return (side + multiple - 1) / multiple * multiple;
}

void require_valid(const Layout& layout) {
  require_size_between("number of condition channels", layout.condition_channels, 1, kMostChannels);
  require_size_between("number of target channels", layout.target_channels, 1, kMostChannels);
  require_size_between("number of labels", layout.labels, 0, kMostLabels);
  require_size_between("width", layout.width, 4, kWidestLevel);
  require_size_between("number of levels", layout.levels(), 1, kMostLevels);
  require_size_between("number of blocks", layout.blocks, 1, kMostBlocks);
  for (const std::int64_t multiplier : layout.multipliers) {
    require_size_between("multiplier", multiplier, 1, kWidestLevel / layout.width);
  }
  if (layout.width % 2 != 0 || layout.norm_groups < 1 || layout.width % layout.norm_groups != 0) {
    throw InputError(
        "the U-Net's width is {}; expected an even number that its {} norm groups divide",
        layout.width, layout.norm_groups);
  }
  if (layout.dropout < 0 || layout.dropout >= 1) {
    throw InputError("the U-Net's dropout is {}; expected 0 to below 1", layout.dropout);
  }
}

Json layout_to_json(const Layout& layout) {
  return {{"condition_channels", layout.condition_channels},
          {"target_channels", layout.target_channels},
          {"labels", layout.labels},
          {"width", layout.width},
          {"multipliers", layout.multipliers},
          {"blocks", layout.blocks},
          {"attention_levels", layout.attention_levels},
          {"norm_groups", layout.norm_groups},
          {"dropout", layout.dropout}};
}

Layout layout_from_json(const Json& json) {
  Layout layout;
  json.at("condition_channels").get_to(layout.condition_channels);
  json.at("target_channels").get_to(layout.target_channels);
  json.at("labels").get_to(layout.labels);
  json.at("width").get_to(layout.width);
  json.at("multipliers").get_to(layout.multipliers);
  json.at("blocks").get_to(layout.blocks);
  json.at("attention_levels").get_to(layout.attention_levels);
  json.at("norm_groups").get_to(layout.norm_groups);
  json.at("dropout").get_to(layout.dropout);
  require_valid(layout);
  return layout;
}

Layout layout_of_weights(const StateDict& weights, const std::string& source) {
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
  Layout layout{.multipliers = {}, .blocks = 1, .attention_levels = {}};
  layout.width = shape_of("conv_in.weight", 4)[0];
  layout.norm_groups = std::gcd(layout.width, layout.norm_groups);
  layout.target_channels = shape_of("conv_out.weight", 4)[0];
  layout.condition_channels = shape_of("conv_in.weight", 4)[1] - layout.target_channels;
  layout.labels = weights.contains("label_emb.weight") ? shape_of("label_emb.weight", 2)[0] : 0;
  for (std::int64_t level = 0; level == 0 || weights.contains(first_conv(level, 0)); ++level) {
    layout.multipliers.push_back(shape_of(first_conv(level, 0), 4)[0] / layout.width);
    if (weights.contains(fmt::format("down.{}.attn.0.q.weight", level))) {
      layout.attention_levels.push_back(level);
    }
  }
  while (weights.contains(first_conv(0, layout.blocks))) {
    ++layout.blocks;
  }
  try {
    require_valid(layout);
  } catch (const InputError& failure) {
    throw InputError("{}: {}", source, failure.what());
  }
  return layout;
}

}  // namespace fovea::diffusion
