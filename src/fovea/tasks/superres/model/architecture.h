#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/base/json/json_fields.h"
#include "fovea/weights/state_dict.h"

namespace fovea::superres {

inline constexpr int kMaxBlocks = 512;
inline constexpr int kMaxWidth = 1024;
inline constexpr int kMaxChannels = 256;

/// An EDSR, an MDSR, an EDSR with IRL branches, an RCAN or an RDN.
struct Architecture {
  std::string name = "edsr-baseline";
  std::vector<int> scales = {2};
  int channels = 3;
  int blocks = 16;
  int width = 64;
  double residual_scale = 1;

  int branches = 0;
  /// From one branch to the next, starting at the master.
  bool halve_blocks = true;
  bool halve_width = false;
  /// Branch n reads the master's n-th pixel shuffle, or with this the output of its body.
  bool branches_read_body = false;

  /// RCAN: groups of `blocks` each, and by how much its attention narrows the channels.
  int groups = 0;
  int reduction = 0;
  /// RDN: the convolutions of a block, and the channels that each adds.
  int layers = 0;
  int growth = 0;

  bool is_rcan() const { return name == "rcan"; }
  bool is_rdn() const { return name == "rdn"; }
  bool is_multi_scale() const { return name.starts_with("mdsr"); }
  /// For branch n; the master is branch 0.
  int blocks_of(int branch) const;
  int width_of(int branch) const;

  bool operator==(const Architecture&) const = default;
};

void visit(Architecture& architecture, const auto& field) {
  field("name", architecture.name);
  field("scales", architecture.scales);
  field("channels", architecture.channels);
  field("blocks", architecture.blocks);
  field("width", architecture.width);
  field("residual_scale", architecture.residual_scale);
  field("branches", architecture.branches);
  field("halve_blocks", architecture.halve_blocks);
  field("halve_width", architecture.halve_width);
  field("branches_read_body", architecture.branches_read_body);
  field("groups", architecture.groups, kMayBeAbsent);
  field("reduction", architecture.reduction, kMayBeAbsent);
  field("layers", architecture.layers, kMayBeAbsent);
  field("growth", architecture.growth, kMayBeAbsent);
}

const std::vector<std::string>& model_names();
/// One of model_names(), as published.
Architecture named_architecture(const std::string& name);

/// The factors of the pixel shuffles that make up `scale`.
std::vector<int> shuffle_factors(int scale);

/// Throws InputError for a network that cannot be built.
void check_architecture(const Architecture& architecture);

/// How many LR pixels away an input can change the output.
std::int64_t reach_of(const Architecture& architecture, int scale);

/// What the names of a branch's tensors start with, without the dot.
std::string branch_prefix(int branch);

/// What the shapes in a weight file show. They do not show the residual scale, which is taken
/// from the published model of that size. Throws InputError if it is none of our networks.
Architecture architecture_of_weights(const StateDict& weights, const std::string& source);

/// "edsr-baseline x2, 16 blocks of width 64, 3 channels".
std::string describe(const Architecture& architecture);
/// "x2, x3, x4".
std::string scales_text(const std::vector<int>& scales);

}  // namespace fovea::superres
