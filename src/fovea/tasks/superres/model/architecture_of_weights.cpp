#include "fovea/base/error.h"
#include "fovea/tasks/superres/model/architecture.h"

namespace fovea::superres {
namespace {

int size_of_axis(const StateDict& weights, const std::string& name, int axis) {
  const auto found = weights.find(name);
  const bool is_convolution = found != weights.end() && found->second.dim() == 4;
  return is_convolution ? static_cast<int>(found->second.size(axis)) : 0;
}

int blocks_in(const StateDict& weights) {
  int blocks = 0;
  while (!take_prefix(weights, fmt::format("body.{}.body.", blocks)).empty()) {
    ++blocks;
  }
  return blocks;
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
  const StateDict prefixed = take_prefix(weights, branch_prefix(0) + ".");
  const StateDict& master = prefixed.empty() ? weights : prefixed;
  const int width = size_of_axis(master, "head.0.weight", 0);
  if (width == 0) {
    throw InputError("{}: there is no convolution head.0.weight, so this is no EDSR or MDSR",
                     source);
  }
  const int blocks = blocks_in(master);
  const bool multi_scale = !take_prefix(master, "pre_process.").empty();
  const Architecture large = named_architecture(multi_scale ? "mdsr" : "edsr");
  const bool is_large = blocks == large.blocks && width == large.width;
  Architecture found = is_large ? large : named_architecture(large.name + "-baseline");
  found.blocks = blocks;
  found.width = width;
  found.channels = size_of_axis(master, "head.0.weight", 1);
  found.scales = scales_in(master);
  read_branch_layout(weights, found);
  return found;
}

}  // namespace fovea::superres
