#include <algorithm>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/tasks/superres/model/architecture.h"

namespace fovea::superres {
namespace {

int size_of_axis(const StateDict& weights, const std::string& name, int axis) {
  const auto found = weights.find(name);
  const bool is_convolution = found != weights.end() && found->second.dim() == 4;
  return is_convolution ? static_cast<int>(found->second.size(axis)) : 0;
}

/// How many numbers from 0 stand between `start` and `rest` in the names.
int count_of_parts(const StateDict& weights, const std::string& start, const std::string& rest) {
  int count = 0;
  while (!take_prefix(weights, fmt::format("{}{}{}", start, count, rest)).empty()) {
    ++count;
  }
  return count;
}

int blocks_in(const StateDict& weights) { return count_of_parts(weights, "body.", ".body."); }

/// Other networks start as EDSR does, so every tensor must have a place. A layer's number is #.
void require_layers_among(const StateDict& weights, const std::set<std::string>& layers,
                          const std::string& source) {
  for (const auto& [name, tensor] : weights) {
    std::vector<std::string> parts = split(name, '.');
    parts.pop_back();
    std::ranges::replace_if(
        parts, [](const std::string& part) { return parse_integer(part).has_value(); }, "#");
    if (!layers.contains(join(parts, ".")) || (name.ends_with(".weight") && tensor.dim() != 4)) {
      throw InputError(
          "{}: these are the weights of another network, such as VDSR or SRResNet: EDSR, MDSR, "
          "RCAN and RDN have no tensor like its {}",
          source, name);
    }
  }
}

Architecture rdn_of_weights(const StateDict& weights, const std::string& source) {
  require_layers_among(
      weights, {"SFENet1", "SFENet2", "RDBs.#.convs.#.conv.#", "RDBs.#.LFF", "GFF.#", "UPNet.#"},
      source);
  Architecture found = named_architecture("rdn");
  found.channels = size_of_axis(weights, "SFENet1.weight", 1);
  found.width = size_of_axis(weights, "SFENet1.weight", 0);
  found.blocks = count_of_parts(weights, "RDBs.", ".");
  found.layers = count_of_parts(weights, "RDBs.0.convs.", ".");
  found.growth = size_of_axis(weights, "RDBs.0.convs.0.conv.0.weight", 0);
  int scale = 1;
  for (int position = 0;
       weights.contains(fmt::format("UPNet.{}.weight", position + 2)) && scale < 8; position += 2) {
    scale *= size_of_axis(weights, fmt::format("UPNet.{}.weight", position), 0) == 9 * found.growth
                 ? 3
                 : 2;
  }
  found.scales = {scale};
  return found;
}

int scale_of_upsampler(const StateDict& weights, const std::string& prefix) {
  int scale = 1;
  for (int position = 0; position < 6; position += 2) {
    const std::string name = fmt::format("{}.{}.weight", prefix, position);
    if (size_of_axis(weights, name, 0) > 0) {
      scale *= size_of_axis(weights, name, 0) / 9 == size_of_axis(weights, name, 1) ? 3 : 2;
    }
  }
  return scale;
}

std::vector<int> scales_in(const StateDict& master) {
  std::vector<int> scales;
  while (!take_prefix(master, fmt::format("pre_process.{}.", scales.size())).empty()) {
    scales.push_back(scale_of_upsampler(master, fmt::format("upsample.{}", scales.size())));
  }
  return scales.empty() ? std::vector{scale_of_upsampler(master, "tail.0")} : scales;
}

void read_branch_layout(const StateDict& weights, Architecture& found) {
  while (!take_prefix(weights, branch_prefix(found.branches + 1) + ".").empty()) {
    ++found.branches;
  }
  if (found.branches > 0) {
    const StateDict first = take_prefix(weights, branch_prefix(1) + ".");
    found.halve_blocks = blocks_in(first) != found.blocks;
    found.halve_width = size_of_axis(first, "head.0.weight", 0) != found.width;
    found.branches_read_body = scale_of_upsampler(first, "tail.0") == found.scales.front();
  }
}

}  // namespace

Architecture architecture_of_weights(const StateDict& weights, const std::string& source) {
  if (weights.contains("SFENet1.weight")) {
    return rdn_of_weights(weights, source);
  }
  const StateDict prefixed = take_prefix(weights, branch_prefix(0) + ".");
  const StateDict& master = prefixed.empty() ? weights : prefixed;
  const int width = size_of_axis(master, "head.0.weight", 0);
  if (width == 0) {
    throw InputError(
        "{}: there is no convolution head.0.weight, nor SFENet1.weight, so this is no EDSR, MDSR, "
        "RCAN or RDN",
        source);
  }
  const int blocks = blocks_in(master);
  const int squeezed = size_of_axis(master, "body.0.body.0.body.3.conv_du.0.weight", 0);
  std::set<std::string> layers = {"sub_mean",      "add_mean", "head.#",  "body.#",
                                  "body.#.body.#", "tail.#",   "tail.#.#"};
  layers.merge(squeezed > 0
                   ? std::set<std::string>{"body.#.body.#.body.#", "body.#.body.#.body.#.conv_du.#"}
                   : std::set<std::string>{"pre_process.#.#.body.#", "upsample.#.#"});
  require_layers_among(master, layers, source);
  if (!master.contains(fmt::format("body.{}.weight", blocks)) ||
      master.contains(fmt::format("body.{}.weight", blocks + 1)) ||
      master.contains(fmt::format("body.{}.weight", blocks + 2))) {
    throw InputError(
        "{}: these are the weights of another network, such as VDSR: the body of an EDSR, MDSR or "
        "RCAN ends in just one convolution",
        source);
  }
  const bool multi_scale = !take_prefix(master, "pre_process.").empty();
  const Architecture large = named_architecture(multi_scale ? "mdsr" : "edsr");
  const bool is_large = blocks == large.blocks && width == large.width;
  Architecture found = is_large ? large : named_architecture(large.name + "-baseline");
  found.blocks = blocks;
  found.width = width;
  found.channels = size_of_axis(master, "head.0.weight", 1);
  found.scales = scales_in(master);
  if (squeezed > 0) {
    found.name = "rcan";
    found.groups = blocks;
    found.blocks = count_of_parts(master, "body.0.body.", ".body.");
    found.reduction = width / squeezed;
    found.residual_scale = 1;
  }
  read_branch_layout(weights, found);
  return found;
}

}  // namespace fovea::superres
