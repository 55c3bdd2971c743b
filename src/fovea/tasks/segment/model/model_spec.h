#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/infer/tiling.h"
#include "fovea/tasks/segment/data/label_set.h"
#include "fovea/tasks/segment/model/preparation.h"
#include "fovea/tasks/segment/model/stages.h"
#include "fovea/weights/model_file.h"

namespace fovea::segment {

/// The plan: with the weights, all that prediction needs.
struct ModelSpec {
  NetworkPlan network;
  /// An imported file may hold the networks of several folds; see member_weights().
  std::int64_t members = 1;

  Preparation preparation;
  /// Of one slice for a 2-D network.
  Index3 patch{};
  /// The axes that training mirrored.
  std::vector<std::int64_t> mirrored;
  LabelSet labels;
  /// For nnU-Net's regions: the value that each output paints where it is positive, in turn.
  std::vector<std::int64_t> region_values;
  /// Smaller objects are dropped. In voxels of the network's grid.
  double smallest_object = 0;

  bool is_3d() const { return network.axes() == 3; }
  /// The network's last outputs, after the background and the classes.
  std::int64_t flow_channels() const {
    return labels.are_instances ? static_cast<std::int64_t>(network.axes()) : 0;
  }
  /// Windows of one patch that overlap by half.
  infer::Tiling tiling() const {
    return {{patch.begin(), patch.end()},
            {patch[0] / 2, patch[1] / 2, patch[2] / 2},
            1,
            infer::Seam::blend};
  }
};

ModelInfo to_model_info(const ModelSpec& spec);
/// Throws InputError for metadata that are damaged or that do not fit together.
ModelSpec spec_of(const ModelFile& model);

/// What the names of a member's tensors start with; nothing for the first.
std::string member_prefix(std::int64_t member);
StateDict member_weights(const StateDict& weights, std::int64_t member);

/// "3-D U-Net of widths 16, 32, 64; patches of 40 x 56 x 40 at 1 x 1 x 1 mm; ...".
std::string describe(const ModelSpec& spec);

}  // namespace fovea::segment
